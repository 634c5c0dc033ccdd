"""The points of flags and tables, each of which may be the path of a part."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..._checks import listed
from ..._geometry import FARTHEST, IN_REACH
from ...io.errors import FileError
from ...io.tables import TextTable, read_table
from ...levels.frame import Floats
from ...levels.level import Part
from ...levels.paths import alone, exact_paths, matching, no_match
from ...levels.scene import Scene, frame_of
from ...levels.sections import EARS
from .terminal import UsageError, report, show_point, warn

Point = Sequence[float] | str

_COLUMN = "part"
_MOST_IDS = 8


def points_in(scene: Scene, flag: str, points: Sequence[Point]) -> Floats:
    """The points of a flag as an array, still in the file's coordinates. A part's path stands for its centre."""
    frame, rows = frame_of(scene), []
    form = (
        f"a point {'in a Roblox level' if frame.has_heights else 'on a floor plan'} is {','.join(frame.axes).upper()}"
    )
    for point in points:
        if isinstance(point, str):
            if scene.level is None:
                raise UsageError(f"{flag} {point!r} is not a point: {form}, and a plan has no parts to name")
            try:
                part = part_at(scene, point)
            except ValueError as error:
                raise UsageError(f"{flag} {point!r} is not a point X,Y,Z, and {error}") from None
            report(f"{flag} {point} matches 1 part, {part.id}, and stands for its centre, {show_point(part.position)}.")
            _warn_of_being_inside(scene, flag, part)
            point = part.position.tolist()
        elif len(point) != len(frame.axes):
            raise UsageError(f"{flag} {show_point(point)}: {form}")
        rows.append(point)
    return np.array(rows, np.float64).reshape(-1, len(frame.axes))


def part_at(scene: Scene, path: str) -> Part:
    """The one part that a path names, or else the one that is inside what it names."""
    parts = () if scene.level is None else scene.level.parts
    rows = matching(path, parts, with_contents=False) or matching(path, parts)
    if not rows:
        raise ValueError(no_match(path, parts, "part"))
    # In a model file, one part's whole path may be the end of another's.
    rows = [row for row, name in enumerate(exact_paths(parts)) if name == path] or rows
    if len(rows) > 1:
        ids = listed(rows, _MOST_IDS, lambda row: f"{alone(parts[row], parts)} at {show_point(parts[row].position)}")
        raise ValueError(f"{path!r} matches {len(rows):,} parts; name one of {ids}")
    if not (np.abs(parts[rows[0]].position) < FARTHEST).all():
        raise ValueError(f"the position of {parts[rows[0]].id} is not {IN_REACH}")
    return parts[rows[0]]


def _warn_of_being_inside(scene: Scene, flag: str, part: Part) -> None:
    if scene.level is None or part.id not in scene.wall_ids:
        return
    width, height, depth = np.abs(part.rotation) @ np.abs(part.size)
    if flag in ("--sound", "--noise"):
        if np.linalg.norm(part.size) > 2:  # or the margin leaves it out
            remedy = f"--ignore-part {alone(part, scene.level.parts)}"
            warn(f"{flag} is inside {part.id}, which may muffle it like any wall; if it should not, pass {remedy}")
    elif min(width, depth) >= max(4, 3 * height):
        ears = part.position + np.array([0, height / 2 + EARS, 0])
        warn(f"{flag} is inside {part.id}; for the ears of one who stands on it, pass {flag} {show_point(ears)}")


def read_points(
    path: str, scene: Scene, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> tuple[TextTable, Floats]:
    """A table and its points. In a Roblox level, a row that has no coordinates may name a part."""
    axes = frame_of(scene).axes
    if scene.level is None:
        table = read_table(path, (*axes, *required), optional)
        return table, table.points(axes)
    table = _table_of_level(path, axes, required, optional)
    if not table.has(_COLUMN):
        return table, table.points(axes)
    points = table.points(axes, gaps=True) if table.has("x") else np.full((len(table), 3), np.nan)
    names, lines, centres = table.texts(_COLUMN), table.lines, dict[str, Floats]()
    for row in np.flatnonzero(np.isnan(points).any(1)):
        try:
            if not names[row] or not np.isnan(points[row]).all():
                raise ValueError("give all of x, y and z, or a part and none of them")
            if names[row] not in centres:
                centres[names[row]] = part_at(scene, names[row]).position
        except ValueError as error:
            raise FileError(path, f"line {lines[row]}: {error}") from None
        points[row] = centres[names[row]]
    return table, points


def _table_of_level(path: str, axes: Sequence[str], required: Sequence[str], optional: Sequence[str]) -> TextTable:
    try:
        return read_table(path, (*axes, *required), (*optional, _COLUMN))
    except FileError:
        with suppress(FileError):
            table = read_table(path, (_COLUMN, *required), optional)
            if set(axes).isdisjoint(table.header.names):
                return table
        raise
