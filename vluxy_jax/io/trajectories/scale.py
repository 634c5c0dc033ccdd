"""The unit and the frame rate of a file. They come from the file or from the user, and are never guessed."""

import math
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rows import Columns, check_frame_rate

PER_METRE = {"m": 1, "cm": 100, "mm": 1000}
_STATED_PER_METRE = PER_METRE | {"ft": 1 / 0.3048}  # Pathfinder can write feet
_PER_SECOND = {**dict.fromkeys(("", "s", "sec", "sec.", "secs", "second", "seconds"), 1.0), "ms": 1000.0, "min": 1 / 60}

_UNIT = r"(mm|cm|m|(?:milli|centi)?met(?:er|re)s?|px|pixels?|ft|feet|dm|km)\b(?!/)"
_SUBJECT = r"[xy]|coordinates?|positions?"
_FILLER = r"z|and|the|of|are|is|all|given|values|agents?|pedestrians?|persons?"  # so not "x, y, height in cm"
_UNIT_STATEMENTS = (
    rf"\b[xy]\s*[/(\[]\s*{_UNIT}",  # x/m
    rf"\b(?:{_SUBJECT})(?:[^\w;.]+(?:{_FILLER})){{0,8}}[^\w;.]+in\s+{_UNIT}",  # X, Y: the coordinates (in metres)
    rf"^[#\s\"]*units?\s*[:=]\s*{_UNIT}",
)
_RATE = r"((?>\d+(?:[.,]\d+)?(?:e[+-]?\d+)?))"
_RATE_STATEMENTS = (rf"\b(?:frame[ _-]?rate|fps)[\s:=)\]]*{_RATE}(?!\s*/\s*\d)", rf"(?<![\w.,/-]){_RATE} ?fps\b")


class Stated(NamedTuple):
    """What a file says of itself."""

    units: set[str]
    frame_rates: set[float]


class Recording(NamedTuple):
    """A file's rows as they are written, but for times, which are in seconds."""

    columns: Columns
    stated: Stated
    usual_unit: str | None = None  # the format's, which counts if neither the file nor the user gives one
    is_timed: bool = False  # whether times stand in the place of frames
    is_unbroken: bool = False  # whether people are there between their rows, however far apart
    is_order_assumed: bool = False  # whether nothing names the columns
    fifth_column: Callable[[], NDArray[np.float64] | None] | None = None  # reads it, for the check of that order


def seconds(times: NDArray[np.float64], unit: str, comments: Iterable[str]) -> NDArray[np.float64]:
    """`unit` is the column's own. A header that is only a comment may give one too."""
    above = re.search(r"\b(?:t|time)\s*[/(\[]\s*(ms|min)\b", "".join(comments).lower())
    unit = unit or (above[1] if above else "")
    if unit not in _PER_SECOND:
        raise ValueError(f"times are in {unit!r:.40}; convert them to seconds")
    return times / _PER_SECOND[unit]


def stated_in(comments: Iterable[str], column_units: Iterable[str] = ()) -> Stated:
    """PedPy's own search would take "in mm" and "in main hall" for metres."""
    lines = [line[:1000].lower() for line in comments]

    def found(statements: tuple[str, ...]) -> list[str]:
        return [value for line in lines for statement in statements for value in re.findall(statement, line)]

    units = {_symbol(unit) for unit in (*found(_UNIT_STATEMENTS), *column_units) if unit}
    return Stated(units, {float(rate.replace(",", ".")) for rate in found(_RATE_STATEMENTS)})


def _symbol(unit: str) -> str:
    return re.sub(r"met(er|re)s?", "m", unit).replace("centi", "c").replace("milli", "m").replace("feet", "ft")


def settle(found: Recording, unit: str | None, frame_rate: float | None) -> tuple[float, float | None]:
    """The file's lengths in a metre, and its frames in a second. Only a file of times can do without a rate."""
    stated = found.stated
    for unknown in stated.units - _STATED_PER_METRE.keys():
        raise ValueError(f"positions are in {unknown!r:.40}; convert them to one of {', '.join(PER_METRE)}")
    if len(stated.units) > 1:
        raise ValueError(f"the file gives more than one unit: {' and '.join(sorted(stated.units))}")
    if unit is not None and stated.units - {unit}:
        raise ValueError(f"the file says that its unit is {min(stated.units)}, not {unit}; leave out --unit")
    rates = " and ".join(f"{rate:g}" for rate in sorted(stated.frame_rates))
    if frame_rate is None:
        frame_rate = min(stated.frame_rates) if len(stated.frame_rates) == 1 else None
    elif (
        rates
        and not found.is_timed
        and not any(math.isclose(frame_rate, each, rel_tol=1e-6) for each in stated.frame_rates)
    ):
        raise ValueError(f"the file says that its frame rate is {rates}, not {frame_rate:g}; leave out --frame-rate")
    unit = unit or min(stated.units, default=found.usual_unit)
    lacks_rate = frame_rate is None and not found.is_timed
    if unit is None or lacks_rate:
        needs = [("its unit", f"--unit {'|'.join(PER_METRE)}")] * (unit is None)
        needs += [("one frame rate" if rates else "its frame rate", "--frame-rate FPS")] * lacks_rate
        facts, flags = zip(*needs, strict=True)
        raise ValueError(f"the file does not give {' or '.join(facts)}; pass {' and '.join(flags)}")
    if frame_rate is not None:
        check_frame_rate(frame_rate)
    return _STATED_PER_METRE[unit], frame_rate
