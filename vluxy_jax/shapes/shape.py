"""What a shape must say."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from jax import Array

HAIR = 1e-5  # studs by which a blurred ray that only touches a wall is moved to the side that `enters` chooses


class Rays(NamedTuple):
    origin: list[Array]  # the listener
    end: list[Array]  # the source
    length: Array
    counted: Array  # the length less the margin


class Shape(ABC):
    """A wall is a few numbers, its `fields`. Each is an array, which broadcasts with those of the rays."""

    noun: str  # what one such wall is called
    is_flat = False  # whether it has no top or bottom
    skin = 0.0  # by how much `on_plan` grows it
    margin: Literal["margin", "outline_margin"] = "margin"  # the option that applies to it
    shared: Any = None  # a pytree of the arrays that the walls of one table share

    def using(self, shared: Any) -> Self:
        """This shape, for the walls of a table that share these arrays."""
        if shared is None:
            return self
        shape = copy.copy(self)
        shape.shared = shared
        return shape

    def skins(self, walls: np.ndarray) -> np.ndarray:
        """By how much `on_plan` grows each of `[W, fields]` walls."""
        return np.full(len(walls), float(self.skin))

    def operands(self) -> list[Array]:
        """What is `shared`, as the native kernels take it: none or two flat arrays of four-byte words, not empty."""
        return []

    @abstractmethod
    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """The lowest and the highest x, y and z of each wall."""

    @abstractmethod
    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        """A point in the wall's own frame. It serves every ray that starts or ends there."""

    @abstractmethod
    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        """Whether localized rays enter a wall. It must not divide, so that one which only touches is judged exactly."""

    def enters(self, rays: Rays, fields: Sequence[Array]) -> Array:
        origin, end = self.localize(rays.origin, fields), self.localize(rays.end, fields)
        return self.is_entered(rays._replace(origin=origin, end=end), fields)

    @abstractmethod
    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        """`enters` as a share from 0 to 1, which changes smoothly over the length `blur`."""

    @abstractmethod
    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        """Whether each of `[N, 3]` positions is in the solid that the `real` ones of `[W]` walls make."""

    @abstractmethod
    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """How far along a segment it enters each of `[W, fields]` walls that it is known to cross."""

    @abstractmethod
    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The `[N, points, 2]` polygons where a level plane cuts `[W, fields]` walls, and which walls they are from.

        The second is a mask, or rows that may repeat. Polygons are convex, and their points may repeat.
        With no height, each wall is cut through its middle.
        """

    @abstractmethod
    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `[N, 2, 2]` edges, with the solid on their left, that sound goes round at a height.

        With them come the wall that each is from, and a number under W that those of one solid share.
        """
