"""What all the scene's tables have in common."""

from __future__ import annotations

import dataclasses
from typing import Any, Self

from jax import Array

from .._checks import Values

ALL_CHANNELS = 0xFFFFFFFF
NOBODY = -1
_DERIVED = ("index", "corners")  # fields that `create` does not take


class Rows:
    """A table of objects whose dataclass fields are the arguments of its `create`."""

    active: Array

    @property
    def count(self) -> int:
        """The number of rows, active or not."""
        return self.active.shape[-1]

    def update(self, **changes: Values | None) -> Self:
        """Returns a copy with the named fields replaced. They are checked and broadcast as by `create`."""
        return self.create(**self._merged(changes))  # type: ignore[attr-defined]

    def _merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self) if field.name not in _DERIVED]  # type: ignore[arg-type]
        for name in changes.keys() - names:
            raise TypeError(f"{type(self).__name__}.update: unknown field {name!r}; the fields are {', '.join(names)}")
        return {name: getattr(self, name) for name in names} | changes
