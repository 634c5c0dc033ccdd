"""The four kinds of object in a world, and their fields."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..levels.tagging import TAG
from ..scene.boxes import refuse_distortion
from ..scene.rows import refuse_negative
from .fields import ATTRIBUTES, CHANNELS, MODE, REFERENCE, REQUIRED, SWITCH, TAGS, Field, Numbers, Place
from .table import Table


class Tables(NamedTuple):
    agents: Table
    sounds: Table
    walls: Table
    safe_areas: Table


def _or_else(default: Any, value: Any) -> Any:
    return default if value is None else value


def make_tables(dimensions: int) -> Tables:
    """Each new shape must be compiled, so the first capacities are roomy enough for small worlds to share one."""
    position = Numbers(REQUIRED, (dimensions,))
    unturned = np.eye(3) if dimensions == 3 else np.zeros(())
    box: dict[str, Field] = {
        "position": position,
        "size": Numbers(REQUIRED, (dimensions,), check=refuse_negative),
        "rotation": Numbers(
            None,
            unturned.shape,
            check=refuse_distortion if dimensions == 3 else None,
            prepare=partial(_or_else, unturned),
        ),
    }
    sound: dict[str, Field] = {
        "position": Place(REQUIRED, (dimensions,)),
        "volume": Numbers(0.5),
        "min_distance": Numbers(10),
        "max_distance": Numbers(10_000),
        "mode": MODE,
        "playing": SWITCH,
        "tags": replace(TAGS, default=(TAG,)),
        "attributes": ATTRIBUTES,
        "owner": REFERENCE,
        "part": REFERENCE,
        "channels": CHANNELS,
    }
    agent: dict[str, Field] = {"position": position, "active": SWITCH, "channels": CHANNELS, "focus": REFERENCE}
    wall: dict[str, Field] = {**box, "weight": Numbers(1, check=refuse_negative), "owner": REFERENCE, "active": SWITCH}
    return Tables(
        agents=Table("Agent", "agent", agent, capacity=32),
        sounds=Table("Sound", "sound", sound, capacity=64),
        walls=Table("Wall", "wall", wall, capacity=64),
        safe_areas=Table("SafeArea", "safe area", box | {"active": SWITCH}, capacity=4),
    )
