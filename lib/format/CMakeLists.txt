warpscope_library(warpscope_format LINKS warpscope_model ${WARPSCOPE_ZSTD_LIBRARY})
add_dependencies(warpscope_format warpscope_fields)

# The writer goes into libwarpscope.so, so it must stay free of libprotobuf.
warpscope_library(warpscope_format_write FOLDERS write LINKS warpscope_format)
warpscope_library(warpscope_format_read FOLDERS read LINKS warpscope_format warpscope_schema)
