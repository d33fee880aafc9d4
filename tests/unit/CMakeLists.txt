find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# headroom_test(NAME SOURCES file... LIBRARIES target...)
function(headroom_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  # Optimising the tests would take longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

if(HEADROOM_OPERATOR AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/operator/CMakeLists.txt)
  add_subdirectory(operator)
endif()
