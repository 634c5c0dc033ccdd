"""A sense as a pytree of options, and what each kind of sense must supply to `perception`."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypedDict, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, is_readable, is_traced
from ..kernels.backends import check_backend
from ..kernels.columns import Hits, Listeners, Sources
from ..kernels.laws import Law
from ..scene import Agents, Emitters, Noises, SafeAreas
from .options import OUTLINE_MARGIN, RULES, checked, in_range, per_agent
from .results import Heard, Memory

SenseType = TypeVar("SenseType", bound="type[Sense]")

_NO_WAVELENGTH: Any = np.zeros((), np.float32)
_NO_WAVELENGTH.flags.writeable = False


class Traits(NamedTuple):
    """The constants in which the senses differ."""

    law: Law
    sources: type[Emitters] | type[Noises]
    memory: type[Memory]
    margin: float  # the default
    filters: tuple[str, ...]


class SharedOptions(TypedDict, total=False):
    memory: Values
    occlusion: Values
    occlusion_walls: Values
    margin: Values
    outline_margin: Values
    wavelength: Values
    damping: Values
    backend: str


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Sense:
    """A pytree whose leaves are its numeric options, all float32.

    A wavelength that is known to be 0 is no leaf. The structure thus says whether sound goes round corners.
    """

    _traits: ClassVar[Traits]

    memory: Array
    occlusion: Array
    occlusion_walls: Array
    margin: Array
    outline_margin: Array
    damping: Array
    backend: str
    _wavelength: Array | None

    @property
    def wavelength(self) -> Array:
        return _NO_WAVELENGTH if self._wavelength is None else self._wavelength

    @property
    def _has_wavelength(self) -> bool:
        return self._wavelength is not None

    @classmethod
    def _numeric_options(cls) -> list[str]:
        names = {field.name for field in dataclasses.fields(cls)}
        return [name for name in RULES if name in names or name == "wavelength"]

    @classmethod
    def _unchecked(cls, options: dict[str, Any]) -> Self:
        sense = object.__new__(cls)
        sense.__dict__.update(options)
        return sense

    def _start(self, margin: Values | None, outline_margin: Values | None, /, **options: Any) -> None:
        if outline_margin is None:
            outline_margin = OUTLINE_MARGIN if margin is None else margin
        self._set(
            options | {"margin": self._traits.margin if margin is None else margin, "outline_margin": outline_margin}
        )

    def _set(self, options: Mapping[str, Any]) -> None:
        sense, names = type(self).__name__, [*self._numeric_options(), "backend"]
        for name in options.keys() - names:
            raise ValueError(f"{sense}: unknown option {name!r}; the options are {', '.join(names)}")
        if "margin" in options and "outline_margin" not in options:
            options = {**options, "outline_margin": options["margin"]}  # Last, so that a refusal names `margin`.
        for name, value in options.items():
            option = check_backend(value) if name == "backend" else checked(sense, name, value)
            if name == "wavelength":
                self.__dict__["_wavelength"] = None if is_readable(value) and not np.any(np.asarray(option)) else option
            else:
                self.__dict__[name] = option

    def configure(self, **options: Any) -> Self:
        """Returns a sense with the named options changed. Nothing compiles anew while their shapes stay the same.

        A `wavelength` that changes to or from 0 does compile anew.
        """
        sense = self._unchecked(self.__dict__)
        sense._set(options)
        return sense

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            is_scalar = isinstance(value, Array | np.ndarray) and not is_traced(value) and value.ndim == 0
            return f"{value.item():g}" if is_scalar else repr(value)

        options = ", ".join(f"{name}={show(getattr(self, name))}" for name in [*self._numeric_options(), "backend"])
        return f"{type(self).__name__}({options})"

    def _option(self, name: str, agents: Agents) -> Array:
        title = f"{type(self).__name__}: {RULES[name].title}"
        return in_range(name, per_agent(title, jnp.asarray(getattr(self, name)), agents.count))

    def _hear_with(self, listeners: Listeners, agents: Agents) -> Listeners:
        """`listeners`, with the options that only this sense has."""
        raise NotImplementedError

    @staticmethod
    def _sources(sources: Any, safe_areas: SafeAreas | None) -> Sources:
        """Sources as the kernels take them."""
        raise NotImplementedError

    @staticmethod
    def _volume_and_multiplier(sources: Any) -> tuple[Array, Array]:
        """The two factors of a source's gain, for an explanation."""
        raise NotImplementedError

    @staticmethod
    def _heard(hits: Hits, listeners: Listeners, apparent: Array) -> Heard:
        return Heard(*hits, apparent=apparent)

    @staticmethod
    def _more_to_remember(heard: Any, sources: Any) -> dict[str, Array]:
        """The fields that this sense's memory adds to those of `Memory`."""
        return {}


def register(cls: SenseType) -> SenseType:
    """Makes a sense a pytree. Rebuilding one checks nothing, since its leaves may be gradients."""
    keys = [jax.tree_util.GetAttrKey(name) for name in cls._numeric_options()]
    names = ["_wavelength" if key.name == "wavelength" else key.name for key in keys]
    leaves = operator.attrgetter(*names)
    jax.tree_util.register_pytree_with_keys(
        cls,
        lambda sense: (list(zip(keys, leaves(sense), strict=True)), sense.backend),
        lambda backend, values: cls._unchecked({**dict(zip(names, values, strict=True)), "backend": backend}),
        lambda sense: (leaves(sense), sense.backend),
    )
    return cls


def expect_sense(sense: object) -> None:
    if not isinstance(sense, Sense):
        raise TypeError(f"sense must be vx.Sounds or vx.Hearing, not {type(sense).__name__}")
