"""The records that `read_roblox` returns, where the manual names them."""

from ..levels.level import Level, Part, Sound

__all__ = ["Level", "Part", "Sound"]
