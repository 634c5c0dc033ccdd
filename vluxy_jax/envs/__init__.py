"""Hearing for reinforcement learning: observations for your own environment, and one to train on."""

from .hunt import Hunt, HuntState, to_jaxmarl, to_pettingzoo
from .observations import observe, observe_memory

__all__ = ["Hunt", "HuntState", "observe", "observe_memory", "to_jaxmarl", "to_pettingzoo"]
