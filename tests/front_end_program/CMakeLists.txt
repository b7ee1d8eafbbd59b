if(CMAKE_CUDA_COMPILER_LOADED)
  warpscope_cuda_program(front_end_app FOLDER tests/programs SOURCES app.cu)
endif()
