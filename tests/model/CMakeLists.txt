warpscope_unit_tests(model)
