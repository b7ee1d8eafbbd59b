# Defaults that are ours to choose only when no other project embeds this one.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

# lib/ on every system, so that an installed tree looks like the build folder.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")

find_program(WARPSCOPE_CCACHE ccache)
foreach(language IN ITEMS C CXX CUDA)
  if(WARPSCOPE_CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER ${WARPSCOPE_CCACHE})
  endif()
endforeach()

# The toolkit that scripts/setup found or fetched.
if(NOT DEFINED CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT}
    AND EXISTS ${PROJECT_SOURCE_DIR}/.tools/cuda)
  file(REAL_PATH ${PROJECT_SOURCE_DIR}/.tools/cuda CUDAToolkit_ROOT)
endif()
