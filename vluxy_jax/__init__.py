"""Hearing for a million agents: VluxyAI's Sounds and Hearing senses as batched JAX kernels."""

import importlib
import sys
from types import ModuleType

from . import io
from .kernels.backends import available_backends
from .scene import Agents, Emitters, Hulls, Noises, Outline, SafeAreas, Terrain, Walls
from .senses import Heard, HeardNoise, Hearing, Memory, NoiseMemory, Sounds, Verdict, attenuate, count_walls, strength
from .senses.corners import with_corners
from .senses.sharded import sharded
from .world import Signal, World, from_luau, to_luau
from .world import traces as _traces

__version__ = "0.1.0"

# The manual names this path, but `io` lies below `world` and cannot import it.
io.traces = sys.modules[f"{__name__}.io.traces"] = _traces  # type: ignore[attr-defined]

__all__ = [
    "Agents",
    "Emitters",
    "Heard",
    "HeardNoise",
    "Hearing",
    "Hulls",
    "Memory",
    "NoiseMemory",
    "Noises",
    "Outline",
    "SafeAreas",
    "Signal",
    "Sounds",
    "Terrain",
    "Verdict",
    "Walls",
    "World",
    "attenuate",
    "available_backends",
    "count_walls",
    "from_luau",
    "sharded",
    "strength",
    "to_luau",
    "with_corners",
]


def __getattr__(name: str) -> ModuleType:
    """Most of these modules bring heavy libraries with them, so each is imported on first use."""
    if name in ("building", "crowd", "envs", "metres", "plot", "tuning"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
