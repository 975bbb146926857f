# Gives the target pva, which is all headers.
if(NOT TARGET pva)
  get_filename_component(_pva_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(pva INTERFACE IMPORTED)
  set_target_properties(pva PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_pva_include}")
  unset(_pva_include)
endif()
