warpscope_library(warpscope_model LINKS ${WARPSCOPE_PCRE2_LIBRARY})
