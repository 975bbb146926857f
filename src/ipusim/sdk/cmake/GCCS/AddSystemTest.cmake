include("${CMAKE_CURRENT_LIST_DIR}/TestVariants.cmake")

# add_multitarget_test(NAME name COMMAND word... [VARIANTS ...] [LABELS ...] [ALLOW_SKIP] [RUN_SERIAL])
#
# Runs the command with --device-type=DEVICE added. With ALLOW_SKIP, an exit status of 77 is a skip.
function(add_multitarget_test)
  cmake_parse_arguments(given "ALLOW_SKIP;RUN_SERIAL" "NAME" "COMMAND;VARIANTS;LABELS" ${ARGN})
  _gccs_enabled_variants(variants ${given_VARIANTS})
  # The program's name is a label too, so that `ctest -L` can pick its tests.
  list(GET given_COMMAND 0 program)
  string(REGEX REPLACE "^\\$<TARGET_FILE:(.*)>$" "\\1" program "${program}")
  get_filename_component(program "${program}" NAME)
  list(APPEND given_LABELS "${program}")

  foreach(variant ${variants})
    extract_target(variant device)
    set(device_argument "")
    if(NOT device STREQUAL "NoTarget")
      set(device_argument --device-type=${device})
    endif()
    _gccs_add_test(test "${given_NAME}" ${variant} "${given_LABELS}" ${given_COMMAND} ${device_argument})
    if(given_ALLOW_SKIP)
      set_property(TEST "${test}" PROPERTY SKIP_RETURN_CODE 77)
    endif()
    if(given_RUN_SERIAL)
      set_property(TEST "${test}" PROPERTY RUN_SERIAL TRUE)
    endif()
  endforeach()
endfunction()
