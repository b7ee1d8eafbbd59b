# An outside project. It takes Warpscope from REPOSITORY or FOLDER if given, or else finds it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
enable_testing()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(warpscope GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(warpscope)
elseif(FOLDER)
  add_subdirectory(${FOLDER} warpscope)
else()
  find_package(warpscope 0.1 REQUIRED COMPONENTS warpscope trace)
  file(COPY ${warpscope_PROTO_DIR}/warpscope/v1/trace.proto DESTINATION ${PROJECT_BINARY_DIR})
endif()

add_executable(count_ranges count_ranges.cpp)
target_link_libraries(count_ranges PRIVATE warpscope::trace)

if(TARGET warpscope::warpscope)
  add_executable(record record.cpp)
  target_link_libraries(record PRIVATE warpscope::warpscope)

  add_executable(only_linked only_linked.c)
  target_link_options(only_linked PRIVATE LINKER:--as-needed)
  target_link_libraries(only_linked PRIVATE warpscope::warpscope)
endif()
