warpscope_library(warpscope_advice FOLDERS . rules
  LINKS warpscope_analysis warpscope_metrics warpscope_report)
