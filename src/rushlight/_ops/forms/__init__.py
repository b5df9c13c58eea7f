"""Operators that are generated from other operators."""
