"""The Sounds sense in a world."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..scene import Agents
from ..senses import Sounds
from ..senses.scale import warn_of_wide_margin
from .handle import Handle, perceive


class SoundsHandle(Handle[Sounds]):
    """What `World.add_sense` returns for `Sounds`."""

    _TRANSIENT = ("HeardSound", "HeardSoundDistance")
    _MEMORY = ("HeardSoundAt", "HeardSoundPosition", "HeardSoundLoudness")
    _APPARENT = "HeardSoundApparent"

    def _tick(self, now: float, due: NDArray[np.bool_], agents: Agents) -> None:
        sounds, boards = self._packer.tables.sounds._rows, self._boards
        heard = None
        if sounds.row_of and not self._destroyed:
            choice = self._options.others["tag"], self._options.others["multiplier_attribute"]
            mask = self._filtered(due, choice)
            sense = self.sense
            scene = agents, self._packer.emitters(*choice), self._packer.walls(sense._has_wavelength)
            warn_of_wide_margin(sense, self._packer.agents(), *scene[1:])
            heard = perceive(sense, *scene, mask=mask)

        sound, distance = map(self._key, self._TRANSIENT)
        index = np.full(len(due), -1) if heard is None else np.asarray(heard.index)
        silent = np.flatnonzero(due & (index < 0))
        boards._clear(sound, silent)
        boards._set(distance, silent, np.inf)
        if heard is not None:
            hearers = np.flatnonzero(index >= 0)
            winners = index.take(hearers)
            boards._set(sound, hearers, sounds["id"].take(winners))
            boards._set(distance, hearers, np.asarray(heard.distance).take(hearers))
            loudness = np.asarray(heard.loudness).take(hearers)
            self._remember(now, heard, hearers, sounds["position"].take(winners, 0), loudness)
        self._forget(now, due)

    def _filtered(self, due: NDArray[np.bool_], choice: tuple[str, str]) -> NDArray[np.bool_] | None:
        allows, sounds = self._options.others["filter"], self._packer.tables.sounds._rows
        if allows is None:
            return self._open_mask(sounds.capacity)
        mask = np.zeros((len(due), sounds.capacity), bool)
        rows = self._packer.candidates(*choice)
        candidates = list(zip(sounds["id"][rows], sounds["owner"][rows], strict=True))
        for row in np.flatnonzero(due & self._agents["active"]):
            agent = self._agents["id"][row]
            mask[row, rows] = [owner != agent and bool(allows(sound, agent)) for sound, owner in candidates]
        return mask
