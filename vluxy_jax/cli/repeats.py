"""Warns when a flag that takes one value is given again."""

import argparse
from typing import Any

from .terminal import warn


class StoreOnce(argparse.Action):
    """Stores a value as argparse does, so the last one counts."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given:
            warn(f"{flag} takes one value and is given more than once; only the last counts")
        given.add(self.dest)
        setattr(namespace, self.dest, values)
