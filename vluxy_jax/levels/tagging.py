"""What a sound's tags and attributes mean to the Sounds sense."""

from collections.abc import Mapping
from typing import Any

from .._checks import amount

TAG = "VLUXYAI_SOUND"
MULTIPLIER_ATTRIBUTE = "VLUXYAI_SOUND/Multiplier"


def multiplier_of(attributes: Mapping[str, Any], name: str) -> float:
    """An attribute may be of any type. One that is missing, negative or not a number means 1."""
    number = amount(attributes.get(name))
    return 1.0 if number is None else number
