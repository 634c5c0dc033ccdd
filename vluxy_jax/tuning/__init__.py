"""Tuning by gradient: smooth senses, options fitted to labels or through time, and sounds placed to be heard."""

from .fitting import Fit, fit
from .placing import Placement, place
from .problem import Problem
from .smoothing import Smooth, smooth
from .spread_fitting import SpreadFit, fit_spread
from .spreading import Spread

__all__ = ["Fit", "Placement", "Problem", "Smooth", "Spread", "SpreadFit", "fit", "fit_spread", "place", "smooth"]
