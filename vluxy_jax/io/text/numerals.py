"""Numbers as people write them: 1234.5, 1234,5, 1,234.5 or 1 234,5."""

import re


def _numeral(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{separator}\s'\u2019]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_DROPPED = {".": re.compile(r"[^\d.eE+-]"), ",": re.compile(r"[^\d,eE+-]")}


def readings(text: str) -> dict[str, float]:
    """What `text` means with each decimal mark that fits it. 1,234 has two meanings, and a word has none."""
    text = text.replace("\u2212", "-")
    return {
        mark: float(_DROPPED[mark].sub("", text).replace(",", "."))
        for mark, numeral in _NUMERALS.items()
        if numeral.fullmatch(text)
    }
