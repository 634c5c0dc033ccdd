"""What `world/levels.py` imports."""

from ..levels.arrays import safe_areas_of, walls_of
from ..levels.tagging import SAFE_TAG

__all__ = ["SAFE_TAG", "safe_areas_of", "walls_of"]
