if(ENABLE_COVERAGE)
  add_compile_options(--coverage)
  link_libraries(--coverage)
endif()
