headroom_layer(protocol USES engine/sizing LIBRARIES nlohmann_json::nlohmann_json)
headroom_layer(output USES protocol engine/runtime)
headroom_layer(input USES output engine/run LIBRARIES CLI11::CLI11 yaml-cpp)
headroom_layer(commands USES input)

add_executable(headroom main.cc)
target_link_libraries(headroom PRIVATE jobs_commands)
headroom_name_build(headroom)

add_custom_command(TARGET headroom POST_BUILD
  COMMAND headroom completion bash > ${PROJECT_BINARY_DIR}/completion.bash
  COMMAND headroom completion zsh > ${PROJECT_BINARY_DIR}/completion.zsh)
