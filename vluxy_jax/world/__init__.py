"""The senses by name: objects under the user's own ids, signals and blackboards."""

from .luau import from_luau, to_luau

__all__ = ["from_luau", "to_luau"]
