warpscope_unit_tests(metrics warpscope_metrics)
if(WARPSCOPE_COLLECTOR)
  # For the toolkit's cuda_occupancy.h, the reference for our occupancy arithmetic.
  target_include_directories(metrics_test SYSTEM PRIVATE ${WARPSCOPE_CUDA_INCLUDES})
  add_subdirectory(catalog)
endif()
if(WARPSCOPE_COLLECTOR AND WARPSCOPE_EXAMPLES)
  warpscope_cuda_program(known_counts FOLDER tests/programs SOURCES known_counts.cu)
endif()
