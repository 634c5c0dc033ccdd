"""Carries noises from game code to the senses that listen."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

import jax
import numpy as np

from .._checks import Values, amount
from ..scene.rows import ALL_CHANNELS
from .fields import CHANNELS

Handler = Callable[[tuple[float, ...], float, str | None, Any], object]


class Noise(NamedTuple):
    position: tuple[float, ...]
    loudness: float
    kind: str | None
    source: Any
    channels: int


class Receiver(Protocol):
    def _receive(self, noise: Noise) -> None: ...


_FLOAT32_MAX = float(np.finfo(np.float32).max)


def is_finite_in_float32(place: Iterable[float]) -> bool:
    """Whether every coordinate is finite, in float32 too."""
    return all(abs(coordinate) <= _FLOAT32_MAX for coordinate in place)


def _place(position: Any) -> tuple[float, ...] | None:
    try:
        values = np.asarray(position)
    except ValueError:
        return None
    return tuple(map(float, values.tolist())) if values.shape in ((2,), (3,)) and values.dtype.kind in "iuf" else None


class Connection:
    """What `Signal.connect` returns."""

    def __init__(self, signal: Signal, handler: Handler) -> None:
        self._signal, self._handler = signal, handler

    @property
    def connected(self) -> bool:
        return self in self._signal._connections

    def disconnect(self) -> None:
        """Stops the calls. Doing so twice is harmless."""
        self._signal.disconnect(self)


class Signal:
    """Fire noises on it. Any number of Hearing senses, in any number of worlds, may share one."""

    def __init__(self) -> None:
        self._senses: WeakSet[Receiver] = WeakSet()  # so that a lasting signal keeps no discarded world alive
        self._connections: list[Connection] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no senses, and is joined by those that are copied with it."""
        return _blank_signal, (type(self),), {name: value for name, value in vars(self).items() if name != "_senses"}

    def fire(
        self,
        position: Values | None,
        loudness: float | None = 1,
        kind: str | None = None,
        source: Any = None,
        *,
        channels: int = ALL_CHANNELS,
    ) -> None:
        """Makes a noise. One with no position, or a loudness that is negative or no number, is dropped with a warning.

        Args:
            position: Three numbers, or two in a world of two dimensions.
            loudness: The noise carries `range * loudness`. None means 1.
            kind: A string of your own, for `HeardKind`. Anything else is left off.
            source: Whoever made it, for `HeardSource`: an agent's id, or any object.
            channels: A 32-bit mask. Agents hear the noise if theirs shares a bit with it.
        """
        place, gain = _place(position), amount(1 if loudness is None else loudness)
        if place is None or not is_finite_in_float32(place):
            problem = f"its position must be 3 or 2 {'numbers' if place is None else 'finite numbers'}"
            warnings.warn(f"noise dropped: {problem}, not {position!r:.60}", stacklevel=2)
            return
        if gain is None:
            warnings.warn(f"noise dropped: its loudness must be zero or more, not {loudness!r:.60}", stacklevel=2)
            return
        mask = ALL_CHANNELS if channels is ALL_CHANNELS else int(CHANNELS.read("fire: channels", channels, None))
        if isinstance(source, np.ndarray | jax.Array) and source.ndim == 0:
            source = source.item()  # an array cannot be hashed, so it would match no agent's id
        noise = Noise(place, gain, kind if isinstance(kind, str) else None, source, mask)
        # The senses go first, so that a handler that raises costs no agent the noise.
        for sense in self._senses:
            sense._receive(noise)
        for connection in tuple(self._connections):
            if connection.connected:
                connection._handler(noise.position, noise.loudness, noise.kind, noise.source)

    def connect(self, handler: Handler) -> Connection:
        """Calls `handler(position, loudness, kind, source)` for each noise from now on."""
        if not callable(handler):
            raise TypeError(f"connect: handler must be a function, not {handler!r:.60}")
        self._connections.append(Connection(self, handler))
        return self._connections[-1]

    def disconnect(self, handler: Handler | Connection) -> None:
        """Ends a connection, or every connection of a handler. A sense is disconnected by its `destroy`."""
        self._connections = [each for each in self._connections if handler not in (each, each._handler)]


def _blank_signal(kind: type[Signal]) -> Signal:
    signal = object.__new__(kind)
    Signal.__init__(signal)
    return signal
