pkg_check_modules(MYSQL REQUIRED IMPORTED_TARGET mysqlclient)

add_executable(bench_floor floor.cc)
target_link_libraries(bench_floor PRIVATE PkgConfig::MYSQL Threads::Threads)
