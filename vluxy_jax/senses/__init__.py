"""The two senses: pure functions over pytrees, for one world."""

from ..corners import Graph
from ..scene import Agents, Emitters, Noises, Outline, SafeAreas, Terrain, WallIndex, Walls
from ..scene.baked import Baked
from ..scene.wall_shapes import WallShapes
from ..shapes.convex import Convex
from ..shapes.terrain_grid import TerrainGrid
from .explain import Verdict
from .functions import attenuate, count_walls, strength
from .hearing import Hearing
from .results import Heard, HeardNoise, Memory, NoiseMemory
from .saving import make_saveable
from .sounds import Sounds

make_saveable(
    Agents,
    Baked,
    Convex,
    Emitters,
    Graph,
    Noises,
    Outline,
    SafeAreas,
    Terrain,
    TerrainGrid,
    WallIndex,
    Walls,
    WallShapes,
    Heard,
    HeardNoise,
    Hearing,
    Memory,
    NoiseMemory,
    Sounds,
)

__all__ = [
    "Heard",
    "HeardNoise",
    "Hearing",
    "Memory",
    "NoiseMemory",
    "Sounds",
    "Verdict",
    "attenuate",
    "count_walls",
    "strength",
]
