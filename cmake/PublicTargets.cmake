# What other projects use, under the same names from a package and from add_subdirectory.

function(warpscope_publish target name)
  add_library(warpscope::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  list(APPEND WARPSCOPE_PUBLIC_LIBRARIES ${target})
  return(PROPAGATE WARPSCOPE_PUBLIC_LIBRARIES)
endfunction()

add_executable(warpscope::cli ALIAS warpscope_cli)
set_target_properties(warpscope_cli PROPERTIES EXPORT_NAME cli)

warpscope_publish(warpscope_trace trace)
target_compile_features(warpscope_trace INTERFACE cxx_std_17)

if(WARPSCOPE_COLLECTOR)
  warpscope_publish(warpscope warpscope)
  # A program that only links the library calls nothing in it, and the linker would drop it.
  set(keep -u warpscope_version
    --push-state --no-as-needed $<TARGET_FILE:warpscope::warpscope> --pop-state)
  list(JOIN keep "$<COMMA>" keep)
  target_link_options(warpscope INTERFACE "$<HOST_LINK:LINKER:${keep}>")
endif()
