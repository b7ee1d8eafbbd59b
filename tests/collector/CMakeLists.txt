if(WARPSCOPE_COLLECTOR)
  warpscope_unit_tests(assemble warpscope_assemble)
  warpscope_python_tests(collector)
endif()
