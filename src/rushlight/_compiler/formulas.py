"""The numbers of an executable whose sizes vary, in a form that is quick to work out for a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.sizes import Sizes, Sym, formula


class Row(int):
    """In an executable: the value of the formula with this number."""


class Formulas(NamedTuple):
    """Polynomials, as a matrix of coefficients for the monomials that they share."""

    conditions: str
    monomials: str
    coefficients: np.ndarray

    def evaluate(self, scalars: Sequence[Any]) -> np.ndarray | None:
        """Return every formula's value, or None for sizes that the executable does not serve."""
        if not formula(self.conditions)(scalars):
            return None
        return self.coefficients @ np.array(formula(self.monomials)(scalars), np.int64)


class FormulaWriter:
    def __init__(self) -> None:
        self.rows: dict[Sym, Row] = {}

    def add(self, value: int) -> int:
        return self.rows.setdefault(value, Row(len(self.rows))) if type(value) is Sym else value

    def add_all(self, values: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the values as an array, and the places where that holds a formula's number."""
        varying = [at for at, value in enumerate(values) if type(value) is Sym]
        words = list(map(self.add, values)) if varying else values
        return np.array(words, np.int64), np.array(varying, np.intp)

    def finish(self, sizes: Sizes) -> Formulas:
        monomials = dict.fromkeys(monomial for x in self.rows for monomial, _ in x.terms)
        columns = {monomial: at for at, monomial in enumerate(monomials)}
        coefficients = np.zeros((len(self.rows), len(columns)), np.int64)
        for value, row in self.rows.items():
            for monomial, coefficient in value.terms:
                coefficients[row, columns[monomial]] = coefficient
        listed = ", ".join("*".join(monomial) or "1" for monomial in columns)
        return Formulas(" and ".join(sizes.conditions) or "True", f"[{listed}]", coefficients)
