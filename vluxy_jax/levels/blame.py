"""Which changes account for what is heard differently at some spots."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import shapely
from jax import Array
from numpy.typing import NDArray

from ..kernels.columns import Segments
from ..kernels.paths import rays_along
from ..scene import Agents
from ..senses.arguments import tables_of
from ..senses.crossed import Wall, wall_columns
from .arrays import safe_areas_of
from .changes import Change, Item
from .frame import Floats
from .listening import Listening
from .pieces import Rows
from .scene import frame_of

_AT_ONCE = 1 << 12  # pairs of a leg and a wall; one shape, so that nothing compiles twice


class _Legs(NamedTuple):
    """The straight pieces of some sounds' ways, in the file's coordinates."""

    spot: Rows
    start: Floats
    end: Floats


def blamed(
    versions: Sequence[Listening],
    changes: Sequence[Change],
    spots: Floats,
    winners: Sequence[NDArray[np.int32]],
    trend: Floats,
) -> list[Rows]:
    """For each change, the `spots` in which it has a hand. `versions` and `winners` have the old, then the new.

    A source has one where it won or wins. A wall has one where a winner's way meets it in one version alone, and
    that goes with the `trend`, which is above 0 where the same source is now louder and under 0 where it is quieter.
    """
    found: list[list[Rows]] = [[np.zeros(0, np.intp)] for _ in changes]
    sense, sides = versions[1].sense, [(change.old, change.new) for change in changes]
    has_losses = any(table.loss_db is not None for each in versions for table in tables_of(each.scene.walls))
    walls_count = has_losses or (sense.occlusion < 1 and sense.occlusion_walls > 0)
    for side, (listening, winner) in enumerate(zip(versions, winners, strict=True)):
        for rows, items in zip(found, sides, strict=True):
            if (item := items[side]) and item.is_source and item.row >= 0:
                rows.append(np.flatnonzero(winner == item.row))
            elif listening.noises is not None and any(each and each.traits.get("safe area") for each in items):
                was, now = (_shelters(*each, listening.noises.position) for each in zip(versions, items, strict=True))
                rows.append(np.flatnonzero(np.isin(winner, np.flatnonzero(was != now))))
        if walls_count and (winner >= 0).any():
            legs = _legs_of(listening, spots, winner)
            before, after = (_met(versions[k], [items[k] for items in sides], legs) for k in range(2))
            for rows, change, old, new in zip(found, changes, before, after, strict=True):
                if "loss in dB" in change.traits:
                    rows += [old, new]
                elif len(old) or len(new):
                    freed, blocked = np.setdiff1d(old, new), np.setdiff1d(new, old)
                    rows += [freed[trend[freed] >= 0], blocked[trend[blocked] <= 0]]
    return [np.unique(np.concatenate(rows)) for rows in found]


def _shelters(listening: Listening, item: Item | None, noises: Array) -> NDArray[np.bool_]:
    level = listening.scene.level
    areas = safe_areas_of([part for part in level.parts if part.id == item.id]) if level and item else None
    return np.zeros(len(noises), bool) if areas is None else np.asarray(areas.contains(noises))


def _legs_of(listening: Listening, spots: Floats, winner: NDArray[np.int32]) -> _Legs:
    scene, rows = listening.scene, np.flatnonzero(winner >= 0)
    ends = frame_of(scene).to_file(listening.sources.position)[winner[rows]]
    if not listening.sense._has_wavelength:
        return _Legs(rows, spots[rows], ends)
    verdicts = listening.explain(Agents.create(scene.to_local(spots), id=-1))
    ways = [
        np.array([spots[row], *verdicts[row][winner[row]].corners, end]) for row, end in zip(rows, ends, strict=True)
    ]
    starts, stops = (np.vstack([way[part] for way in ways]) for part in (np.s_[:-1], np.s_[1:]))
    return _Legs(rows.repeat([len(way) - 1 for way in ways]), starts, stops)


def _met(listening: Listening, items: Sequence[Item | None], legs: _Legs) -> list[Rows]:
    """For each item, the spots whose way it blocks."""
    outlines = list(map(_from_above, items))
    lines = shapely.linestrings(np.stack([legs.start, legs.end], 1)[..., [0, -1]])
    item, leg = shapely.STRtree(lines).query(outlines, "intersects")
    if listening.scene.plan is None and len(leg):
        rows = np.array([each.row if each else -1 for each in items])[item]
        is_met = _enters(listening, rows, legs.start[leg], legs.end[leg])
        item, leg = item[is_met], leg[is_met]
    return [np.unique(spots) for spots in np.split(legs.spot[leg], np.searchsorted(item, range(1, len(items))))]


def _from_above(item: Item | None) -> object:
    """A plan's wall or door, or a rectangle round a level's."""
    if item is None or item.is_source or item.row < 0:
        return item and item.outline
    if item.position is None:
        return shapely.box(-1e13, -1e13, 1e13, 1e13)
    reach = 0.55 * np.abs(item.traits["rotation"]) @ np.abs(item.traits["size"]).clip(0.1, 1e13)
    corners = np.r_[item.position - reach, item.position + reach][[0, 2, 3, 5]]
    return shapely.box(*corners) if np.isfinite(corners).all() else None


def _enters(listening: Listening, rows: Rows, start: Floats, end: Floats) -> NDArray[np.bool_]:
    is_met = np.zeros(len(rows), bool)
    for table in wall_columns(listening.scene.walls):
        first = int(table.row[0])
        pairs = np.flatnonzero((rows >= first) & (rows < first + len(table.row)))
        for batch in np.pad(pairs, (0, -len(pairs) % _AT_ONCE), mode="wrap").reshape(-1, _AT_ONCE):
            is_met[batch] = _is_crossed(table, rows[batch] - first, start[batch], end[batch], listening.sense.margin)
    return is_met


@jax.jit
def _is_crossed(table: Wall, rows: Array, start: Array, end: Array, margin: Array) -> Array:
    walls = jax.tree.map(lambda column: column[rows], table.sharing(None)).sharing(table.shared)
    segments = Segments(start, end, margin, margin, jnp.float32(jnp.inf), jnp.int32(-1), jnp.int32(-1))
    return walls.is_crossed(segments, rays_along(segments, walls.shape))
