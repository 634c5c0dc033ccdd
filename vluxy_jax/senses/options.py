"""What each option may be."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import is_readable, numbers, regular
from .._geometry import clamp
from ..kernels.laws import LOUDEST

OUTLINE_MARGIN = 0.001


class Rule(NamedTuple):
    """An option's name in messages, and its bounds. No option is negative."""

    title: str
    must_be: str = "zero or more"
    highest: float = np.inf
    whole: bool = False


RULES = {
    "threshold": Rule("Threshold"),
    "range": Rule("Range"),
    "min_strength": Rule("MinStrength"),
    "memory": Rule("Memory"),
    "occlusion": Rule("Occlusion", "from 0 to 1", highest=1),
    "occlusion_walls": Rule("OcclusionWalls", "a whole number, zero or more", whole=True),
    "margin": Rule("margin"),
    "outline_margin": Rule("outline_margin"),
    "wavelength": Rule("wavelength"),
    "damping": Rule("damping", "from 0 to 1", highest=1),
    "hear_own": Rule("hear_own", "true or false", highest=1, whole=True),
}


def check_option(sense: str, name: str, value: Any) -> None:
    """Checks an option's shape, and its values if they can be read now."""
    rule = RULES[name]
    problem = f"{sense}: {rule.title} must be {rule.must_be}"
    array = regular(f"{sense}: {rule.title}", value)
    if is_readable(value):
        known = np.asarray(array)
        is_number = jnp.issubdtype(known.dtype, jnp.floating) or known.dtype.kind in "iu"
        if not is_number and not (known.dtype == bool and name == "hear_own"):
            raise ValueError(f"{problem}, not {value!r:.60}")
        wide = known.astype(np.float64)
        good = (wide >= 0) & (wide <= rule.highest) & ((wide == np.floor(wide)) | (not rule.whole))
        if not good.all():
            raise ValueError(f"{problem}, not {wide[~good].flat[0]:g}")
    if array.ndim > 1:
        raise ValueError(
            f"{sense}: {rule.title} must be a scalar or have a row per agent, not shape {list(array.shape)}; "
            "use jax.vmap for options per world"
        )


def checked(sense: str, name: str, value: Any) -> Array:
    """An option as float32, a scalar or a row per agent."""
    check_option(sense, name, value)
    # An option that is known stays known inside `jit`, where it would otherwise become a tracer.
    with jax.ensure_compile_time_eval():
        return numbers(f"{sense}: {RULES[name].title}", value, jnp.float32)


def per_agent(name: str, value: Array, agents: int) -> Array:
    """`value` as a column that has one row, or one per agent."""
    if value.shape not in ((), (1,), (agents,)):
        raise ValueError(f"{name} must be a scalar or have shape [{agents}], a row per agent, not {list(value.shape)}")
    return value.reshape(-1)


def in_range(name: str, value: Array) -> Array:
    """Clamps an option that may never have been checked. Range comes out finite."""
    rule = RULES[name]
    value = clamp(value.astype(jnp.float32), 0, LOUDEST if name == "range" else rule.highest)
    return jnp.floor(value) if rule.whole else value
