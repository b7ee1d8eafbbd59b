if(WARPSCOPE_COLLECTOR)
  warpscope_python_tests(collector)
endif()
