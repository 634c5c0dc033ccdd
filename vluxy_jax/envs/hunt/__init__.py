"""Hunt, a game of hide and seek by ear."""

from .game import Hunt
from .parallel import to_jaxmarl, to_pettingzoo
from .state import HuntState

__all__ = ["Hunt", "HuntState", "to_jaxmarl", "to_pettingzoo"]
