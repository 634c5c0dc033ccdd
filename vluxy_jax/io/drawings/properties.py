"""What a drawing says of a feature: GeoJSON's properties, a block's attributes, and the words of a label."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeAlias

from ..._checks import listed
from ..text.numerals import readings
from .report import Report
from .units import METRES

Values: TypeAlias = dict[str, Any]  # keyword arguments of a feature's record

# The properties of each role. A bare level, such as "75 dB", is the second.
ROLES = {
    "floor": ("name",),
    "wall": ("name", "loss_db", "thickness"),
    "furniture": ("name",),
    "door": ("name", "loss_db", "open"),
    "room": ("name", "required_db", "ambient_db"),
    "sounder": ("name", "db"),
}
_KNOWN = {name.replace("_", ""): name for names in ROLES.values() for name in names}
_MISTAKEN = {"dba": "db", "spl": "db", "leveldb": "db", "sourcedb": "db", "volume": "db", "shut": "open"}
_MISTAKEN |= {"closed": "open", "rw": "loss_db", "stc": "loss_db"}
_IS_OPEN = dict.fromkeys(["true", "yes", "y", "1", "1.0", "open"], True)
_IS_OPEN |= dict.fromkeys(["false", "no", "n", "0", "0.0", "shut", "closed"], False)

_NUMBER = r"(?<![\d.,])(\d{1,9}(?:[.,]\d{1,9})?)"
_DB = r"[\s_]?dB(?:\s?\(A\)|A)?(?![a-z])"
_LEVEL = re.compile(rf"(?:(ambient|required|loss)[\s_:=-]{{0,3}})?{_NUMBER}{_DB}", re.IGNORECASE)
_THICKNESS = re.compile(rf"{_NUMBER}[\s_]?({'|'.join(METRES)})(?![a-z])", re.IGNORECASE)
_STATE = re.compile(r"(?<![a-z])(open|shut|closed)(?![a-z])", re.IGNORECASE)
_PAIR = re.compile(r"\b(\w{1,30}_db|db|open|thickness)\s?[=:]\s?([^\s;]*[^\s;,])(?:\s?dB\b)?", re.IGNORECASE)


class Properties:
    """Reads the properties of one feature after another, and then reports those that it did not use."""

    def __init__(self, report: Report, noun: str) -> None:
        self._report, self._noun = report, noun
        self._ignored: dict[str, None] = {}

    def read(self, role: str, given: Iterable[tuple[str, Any]]) -> Values:
        values: Values = {}
        for key, value in given:
            if value is None or (isinstance(value, str) and not value.strip()):
                continue  # a GIS gives every feature every column
            name = _KNOWN.get(plain := re.sub(r"[\W_]", "", key.lower()))
            if name in ROLES[role]:
                argument, value = "is_open" if name == "open" else name, _value(name, value)
                if values.setdefault(argument, value) != value:
                    raise ValueError(f"{name} is given twice, as {values[argument]!r:.40} and as {value!r:.40}")
            elif name:
                problem = f"the {self._noun} {key!r:.40} was ignored on the kind {role}"
                self._report.warnings.append(f"{problem}, which takes {', '.join(ROLES[role])}")
            elif meant := _meant(plain, role):
                self._report.warnings.append(f"the {self._noun} {key!r:.40} was ignored; did you mean {meant!r}?")
            else:
                self._ignored[f"{key!r:.40}"] = None
        return values

    def label(self, role: str, text: str) -> Values:
        """The values in a text such as `Plant room, 80 dB, ambient 70 dB`. What is left of it is the name."""
        given: list[tuple[str, Any]] = _PAIR.findall(text)
        text = _PAIR.sub(" ", text)
        if len(ROLES[role]) > 1:
            given += [(f"{word}_db" if word else ROLES[role][1], level) for word, level in _LEVEL.findall(text)]
            text = _LEVEL.sub(" ", text)
        if role == "wall":
            given += [("thickness", number + unit) for number, unit in _THICKNESS.findall(text)]
        if role == "door":
            given += [("open", state) for state in _STATE.findall(text)]
            text = _STATE.sub(" ", text)
        name = re.sub(r"[(\[][ ,;]*[)\]]", "", " ".join(text.split())).strip(" ,;:-/")
        return self.read(role, [*given, ("name", name)])

    def finish(self) -> None:
        if self._ignored:
            self._report.notes.append(f"ignored every {self._noun} called {listed(list(self._ignored))}")


def spelt(values: Mapping[str, Any]) -> str:
    """As in `loss_db 30, open`."""
    return ", ".join(
        ("open" if value else "shut") if name == "is_open" else f"{name} {value:g}" for name, value in values.items()
    )


@lru_cache(maxsize=256)
def _meant(plain: str, role: str) -> str | None:
    own = {name.replace("_", ""): name for name in ROLES[role]}
    close = get_close_matches(plain[:40], own, 1, 0.75)
    close += [name for name in own if name.removesuffix("db") in plain and name != "db"]
    if close:
        return own[close[0]]
    if _MISTAKEN.get(plain) in ROLES[role]:
        return _MISTAKEN[plain]
    return ROLES[role][1] if plain.endswith(("db", "dba")) and len(ROLES[role]) > 1 else None


def _value(name: str, value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError(f"{name} must be one value, not a list or an object")
    text = str(value).strip()
    if name == "name":
        return text.encode(errors="replace").decode()  # JSON can spell half of a character
    if name == "open":
        if text.lower() not in _IS_OPEN:
            raise ValueError(f"open must be true or false, not {value!r:.40}")
        return _IS_OPEN[text.lower()]
    number, scale = re.sub(f"{_DB}$", "", text, flags=re.IGNORECASE), 1.0
    if name == "thickness" and (length := _THICKNESS.fullmatch(text)):
        number, scale = length[1], METRES[length[2].lower()]
    # No level or thickness is in the thousands, so any mark is a decimal one.
    if not (meanings := readings(number)):
        raise ValueError(f"{name} must be a number, not {value!r:.40}")
    return min(meanings.values(), key=abs) * scale
