# A variant is DEVICE or DEVICE:CODELETS, such as Sim2 or Sim2:cpp. The device NoTarget stands for none.
# A test is registered as DEVICE_CODELETS_NAME for each of its variants that is in ENABLED_TEST_VARIANTS.
include_guard(GLOBAL)

# These three take the names of an input variable and an output variable.
function(extract_target _variant _output)
  string(REGEX REPLACE ":.*" "" _device "${${_variant}}")
  set(${_output} "${_device}" PARENT_SCOPE)
endfunction()

function(extract_runconfig _variant _output)
  if("${${_variant}}" MATCHES ":(.+)")
    set(${_output} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  else()
    set(${_output} default PARENT_SCOPE)
  endif()
endfunction()

function(extract_targets _variants _output)
  string(REGEX REPLACE ":[^;]*" "" _devices "${${_variants}}")
  list(REMOVE_DUPLICATES _devices)
  set(${_output} "${_devices}" PARENT_SCOPE)
endfunction()

# Appends to the named list the folders between tests/ and the current one, and all of them joined by &.
function(add_parent_dir_labels _labels)
  file(RELATIVE_PATH _path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REPLACE "/" ";" _folders "${_path}")
  list(REMOVE_ITEM _folders tests)
  string(REPLACE ";" "&" _joined "${_folders}")
  set(_all ${${_labels}} ${_folders} ${_joined})
  list(REMOVE_DUPLICATES _all)
  set(${_labels} "${_all}" PARENT_SCOPE)
endfunction()

# Those of the variants that are enabled. Giving none means DEFAULT_TEST_VARIANTS.
function(_gccs_enabled_variants output)
  set(asked ${ARGN})
  if(NOT asked)
    set(asked ${DEFAULT_TEST_VARIANTS})
  endif()
  set(enabled "")
  foreach(variant ${asked})
    if(variant IN_LIST ENABLED_TEST_VARIANTS AND NOT variant IN_LIST enabled)
      list(APPEND enabled ${variant})
    endif()
  endforeach()
  set(${output} "${enabled}" PARENT_SCOPE)
endfunction()

# Registers one variant of a test, whose command is the remaining arguments, and gives its full name.
function(_gccs_add_test output name variant labels)
  extract_target(variant device)
  extract_runconfig(variant codelets)
  if(NOT codelets STREQUAL "default")
    message(FATAL_ERROR "ipusim runs only the default codelets. Take ${variant} out of ENABLED_TEST_VARIANTS.")
  endif()
  set(test "${device}_${codelets}_${name}")
  add_test(NAME "${test}" COMMAND ${ARGN})
  add_parent_dir_labels(labels)
  set_property(TEST "${test}" PROPERTY LABELS ${labels} ${device})
  set_property(TEST "${test}" PROPERTY ENVIRONMENT ${TEST_ENVIRONMENT})
  set(${output} "${test}" PARENT_SCOPE)
endfunction()
