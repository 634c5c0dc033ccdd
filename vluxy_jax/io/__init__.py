"""Reads levels and floor plans."""

from .errors import FileError
from .scene import Scene, load_level

__all__ = ["FileError", "Scene", "load_level"]
