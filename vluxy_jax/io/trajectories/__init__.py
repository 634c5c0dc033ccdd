"""Where people were, frame by frame."""

from .files import read_trajectories
from .rows import Trajectories

__all__ = ["Trajectories", "read_trajectories"]
