# Gives the targets gccs and popsolver, and the modules in GCCS_CMAKE_DIR. PopLibs' build uses them.
set(GCCS_CMAKE_DIR "${CMAKE_CURRENT_LIST_DIR}")

if(NOT TARGET gccs)
  get_filename_component(_gccs_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(gccs INTERFACE IMPORTED)
  set_target_properties(gccs PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_gccs_root}/include")
  add_library(popsolver SHARED IMPORTED)
  set_target_properties(popsolver PROPERTIES
    IMPORTED_LOCATION "${_gccs_root}/lib/libpopsolver.so"
    IMPORTED_SONAME libpopsolver.so
    INTERFACE_LINK_LIBRARIES gccs)
  unset(_gccs_root)
endif()

# PopLibs tests most of its assembly only as Sim2, which its own default leaves out.
set(ENABLED_TEST_VARIANTS "NoTarget;IpuModel2;Sim2" CACHE STRING
  "The devices to make tests for. Add IpuModel21 and Sim21 for the tests of FP8")

if(PROJECT_NAME STREQUAL "poplibs")
  # PopLibs makes every warning an error, and compilers have gained warnings since it was written.
  add_compile_options(-Wno-error -Wno-narrowing)

  # Unless told otherwise it asks for Boost with a static runtime, which no distribution's Boost has.
  find_library(IPUSIM_BOOST_SAMPLE boost_filesystem HINTS ${BOOST_ROOT} ${Boost_ROOT} ENV BOOST_ROOT
    PATH_SUFFIXES lib)
  mark_as_advanced(IPUSIM_BOOST_SAMPLE)
  if(IPUSIM_BOOST_SAMPLE MATCHES "\\.so$" AND NOT DEFINED Boost_USE_STATIC_LIBS)
    set(Boost_USE_STATIC_LIBS OFF)
    set(Boost_USE_STATIC_RUNTIME OFF)
  endif()
endif()
