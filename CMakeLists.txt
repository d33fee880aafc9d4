cmake_minimum_required(VERSION 3.25)
project(headroom VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Dump, import and analyze MySQL, MariaDB and TiDB within memory limits")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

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

include(GNUInstallDirs)
install(TARGETS headroom)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)
if(HEADROOM_OPERATOR)
  install(TARGETS headroom-operator)
  # Side by side as they are here, since the chart links to the CRDs.
  install(DIRECTORY charts crds DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Headroom project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
include(CPack)
