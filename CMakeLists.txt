cmake_minimum_required(VERSION 3.25)
project(headroom VERSION 0.1.0 LANGUAGES CXX)

option(HEADROOM_OPERATOR "Build headroom-operator" ON)
option(HEADROOM_TESTS "Build the unit tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

# headroom_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
# Includes are written from the repository's root; the targets say who may use whom.
function(headroom_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

add_compile_definitions(HEADROOM_VERSION="${PROJECT_VERSION}")

add_subdirectory(engine)
add_subdirectory(jobs)
if(HEADROOM_OPERATOR)
  add_subdirectory(operator)
endif()

if(HEADROOM_TESTS)
  enable_testing()
  add_subdirectory(tests/bench)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
