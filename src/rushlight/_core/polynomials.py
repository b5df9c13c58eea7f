"""Integer polynomials as plain data. A variable is the Python expression that computes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

Monomial = tuple[str, ...]  # Its variables, sorted.
Terms = tuple[tuple[Monomial, int], ...]  # With their coefficients, the highest monomial first.


def collect(terms: Iterable[tuple[Monomial, int]]) -> Terms:
    totals: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
    ordered = sorted(totals, key=lambda monomial: (len(monomial), monomial), reverse=True)
    return tuple([(monomial, totals[monomial]) for monomial in ordered if totals[monomial]])


def constant(value: int) -> Terms:
    return (((), int(value)),) if value else ()


def multiply(left: Terms, right: Terms) -> Terms:
    return collect((tuple(sorted(a + b)), x * y) for a, x in left for b, y in right)


def _without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for variable in factor:
        if variable not in rest:
            return None
        rest.remove(variable)
    return tuple(rest)


def divide(dividend: Terms, divisor: Terms) -> tuple[Terms, Terms]:
    """Return the part of the quotient that is a polynomial, and what is left of the dividend."""
    lead, scale = divisor[0]
    quotient: list[tuple[Monomial, int]] = []
    left: list[tuple[Monomial, int]] = []
    while dividend:
        monomial, coefficient = dividend[0]
        rest = _without(monomial, lead)
        if rest is None or (coefficient % scale and monomial):
            left.append(dividend[0])
            dividend = dividend[1:]
        elif not monomial:  # Two plain numbers.
            quotient.append(((), coefficient // scale))
            left.append(((), coefficient % scale))
            dividend = ()
        else:
            quotient.append((rest, coefficient // scale))
            dividend = collect((*dividend, *multiply(((rest, -coefficient // scale),), divisor)))
    return collect(quotient), collect(left)


def content(terms: Terms) -> Terms:
    """Return the greatest single term that divides every one of `terms`."""
    shared = terms[0][0]
    for monomial, _ in terms:
        names = sorted(set(shared))
        shared = tuple(x for x in names for _ in range(min(shared.count(x), monomial.count(x))))
    return ((shared, math.gcd(*[coefficient for _, coefficient in terms])),)


def common_factor(left: Terms, right: Terms) -> Terms:
    """Return a polynomial that divides both. It is the greatest for products of sizes."""
    rests = [divide(terms, content(terms))[0] for terms in (left, right)]
    shared = content(left + right)
    for rest, other in (rests, rests[::-1]):
        if not divide(other, rest)[1]:
            return multiply(shared, rest)
    return shared


def lower_bound(terms: Terms, least: Callable[[str], int | None]) -> int | None:
    """Return a lower bound from those of the variables, if the polynomial grows with each."""
    shifted: list[tuple[Monomial, int]] = []
    for monomial, coefficient in terms:
        product = constant(coefficient)
        for variable in monomial:
            if (bound := least(variable)) is None:
                return None
            product = multiply(product, (((variable,), 1), ((), bound)))
        shifted += product
    grown = dict(collect(shifted))
    bound = grown.pop((), 0)
    return bound if all(coefficient > 0 for coefficient in grown.values()) else None


def source_of(terms: Terms) -> str:
    parts = [
        "*".join([str(coefficient)] * (coefficient != 1 or not monomial) + list(monomial))
        for monomial, coefficient in terms
    ]
    return " + ".join(parts) or "0"
