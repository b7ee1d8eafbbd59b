set(generated ${PROJECT_BINARY_DIR}/generated/export)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/perfetto/perfetto.proto)
set(numbering ${PROJECT_SOURCE_DIR}/cmake/FieldNumbers.cmake)
add_custom_command(OUTPUT ${generated}/perfetto_fields.hpp
  COMMAND ${CMAKE_COMMAND} -DSCHEMA=${schema} -DHEADER=${generated}/perfetto_fields.hpp
    -P ${numbering}
  DEPENDS ${schema} ${numbering})

file(GLOB page CONFIGURE_DEPENDS page/page.html page/script/*.js page/style/*.css)
add_custom_command(OUTPUT ${generated}/page.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/page.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
  DEPENDS ${page} page/embed.cmake)

warpscope_library(warpscope_export FOLDERS . timeline perfetto sqlite html
  SOURCES ${generated}/perfetto_fields.hpp ${generated}/page.cpp
  LINKS warpscope_advice warpscope_report warpscope_metrics SQLite::SQLite3 ZLIB::ZLIB)
