"""What there is to hear and who hears it, as fixed-size pytrees with a row per object."""

from .agents import Agents
from .hulls import Hulls
from .index import WallIndex
from .outline import Outline
from .safe_areas import SafeAreas
from .sources import MODES, Emitters, Noises
from .terrain import Terrain
from .wall_rows import AnyWalls, WallRows
from .walls import Walls

__all__ = [
    "MODES",
    "Agents",
    "AnyWalls",
    "Emitters",
    "Hulls",
    "Noises",
    "Outline",
    "SafeAreas",
    "Terrain",
    "WallIndex",
    "WallRows",
    "Walls",
]
