"""The page's axes, and where its camera starts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...levels.frame import Floats
from ..view import View

_FIELD = np.radians(40)
_ASPECT = 1.1  # of the scene, until a client tells its own
_FROM = np.array([0, np.sin(np.radians(58)), np.cos(np.radians(58))])  # steep enough to see into rooms


class Axes:
    """The page has y up, as Roblox has. A plan lies on the ground round its origin, with north away from the viewer."""

    def __init__(self, view: View) -> None:
        self.flip = np.array([1, 1, -1 if view.is_plan else 1])
        self._origin = np.insert(np.zeros(2) + view.frame.origin, 1, 0)

    def to_page(self, points: ArrayLike, height: float = 0) -> Floats:
        """`[..., 3]` points of the file, or `[..., 2]` points that are put at `height`."""
        points = np.asarray(points, float)
        return ((points if points.shape[-1] == 3 else np.insert(points, 1, height, -1)) - self._origin) * self.flip

    def to_file(self, points: ArrayLike) -> Floats:
        """As x, height and the second axis."""
        return np.asarray(points) * self.flip + self._origin


def size_of(view: View) -> float:
    return float(np.diff(view.floor.extent)[::2].max())


def look_at_map(camera: Any, view: View) -> None:
    """`camera` is a client's, or that with which clients start."""
    floor = view.floor
    (x0, x1, z0, z1), size = floor.extent, size_of(view)
    middle = Axes(view).to_page([(x0 + x1) / 2, (z0 + z1) / 2], floor.ground)
    aspect = getattr(camera, "aspect", _ASPECT)
    distance = 0.58 * max((x1 - x0) / aspect, z1 - z0) / np.tan(_FIELD / 2)
    camera.fov, camera.near, camera.far = _FIELD, size / 100, max(size * 60, 100)
    camera.position = middle + distance * _FROM
    camera.look_at = middle
