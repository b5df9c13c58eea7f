"""Operators that combine, scan or order the elements along dimensions."""
