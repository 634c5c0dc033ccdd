"""What a building holds, which of its rooms get enough of an alarm, and where its sounders should go."""

from ..levels.features import Door, Furniture, Room, Sounder, Wall
from .covering import Cover, cover, sense
from .finding import doorways, furniture_within
from .placing import Placed, place

__all__ = [
    "Cover",
    "Door",
    "Furniture",
    "Placed",
    "Room",
    "Sounder",
    "Wall",
    "cover",
    "doorways",
    "furniture_within",
    "place",
    "sense",
]
