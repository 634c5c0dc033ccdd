"""Pictures of who hears what, from above. Each function takes matplotlib axes, or makes them, and returns them."""

from .drawing import walls
from .maps import loudness, sweep, winners

__all__ = ["loudness", "sweep", "walls", "winners"]
