"""Tuning by gradient: smooth senses, options fitted to labels, and sounds placed to be heard."""

from .fitting import Fit, fit
from .placing import Placement, place
from .problem import Problem
from .smoothing import Smooth, smooth

__all__ = ["Fit", "Placement", "Problem", "Smooth", "fit", "place", "smooth"]
