"""The back end in pure JAX, for any device."""

from .search import search
from .trace import count

__all__ = ["count", "search"]
