"""The four tables of a world. Their fields' names and defaults are those of the scene's `create` methods."""

import inspect
from collections.abc import Callable, Container
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .._checks import refuse_negative
from ..scene import Agents, Emitters, SafeAreas, Walls
from ..scene.boxes import refuse_distortion
from ..scene.rows import NOBODY
from ..scene.sources import mode_numbers
from .corner_options import refuse_owned_door
from .fields import (
    ATTRIBUTES,
    CHANNELS,
    REFERENCE,
    REQUIRED,
    SWITCH,
    TAGS,
    Field,
    Numbers,
    OptionalPosition,
    shape_field,
)
from .table import JointCheck, Table


class Tables(NamedTuple):
    agents: Table
    sounds: Table
    walls: Table
    safe_areas: Table

    @property
    def dimensions(self) -> int:
        return self.agents._rows["position"].shape[1]


def make_tables(dimensions: int) -> Tables:
    """Each new shape must be compiled, so the first capacities are roomy enough for small worlds to share one."""
    agent = _fields_of(Agents.create, dimensions, computed={"id"})
    sound = _fields_of(Emitters.create, dimensions, computed={"multiplier", "active"})
    sound["position"] = OptionalPosition(shape=(dimensions,))
    # A record is a tuple, in which a world's own fields come before `owner`.
    leading = {name: sound[name] for name in takewhile(lambda name: name != "owner", sound)}
    sound = {**leading, "playing": SWITCH, "tags": TAGS, "attributes": ATTRIBUTES, **sound}
    wall = _fields_of(Walls.create, dimensions, computed={"loss_db", "shape", "terrain"})
    wall |= {"door": replace(SWITCH, default=False), "loss_db": Numbers(0, check=refuse_negative)}
    wall["shape"] = shape_field(dimensions)
    return Tables(
        agents=Table("Agent", "agent", agent, capacity=32),
        sounds=Table("Sound", "sound", sound, capacity=64),
        walls=Table("Wall", "wall", wall, capacity=64, check=JointCheck(("door", "owner"), refuse_owned_door)),
        safe_areas=Table("SafeArea", "safe area", _fields_of(SafeAreas.create, dimensions), capacity=4),
    )


def _fields_of(create: Callable[..., object], dimensions: int, computed: Container[str] = ()) -> dict[str, Field]:
    """A field that is not named here is a reference, a switch or one float, as its default shows."""
    matrix = Numbers(shape=(3, 3), check=refuse_distortion, for_none=np.eye(3))
    named = {
        "position": Numbers(shape=(dimensions,)),
        "size": Numbers(shape=(dimensions,), check=refuse_negative),
        "rotation": matrix if dimensions == 3 else Numbers(for_none=0),
        "weight": Numbers(check=refuse_negative),
        "mode": Numbers(dtype=np.int32, prepare=mode_numbers),
        "channels": CHANNELS,
    }
    fields: dict[str, Field] = {}
    for name, parameter in inspect.signature(create).parameters.items():
        default = REQUIRED if parameter.default is parameter.empty else parameter.default
        if name not in computed:
            kind = named.get(name, SWITCH if isinstance(default, bool) else Numbers())
            fields[name] = REFERENCE if default == NOBODY else replace(kind, default=default)
    return fields
