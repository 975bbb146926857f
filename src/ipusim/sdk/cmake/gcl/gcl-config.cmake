# Gives the target gcl.
find_package(poplar REQUIRED HINTS "${CMAKE_CURRENT_LIST_DIR}/../poplar")
if(NOT TARGET gcl)
  get_filename_component(_gcl_library "${CMAKE_CURRENT_LIST_DIR}/../../libgcl.so" ABSOLUTE)
  add_library(gcl SHARED IMPORTED)
  set_target_properties(gcl PROPERTIES
    IMPORTED_LOCATION "${_gcl_library}"
    IMPORTED_SONAME libgcl.so
    INTERFACE_LINK_LIBRARIES poplar)
  unset(_gcl_library)
endif()
