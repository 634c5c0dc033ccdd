"""Hearing for reinforcement learning: observations for your own environment, and one to train on."""

from .hunt import Hunt
from .observations import observe, observe_memory
from .parallel import to_jaxmarl, to_pettingzoo
from .state import HuntState

__all__ = ["Hunt", "HuntState", "observe", "observe_memory", "to_jaxmarl", "to_pettingzoo"]
