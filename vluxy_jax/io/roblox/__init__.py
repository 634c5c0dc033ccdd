"""Reads Roblox places and models, binary or XML."""

from vluxy_jax.io.roblox.files import read_roblox

__all__ = ["read_roblox"]
