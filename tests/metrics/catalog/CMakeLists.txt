# These use the toolkit's real CUPTI, whose host side needs no GPU.
warpscope_unit_tests(catalog warpscope_cupti_catalog)
warpscope_python_tests(metrics)
set_tests_properties(catalog metrics.command PROPERTIES
  SKIP_REGULAR_EXPRESSION "does not work without an")
