warpscope_library(warpscope_analysis
  LINKS warpscope_format_read $<TARGET_NAME_IF_EXISTS:warpscope_metrics>)
