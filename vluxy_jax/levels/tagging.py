"""What tags and attributes mean to the senses, and why a saved sound may be silent."""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np

from .._checks import amount
from .level import Sound

TAG = "VLUXYAI_SOUND"
MULTIPLIER_ATTRIBUTE = "VLUXYAI_SOUND/Multiplier"
SAFE_TAG = "AI_SAFE"
SAFE_SWITCH = "AI_SAFE/Enabled"


class Silence(StrEnum):
    """Why a sound would not be heard even if it were tagged and playing."""

    NOT_PICKED = "not picked"
    NOT_IN_WORKSPACE = "not in Workspace"
    NO_POSITION = "2D, as it is not directly under a part or an attachment"
    NOT_A_NUMBER = "its position or roll-off is not a number"
    NO_VOLUME = "its volume is 0"
    NO_MULTIPLIER = "its multiplier is 0"

    __repr__ = str.__repr__  # It prints as the plain string that it stands for.


class Unplayed(str):
    """That a sound is not tagged or not playing. The text names the tag, so it cannot be a member of an enum."""


def multiplier_of(attributes: Mapping[str, object], name: str) -> float:
    """An attribute may be of any type. One that is missing, negative or not a number means 1."""
    number = amount(attributes.get(name))
    return 1.0 if number is None else number


def why_silent(sound: Sound, tag: str | None, attribute: str) -> Silence | Unplayed | None:
    """The first reason that nobody can hear a sound. With no `tag`, it counts as tagged and playing."""
    if not sound.in_workspace:
        return Silence.NOT_IN_WORKSPACE
    if sound.position is None:
        return Silence.NO_POSITION
    if not np.isfinite(sound.position).all() or np.isnan([sound.min_distance, sound.max_distance]).any():
        return Silence.NOT_A_NUMBER
    if not sound.volume > 0:
        return Silence.NO_VOLUME
    if multiplier_of(sound.attributes, attribute) == 0:
        return Silence.NO_MULTIPLIER
    faults = [f"not tagged {tag}"] * (tag not in sound.tags) + ["not playing"] * (not sound.playing)
    return Unplayed(" and ".join(faults)) if tag and faults else None
