# A module is a folder of sources with one job, built as one library.
#
#   pinpoly_module(<name> [DIRECTORY <folder>] [SOURCES <file>...]
#                [USES <module>...] [PUBLIC <library>...] [PRIVATE <library>...])
#
# Code includes its headers as "<name>/file.hpp". Each module's include path shows that module alone,
# by way of a link in the build tree, so including a module that is not among USES, or theirs,
# fails to compile. Without SOURCES it takes every .cpp file below the folder.
function(pinpoly_module name)
  cmake_parse_arguments(arg "" "DIRECTORY" "SOURCES;USES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  endif()
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS "${arg_DIRECTORY}/*.cpp")
  endif()
  string(REPLACE "/" "_" target "pinpoly_${name}")
  list(TRANSFORM arg_USES REPLACE "/" "_")
  list(TRANSFORM arg_USES PREPEND "pinpoly_")

  set(view "${PROJECT_BINARY_DIR}/modules/${target}")
  cmake_path(GET name PARENT_PATH parent)
  file(MAKE_DIRECTORY "${view}/${parent}")
  file(CREATE_LINK "${arg_DIRECTORY}" "${view}/${name}" SYMBOLIC)

  add_library(${target} STATIC ${arg_SOURCES})
  target_include_directories(${target} PUBLIC "${view}")
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
