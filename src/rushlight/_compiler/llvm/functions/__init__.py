"""Mathematical functions on vectors of any width, one file to a family.

`tests/compile/test_kernels.py` and `tests/math/test_special.py` hold them to the bounds that
`docs/compile.md` states.
"""
