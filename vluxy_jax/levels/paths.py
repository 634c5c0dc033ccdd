"""Picks parts and sounds by their paths."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from .level import Ranks, unique_ids

_NUMBER = re.compile(r"#([1-9][0-9]{0,8})(?=\.|\Z)")


class NoMatchError(ValueError):
    """A path names nothing."""

    pattern = noun = ""


class Thing(Protocol):
    """A part or a sound."""

    @property
    def path(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def ranks(self) -> Ranks: ...


class Named(NamedTuple):
    path: str
    id: str
    ranks: Ranks = ()


def named(paths: Sequence[str]) -> list[Named]:
    """Things that have only names. Namesakes are numbered in order."""
    return [Named(*names) for names in zip(paths, unique_ids(paths), strict=True)]


def rank_of(path: str, id: str) -> int:
    return int(id[len(path) + 1 :] or 1)


def alone(thing: Thing, among: Iterable[Thing]) -> str:
    """What to pass in a flag to pick this thing and none of its namesakes."""
    is_first = thing.id == thing.path and sum(other.path == thing.path for other in among) > 1
    return thing.id + "#1" * is_first


def exact_paths(things: Sequence[Thing]) -> list[str]:
    """`alone` for each of them."""
    uses = Counter(thing.path for thing in things)
    return [thing.id + "#1" * (thing.id == thing.path and uses[thing.path] > 1) for thing in things]


def _matches(pattern: str, path: str, to_the_end: bool) -> bool:
    """Whether the pattern is a run of whole names in the path. Only `*` is special, as names may hold anything."""
    rest = f".{path}."
    *pieces, last = re.split(r"\*+", f".{pattern}.")
    for piece in pieces:
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return rest.endswith(last) if to_the_end else last in rest


def _is_ranked(thing: Thing, stem: str, rank: int, is_itself: bool) -> bool:
    """Whether the thing, or something that it is in, is named by `stem` and has this rank among its namesakes."""
    path = thing.path
    ranks = dict(thing.ranks) | {len(path): rank_of(path, thing.id)}
    ends = [len(path), *(() if is_itself else (dot.start() for dot in re.finditer(r"\.", path)))]
    return any(ranks.get(end, 1) == rank and _matches(stem, path[:end], True) for end in ends)


def matching(pattern: str, things: Sequence[Thing], with_contents: bool = True, is_whole: bool = False) -> list[int]:
    """The rows that a pattern names, and by default those of all that is inside them.

    With `is_whole`, names are not paths, and a dot in them is only text, as in a door that is called 1.2.
    """
    with_contents, anchor = with_contents and not is_whole, "\0" * is_whole
    numbers = list(_NUMBER.finditer(pattern))
    # A name may itself end in `#2`, so a number that picks nothing is tried as text.
    for marks in dict.fromkeys(map(tuple, (numbers, numbers[-1:], ()))):
        plain, start, stems = "", 0, []
        for mark in marks:
            plain, start = plain + pattern[start : mark.start()], mark.end()
            stems.append((plain, int(mark[1]), not with_contents and start == len(pattern)))
        plain += pattern[start:]
        rows = [
            row for row, thing in enumerate(things) if _matches(anchor + plain, anchor + thing.path, not with_contents)
        ]
        if rows := [row for row in rows if all(_is_ranked(things[row], *stem) for stem in stems)]:
            return rows
    return []


def no_match(pattern: str, things: Sequence[Thing], noun: str) -> str:
    stem = _NUMBER.sub("", pattern)
    if stem != pattern and (rows := matching(stem, things, with_contents=False)):
        last = max((things[row] for row in rows), key=lambda thing: rank_of(thing.path, thing.id))
        return f"no {noun} matches {pattern!r}; the last of that name is {last.id}"
    closest = difflib.get_close_matches(pattern, {thing.path for thing in things[:10_000]}, n=3, cutoff=0)
    hint = f"the closest: {', '.join(closest)}" if closest else f"the level has no {noun}{'s' * (' ' not in noun)}"
    return f"no {noun} matches {pattern!r}; {hint}"


def pick(patterns: str | Iterable[str], things: Sequence[Thing], noun: str, is_whole: bool = False) -> set[int]:
    """The rows that any pattern names. One that names none is refused, since it is likely a slip."""
    picked: set[int] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (rows := matching(pattern, things, is_whole=is_whole)):
            error = NoMatchError(no_match(pattern, things, noun))
            error.pattern, error.noun = pattern, noun
            raise error
        picked.update(rows)
    return picked
