"""The Hearing sense in a world, and the noises that wait for each agent."""

from __future__ import annotations

import warnings
from collections import Counter, deque
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scene import Agents
from ..senses import Hearing
from ..senses.scale import warn_of_wide_margin
from .blackboards import Blackboards
from .fields import object_array
from .handle import Handle, perceive
from .luau import LuauTable
from .packing import Packer
from .row_store import Where, grown_capacity
from .signal import Noise, Signal

UNREGISTERED = -1


class HearingHandle(Handle[Hearing]):
    """What `World.add_sense` returns for `Hearing`.

    Every agent's buffer is a tail of the same run of noises. So the newest noises are kept once, and each agent has
    the serial number of the first that it has not judged.
    """

    _MEMORY = ("HeardAt", "HeardPosition", "HeardLoudness", "HeardStrength", "HeardKind", "HeardSource")
    _APPARENT = "HeardApparent"

    def __init__(
        self, sense: Hearing, packer: Packer, boards: Blackboards, table: LuauTable, options: dict[str, Any]
    ) -> None:
        self._signal = Signal()
        self._noises: deque[Noise] = deque()
        self._oldest = 0  # the serial number of `_noises[0]`
        self._capacity = 64
        super().__init__(sense, packer, boards, table, options)
        self._next, self._lost = (self, "next"), (self, "lost")
        self._agents.add_column(self._next, UNREGISTERED, np.int64)
        self._agents.add_column(self._lost, 0, np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy listens to the copy of its signal."""
        vars(self).update(state)
        self._listen(self._signal)

    @property
    def signal(self) -> Signal:
        """The signal that this sense listens to. `configure(signal=...)` changes it."""
        return self._signal

    @property
    def lost(self) -> Counter[Any]:
        """How many noises a full buffer has cost each agent so far."""
        counts = self._agents[self._lost] + self._overflow(slice(None), self._oldest)
        rows = np.flatnonzero(counts)
        return Counter(dict(zip(self._agents["id"][rows], counts[rows].tolist(), strict=True)))

    def destroy(self, agent: Hashable = None) -> None:
        super().destroy(agent)
        if agent is None:
            self._listen(self._signal)
            self._restart(slice(None), UNREGISTERED, self._oldest)
        elif agent in self._agents.row_of:
            self._restart(self._agents.find([agent])[0], UNREGISTERED, self._oldest)

    def _apply(self, changes: dict[str, Any]) -> None:
        super()._apply(changes)
        self._listen(changes.get("signal") or self._signal)
        self._trim()

    def _listen(self, signal: Signal) -> None:
        self._signal._senses.discard(self)
        self._signal = signal
        if not self._destroyed:
            signal._senses.add(self)

    def _receive(self, noise: Noise) -> None:
        dimensions = self._agents["position"].shape[1]
        if len(noise.position) != dimensions:
            warnings.warn(f"noise dropped: positions in this world are {dimensions} numbers", stacklevel=3)
            return
        self._noises.append(noise)
        self._trim()

    def _trim(self, needed_from: int = 0) -> None:
        while self._noises and (len(self._noises) > self._options.others["noise_buffer"] or self._oldest < needed_from):
            self._noises.popleft()
            self._oldest += 1

    def _overflow(self, where: Where, oldest: int) -> NDArray[np.int64]:
        first = self._agents[self._next][where]
        return np.where(first == UNREGISTERED, 0, np.maximum(oldest - first, 0))

    def _restart(self, where: Where, serial: int, oldest: int) -> None:
        """Empties some agents' buffers, and lets go of the noises that nobody is waiting for."""
        self._agents[self._lost][where] += self._overflow(where, oldest)
        serials = self._agents[self._next]
        serials[where] = serial
        self._trim(int(serials.min(initial=self._oldest + len(self._noises), where=serials != UNREGISTERED)))

    def _tick(self, now: float, due: NDArray[np.bool_], agents: Agents) -> None:
        noises, oldest, serials = list(self._noises), self._oldest, self._agents[self._next]
        waiting = due & (serials != UNREGISTERED)
        first = np.where(waiting, np.maximum(serials - oldest, 0), len(noises)).astype(np.int32)
        if (first < len(noises)).any():
            self._judge(agents, noises, first, now)
        if not self._destroyed:
            # By the buffer as it was, since Accept may have fired noises. Those wait for the next tick.
            # An agent that Accept has destroyed stays so.
            dropped = waiting & (serials == UNREGISTERED)
            self._restart(np.flatnonzero(due & ~dropped), oldest + len(noises), oldest)
        self._forget(now, due)

    def _judge(self, agents: Agents, noises: list[Noise], first: NDArray[np.int32], now: float) -> None:
        packer = self._packer
        self._capacity = grown_capacity(self._capacity, len(noises))
        mask = self._accepted(noises, first)
        sense, packed = self.sense, packer.noises(noises, self._capacity)
        walls = packer.walls(sense._has_wavelength)
        warn_of_wide_margin(sense, packer.agents(), packed, walls)
        heard = perceive(
            sense,
            agents,
            packed,
            walls,
            mask=mask,
            safe_areas=packer.safe_areas(),
            serials=(first, np.int32(len(noises))),
        )
        index = np.asarray(heard.index)
        hearers = np.flatnonzero(index >= 0)
        winners = index.take(hearers)
        position, _, kind, source, _ = zip(*noises, strict=True)
        measures = (np.asarray(values).take(hearers) for values in (heard.loudness, heard.strength))
        names = (object_array(values).take(winners) for values in (kind, source))
        self._remember(now, heard, hearers, np.array(position).take(winners, 0), *measures, *names)
        for key, values in (("HeardKind", kind), ("HeardSource", source)):
            absent = np.array([value is None for value in values]).take(winners)
            self._boards._clear(self._key(key), hearers[absent])

    def _accepted(self, noises: list[Noise], first: NDArray[np.int32]) -> NDArray[np.bool_] | None:
        accepts = self._options.others["accept"]
        if accepts is None:
            return self._open_mask(self._capacity)
        mask = np.zeros((len(first), self._capacity), bool)
        for row in np.flatnonzero((first < len(noises)) & self._agents["active"]):
            agent, start = self._agents["id"][row], first[row]
            mask[row, start : len(noises)] = [bool(accepts(noise.source, agent)) for noise in noises[start:]]
        return mask
