"""Picks parts and sounds by their paths."""

import difflib
import re
from collections.abc import Iterable, Sequence


def _matches(pattern: str, path: str) -> bool:
    """Whether the pattern is a run of whole names in the path. Only `*` is special, as names may hold anything."""
    rest = f".{path}."
    for piece in re.split(r"\*+", f".{pattern}."):
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return True


def pick(patterns: str | Iterable[str], paths: Sequence[str], noun: str) -> set[int]:
    """The rows of `paths` that any pattern names. One that names none is refused, since it is likely a slip."""
    picked: set[int] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        rows = {row for row, path in enumerate(paths) if _matches(pattern, path)}
        if not rows:
            closest = difflib.get_close_matches(pattern, set(paths[:10_000]), n=3, cutoff=0)
            hint = f"the closest: {', '.join(closest)}" if closest else f"the level has no {noun}s"
            raise ValueError(f"no {noun} matches {pattern!r}; {hint}")
        picked |= rows
    return picked
