headroom_library(headroom_protocol
  SOURCES protocol/field_reader.cc protocol/messages.cc protocol/spec.cc
  PUBLIC headroom_sizing nlohmann_json::nlohmann_json)

headroom_library(headroom_jobs
  SOURCES attempts.cc checkpoint_commands.cc command_line.cc commands.cc console.cc
          flags.cc hints.cc inventory_commands.cc option_file.cc progress_line.cc requests.cc
          resource_file.cc series_commands.cc stop_signals.cc user_file.cc
  PUBLIC headroom_engine headroom_protocol
  PRIVATE CLI11::CLI11 spdlog::spdlog yaml-cpp)

add_executable(headroom main.cc)
target_link_libraries(headroom PRIVATE headroom_jobs)
