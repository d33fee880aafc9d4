# headroom_layer(FOLDER [USES layer...] [LIBRARIES target...])
#
# Makes a library of the sources in FOLDER and below it, less those of a layer that was declared
# inside it earlier. It may include the headers of the layers that it USES, and of those that they
# use. A layer is named by its folder: engine/load/plan is `load/plan` within the engine,
# `engine/load/plan` elsewhere, and the target engine_load_plan.
#
# Includes are written from the repository's root, so a header alone would get past the linker.
# Configuring therefore fails on any other include.
function(headroom_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  headroom_layer_of(${folder} layer target)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       ${PROJECT_SOURCE_DIR}/${layer}/*.cc ${PROJECT_SOURCE_DIR}/${layer}/*.h)
  get_property(taken GLOBAL PROPERTY HEADROOM_LAYERED_FILES)
  list(REMOVE_ITEM files ${taken} "")
  list(FILTER files EXCLUDE REGEX "/main\\.cc$")
  set_property(GLOBAL APPEND PROPERTY HEADROOM_LAYERED_FILES ${files})

  set(visible ${files})
  foreach(used IN LISTS arg_USES)
    headroom_layer_of(${used} used_layer used_target)
    get_target_property(theirs ${used_target} HEADROOM_VISIBLE_FILES)
    list(APPEND visible ${theirs})
    list(APPEND arg_LIBRARIES ${used_target})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  foreach(file IN LISTS files)
    headroom_check_includes(${file} ${layer} "${visible}")
  endforeach()

  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(${target} STATIC ${files})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${arg_LIBRARIES})
  set_target_properties(${target} PROPERTIES HEADROOM_VISIBLE_FILES "${visible}")
endfunction()

# A name is taken from the current folder if that has such a folder, and otherwise from the root.
function(headroom_layer_of name layer_variable target_variable)
  set(layer ${name})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    file(RELATIVE_PATH layer ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    string(REGEX REPLACE "/\\.?$" "" layer ${layer})
  endif()
  string(REPLACE / _ target ${layer})
  set(${layer_variable} ${layer} PARENT_SCOPE)
  set(${target_variable} ${target} PARENT_SCOPE)
endfunction()

function(headroom_check_includes file layer visible)
  file(STRINGS ${PROJECT_SOURCE_DIR}/${file} lines REGEX "^#include [\"<](engine|jobs|operator|tests|\\.\\.)/")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^#include .([^\">]*).*" "\\1" header "${line}")
    if(NOT header IN_LIST visible)
      message(SEND_ERROR "${file} includes ${header}, which is in no layer that ${layer} uses")
    endif()
  endforeach()
endfunction()
