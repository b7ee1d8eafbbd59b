# These use the toolkit's real CUPTI, whose host side needs no GPU.
warpscope_unit_tests(catalog warpscope_cupti_catalog)
warpscope_python_tests(metrics)
