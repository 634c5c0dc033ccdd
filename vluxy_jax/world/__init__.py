"""The senses by name: objects under the user's own ids, signals and blackboards."""

from .luau import from_luau, to_luau
from .signal import Signal
from .world import World

__all__ = ["Signal", "World", "from_luau", "to_luau"]
