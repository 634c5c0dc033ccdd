"""VluxyAI's Sounds and Hearing senses in plain Python: the specification that every back end is tested against.

It is brute force, in float64, on the standard library alone, and shares no code with `vluxy_jax`.
Read it in this order: `laws`, `terrain`, `geometry`, `convex`, `shaped`, `options`, `solids`, `plan`, `ways`, `senses`
and `world`.
"""

from .geometry import Box, Edge, Point, Wall, count_walls, on_ground, rectangle
from .laws import MODES, attenuate, bend, strength
from .options import HearingOptions, SoundsOptions
from .plan import Plan
from .senses import Agent, Emitter, Heard, Noise, hear_noises, hear_sounds
from .shaped import Shaped
from .terrain import Terrain
from .ways import Way, way_round
from .world import HearingSense, Signal, Sound, SoundsSense, World

__all__ = [
    "MODES",
    "Agent",
    "Box",
    "Edge",
    "Emitter",
    "Heard",
    "HearingOptions",
    "HearingSense",
    "Noise",
    "Plan",
    "Point",
    "Shaped",
    "Signal",
    "Sound",
    "SoundsOptions",
    "SoundsSense",
    "Terrain",
    "Wall",
    "Way",
    "World",
    "attenuate",
    "bend",
    "count_walls",
    "hear_noises",
    "hear_sounds",
    "on_ground",
    "rectangle",
    "strength",
    "way_round",
]
