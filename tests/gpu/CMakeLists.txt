if(NOT (WARPSCOPE_COLLECTOR AND WARPSCOPE_EXAMPLES))
  return()
endif()

foreach(name endings counted graphs guilty hazards named_stream peers quirks sampled)
  warpscope_cuda_program(${name} FOLDER tests/programs SOURCES programs/${name}.cu
    LINKS Threads::Threads)
endforeach()
foreach(name late sessions)
  warpscope_cuda_program(${name} FOLDER tests/programs SOURCES programs/${name}.cu
    LINKS warpscope::warpscope Threads::Threads)
endforeach()
foreach(name bare_cupti bare_sampler bare_tracer)
  warpscope_cuda_program(${name} FOLDER tests/programs SOURCES programs/${name}.cu
    LINKS Threads::Threads)
  target_include_directories(tests_programs_${name} SYSTEM PRIVATE ${WARPSCOPE_CUPTI_INCLUDE})
endforeach()
foreach(level 0 2)
  warpscope_cuda_program(known_lines_O${level} FOLDER tests/programs SOURCES programs/known_lines.cu
    OPTIONS -g -O${level} LINKS Threads::Threads)
endforeach()
warpscope_cuda_program(device_launch FOLDER tests/programs SOURCES programs/device_launch.cu)
set_target_properties(tests_programs_device_launch PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
warpscope_cuda_program(known_work_linked FOLDER tests/programs
  SOURCES ${PROJECT_SOURCE_DIR}/examples/known_work.cu LINKS warpscope::warpscope)

warpscope_python_tests(gpu)
