# Gives the target poplar_test, which is headers over Poplar's library. They need Boost's.
include(CMakeFindDependencyMacro)
find_dependency(poplar CONFIG HINTS "${CMAKE_CURRENT_LIST_DIR}/../poplar")

if(NOT TARGET poplar_test)
  add_library(poplar_test INTERFACE IMPORTED)
  set_target_properties(poplar_test PROPERTIES INTERFACE_LINK_LIBRARIES poplar)
endif()
