find_package(cpprestsdk REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

headroom_layer(kube USES engine/sizing
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::ZSTD spdlog::spdlog Threads::Threads yaml-cpp)
headroom_layer(transport USES kube LIBRARIES cpprestsdk::cpprest OpenSSL::Crypto OpenSSL::SSL)
# Without this, cpprestsdk defines a macro named U.
target_compile_definitions(operator_transport PRIVATE _TURN_OFF_PLATFORM_STRING)
headroom_layer(controller USES kube jobs/protocol LIBRARIES PkgConfig::XXHASH)
headroom_layer(election USES kube)
headroom_layer(metrics USES controller LIBRARIES PkgConfig::PROMETHEUS)
headroom_layer(replica USES election metrics transport)

add_executable(headroom-operator main.cc)
target_link_libraries(headroom-operator PRIVATE operator_replica CLI11::CLI11)
headroom_name_build(headroom-operator)

headroom_layer(plugin USES controller LIBRARIES CLI11::CLI11)
add_executable(kubectl-headroom plugin/main.cc)
target_link_libraries(kubectl-headroom PRIVATE operator_plugin)
headroom_name_build(kubectl-headroom)

add_executable(option-schema schema/options.cc)
target_link_libraries(option-schema PRIVATE engine_base nlohmann_json::nlohmann_json)
