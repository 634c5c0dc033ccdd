"""Reads levels and floor plans."""

from ..levels.scene import Scene
from .errors import FileError
from .level import load_level

__all__ = ["FileError", "Scene", "load_level"]
