cmake_minimum_required(VERSION 3.25)
project(headroom VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Dump, import and analyze MySQL, MariaDB and TiDB within memory limits")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(HEADROOM_OPERATOR "Build headroom-operator and the kubectl plugin" ON)
option(HEADROOM_TESTS "Build the unit tests" ON)

# Most of the compiler's time goes to libraries' templates, so each target is one translation unit.
# Private names must therefore be unique within a layer.
option(CMAKE_UNITY_BUILD "Compile each target's sources together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC takes each source that a unity file includes for a header, which many units might share.
  add_compile_options(-Wno-subobject-linkage)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)

# The programs read files and answers that others wrote, so they are built as Debian hardens its
# own. The sanitizers do their own checking, which these would hide.
add_compile_options(-fPIE)
add_link_options(-pie)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_compile_options(-fstack-protector-strong -fstack-clash-protection
                      "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
  add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

include(cmake/build_name.cmake)
include(cmake/layers.cmake)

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
install(FILES ${PROJECT_BINARY_DIR}/completion.bash RENAME headroom
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/completion.zsh RENAME _headroom
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)
if(HEADROOM_OPERATOR)
  install(TARGETS headroom-operator kubectl-headroom)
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
