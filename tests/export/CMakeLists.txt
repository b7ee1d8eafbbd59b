add_executable(sample_trace sample_trace.cpp)
warpscope_configure(sample_trace)
set_target_properties(sample_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(sample_trace PRIVATE -O0)
target_link_libraries(sample_trace PRIVATE warpscope_test_support)

warpscope_python_tests(export)
