# Gives the targets poplar and popc_bin. PopLibs' libraries are linked by their plain names, which leaves
# those names free for PopLibs' own targets.
get_filename_component(_poplar_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

set(POPLAR_INCLUDE_DIR "${_poplar_root}/include")
set(POPLAR_INCLUDE_DIRS "${POPLAR_INCLUDE_DIR}")
set(POPLAR_LIBRARIES poplar)
set(POPC_EXECUTABLE "${_poplar_root}/bin/popc")

if(NOT TARGET poplar)
  add_library(poplar SHARED IMPORTED)
  set_target_properties(poplar PROPERTIES
    IMPORTED_LOCATION "${_poplar_root}/lib/libpoplar.so"
    IMPORTED_SONAME libpoplar.so
    INTERFACE_INCLUDE_DIRECTORIES "${POPLAR_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES -pthread)
  # Without enable.sh, as in an editor's build, no search path leads to PopLibs or its stand-ins.
  if(NOT DEFINED ENV{POPLAR_SDK_ENABLED})
    set_property(TARGET poplar APPEND PROPERTY
      INTERFACE_INCLUDE_DIRECTORIES "${_poplar_root}/standins/include")
    set_property(TARGET poplar PROPERTY
      INTERFACE_LINK_DIRECTORIES "${_poplar_root}/lib" "${_poplar_root}/standins/lib")
  endif()
endif()

if(NOT TARGET popc_bin)
  add_executable(popc_bin IMPORTED)
  set_target_properties(popc_bin PROPERTIES IMPORTED_LOCATION "${POPC_EXECUTABLE}")
endif()

# PopLibs installs an enable.sh too. Installed into the SDK's own folder, it would replace ours.
get_filename_component(_poplar_prefix "${CMAKE_INSTALL_PREFIX}" REALPATH BASE_DIR "${CMAKE_BINARY_DIR}")
get_filename_component(_poplar_root "${_poplar_root}" REALPATH)
if(_poplar_prefix STREQUAL _poplar_root AND NOT CMAKE_VERSION VERSION_LESS 3.19)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL install CODE [[
    if(EXISTS "${CMAKE_INSTALL_PREFIX}/libexec/enable.sh")
      configure_file("${CMAKE_INSTALL_PREFIX}/libexec/enable.sh" "${CMAKE_INSTALL_PREFIX}/enable.sh" COPYONLY)
    endif()
  ]])
endif()
unset(_poplar_prefix)
unset(_poplar_root)
