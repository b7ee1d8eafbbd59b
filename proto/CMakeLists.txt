set(schema ${CMAKE_CURRENT_SOURCE_DIR}/warpscope/v1/trace.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_custom_command(OUTPUT ${generated}/format/fields.hpp
  COMMAND ${CMAKE_COMMAND} -DSCHEMA=${schema} -DHEADER=${generated}/format/fields.hpp
    -P ${PROJECT_SOURCE_DIR}/cmake/FieldNumbers.cmake
  DEPENDS ${schema} ${PROJECT_SOURCE_DIR}/cmake/FieldNumbers.cmake)
add_custom_target(warpscope_fields DEPENDS ${generated}/format/fields.hpp)

add_custom_command(OUTPUT ${generated}/warpscope/v1/trace.pb.cc ${generated}/warpscope/v1/trace.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${generated} -I ${CMAKE_CURRENT_SOURCE_DIR} ${schema}
  DEPENDS ${schema})
warpscope_library(warpscope_schema SOURCES ${generated}/warpscope/v1/trace.pb.cc
  LINKS protobuf::libprotobuf-lite)
target_compile_options(warpscope_schema PRIVATE -w)
