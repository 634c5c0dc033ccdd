"""Reads Roblox places and models, binary or XML."""

from .files import read_roblox

__all__ = ["read_roblox"]
