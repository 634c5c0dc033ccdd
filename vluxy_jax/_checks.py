"""Checks of what users pass."""

import math
from numbers import Real
from typing import Any


def amount(value: Any) -> float | None:
    """`value` if it is a number of zero or more. Booleans and NaN are not."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, Real) or isinstance(value, bool) or not value >= 0:  # type: ignore[operator]
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf
