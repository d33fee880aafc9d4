find_package(GTest REQUIRED)

add_custom_target(fuzzers)
foreach(name age_file binlog_file csv_file dump_files manifest sql_file)
  # Only the `sanitize` preset can link them; the others list them for clang-tidy.
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE engine_binlog engine_load_plan GTest::gmock)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
