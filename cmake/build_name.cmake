# headroom_name_build(TARGET) defines HEADROOM_BUILD for that program's own sources: the version
# and, in a Git checkout, the commit. A commit thus recompiles no library.
set(HEADROOM_BUILD ${PROJECT_VERSION})
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND git rev-parse --path-format=absolute --git-path logs/HEAD --short HEAD
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE answer ERROR_QUIET)
  if(answer MATCHES "^([^\n]+)\n([0-9a-f]+)")
    string(APPEND HEADROOM_BUILD " (${CMAKE_MATCH_2})")
    if(EXISTS ${CMAKE_MATCH_1})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_MATCH_1})
    endif()
  endif()
endif()

function(headroom_name_build target)
  target_compile_definitions(${target} PRIVATE HEADROOM_BUILD="${HEADROOM_BUILD}")
endfunction()
