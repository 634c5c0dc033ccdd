"""Makes text from files safe to show."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """`text` on one line, with control and invisible characters spelt out as Python would: `\\x1b`."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    """A line for each row, in columns."""
    lines = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 80) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def counted(count: int, noun: str) -> str:
    """As in `1 wall` and `2,000 walls`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
