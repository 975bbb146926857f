# Gives the target libpvti, which is all headers.
if(NOT TARGET libpvti)
  get_filename_component(_libpvti_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(libpvti INTERFACE IMPORTED)
  set_target_properties(libpvti PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_libpvti_include}")
  unset(_libpvti_include)
endif()
