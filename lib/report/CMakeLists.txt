warpscope_library(warpscope_report FOLDERS . reports LINKS warpscope_analysis)
