"""The two senses: pure functions over pytrees, for one world."""

from .explain import Verdict
from .functions import attenuate, count_walls, strength
from .hearing import Hearing
from .results import Heard, HeardNoise, Memory, NoiseMemory
from .sounds import Sounds

__all__ = [
    "Heard",
    "HeardNoise",
    "Hearing",
    "Memory",
    "NoiseMemory",
    "Sounds",
    "Verdict",
    "attenuate",
    "count_walls",
    "strength",
]
