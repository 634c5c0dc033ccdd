"""Reads Roblox places and models, binary or XML."""

from .files import read_roblox
from .xml import NotRobloxError

__all__ = ["NotRobloxError", "read_roblox"]
