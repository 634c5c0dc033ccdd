"""Pictures of who hears what, from above. Each function takes matplotlib axes, or makes them, and returns them."""

from .crowd import first_heard
from .drawing import walls
from .maps import loudness, sweep, winners
from .rooms import cover

__all__ = ["cover", "first_heard", "loudness", "sweep", "walls", "winners"]
