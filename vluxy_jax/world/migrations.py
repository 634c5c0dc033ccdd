"""Brings a saved world of any released version up to the current one, so that one reader serves them all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Saved = dict[str, Any]

# The first step takes version 1 to version 2, and so on. A change of the format adds one here.
STEPS: tuple[Callable[[Saved], Saved], ...] = ()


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
