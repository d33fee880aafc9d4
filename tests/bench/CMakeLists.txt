pkg_check_modules(MYSQL REQUIRED IMPORTED_TARGET mysqlclient)

add_executable(bench_floor floor.cc)
target_link_libraries(bench_floor PRIVATE PkgConfig::MYSQL Threads::Threads)

if(HEADROOM_OPERATOR)
  add_executable(bench_planning planning.cc)
  target_link_libraries(bench_planning PRIVATE operator_controller engine_run)
endif()
