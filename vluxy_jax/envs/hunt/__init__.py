"""Hunt, a game of hide and seek by ear."""

from .adapters import to_jaxmarl, to_pettingzoo
from .game import Hunt
from .state import HuntState

__all__ = ["Hunt", "HuntState", "to_jaxmarl", "to_pettingzoo"]
