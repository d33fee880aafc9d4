find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_custom_target(unit_tests)

# headroom_test(FOLDER LIBRARY...) makes FOLDER_tests of the sources in that folder and below it.
function(headroom_test folder)
  set(name ${folder}_tests)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main rapidcheck)
  # Optimising the tests would take longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(unit_tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

headroom_test(engine engine_run)
# These are apart, so that the `threads` preset need not build the engine.
headroom_test(governor engine_governor)
headroom_test(jobs jobs_commands)
if(HEADROOM_OPERATOR)
  headroom_test(operator operator_election operator_metrics)
endif()
