"""Brings a saved world of any released version up to the current one, so that one reader serves them all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Saved = dict[str, Any]


def _add_corners_and_losses(data: Saved) -> Saved:
    """What is damaged is left as it is, for the reader to name."""

    def with_columns(table: Any, column: str) -> Any:
        is_whole = isinstance(table, dict) and isinstance(table.get(column), list)
        count = len(table[column]) if is_whole else 0
        return table | {"door": [False] * count, "loss_db": [0.0] * count} if is_whole else table

    def with_options(sense: Any) -> Any:
        is_whole = isinstance(sense, dict) and isinstance(sense.get("options"), dict)
        return sense | {"options": {"wavelength": 0.0, "damping": 1.0} | sense["options"]} if is_whole else sense

    data = data | {"corner_height": None, "storey": [6.0, 10.0]}
    for name, column in (("walls", "id"), ("outline", "start")):
        if name in data:
            data[name] = with_columns(data[name], column)
    if isinstance(data.get("senses"), list):
        data["senses"] = [with_options(sense) for sense in data["senses"]]
    return data


def _add_shapes_and_terrain(data: Saved) -> Saved:
    walls = data.get("walls")
    if isinstance(walls, dict) and isinstance(walls.get("id"), list):
        data = data | {"walls": walls | {"shape": ["box"] * len(walls["id"])}}
    return data | {"hulls": [], "terrain": None}


# The first step takes version 1 to version 2, and so on. A change of the format adds one here.
STEPS: tuple[Callable[[Saved], Saved], ...] = (_add_corners_and_losses, _add_shapes_and_terrain)


def current_version() -> int:
    return len(STEPS) + 1


def migrate(data: Saved) -> Saved:
    found, current = data.get("version"), current_version()
    if isinstance(found, bool) or not isinstance(found, int | float) or found < 1 or found % 1 != 0:
        raise ValueError(
            f"damaged: version must be the number {current}, or that of an earlier version, not {found!r:.20}"
        )
    if found > current:
        raise ValueError(f"saved in version {found} of the format; this release reads {current}, so upgrade vluxy_jax")
    for step in STEPS[int(found) - 1 :]:
        data = step(data)
    return data | {"version": current}
