if(CMAKE_CUDA_COMPILER_LOADED)
  warpscope_cuda_program(steps FOLDER tests/programs SOURCES steps.cu)
endif()
