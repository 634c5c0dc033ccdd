"""The laws by which sources are heard. Each has a twin in native/search/laws.h."""

from .formulas import INVERSE, LOUDEST, length, muffle, roll_off, roll_off_span, strength
from .law import Law
from .noise_law import NoiseLaw
from .sound_law import SoundLaw

SOUNDS, NOISES = SoundLaw(), NoiseLaw()
LAWS: tuple[Law, ...] = (SOUNDS, NOISES)  # in the order of `with_law` in the C++

__all__ = [
    "INVERSE",
    "LAWS",
    "LOUDEST",
    "NOISES",
    "SOUNDS",
    "Law",
    "length",
    "muffle",
    "roll_off",
    "roll_off_span",
    "strength",
]
