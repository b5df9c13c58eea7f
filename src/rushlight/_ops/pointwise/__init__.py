"""Operators that compute each element of the result from the same element of each operand."""
