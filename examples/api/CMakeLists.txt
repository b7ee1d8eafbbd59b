foreach(name scopes tune_block_size)
  warpscope_cuda_program(${name} FOLDER examples SOURCES ${name}.cu LINKS warpscope::warpscope)
endforeach()

if(WARPSCOPE_TESTS)
  warpscope_cuda_program(coalescing_test FOLDER examples
    SOURCES coalescing_test.cpp coalescing_kernels.cu
    LINKS warpscope::warpscope warpscope_test_support)
endif()
