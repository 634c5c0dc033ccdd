"""Tuning by gradient: smooth senses, options fitted to labels, and sounds placed to be heard."""

from ..senses.smooth import Smooth, smooth
from .fitting import Fit, fit
from .placing import Placement, place
from .problem import Problem

__all__ = ["Fit", "Placement", "Problem", "Smooth", "fit", "place", "smooth"]
