"""How readers refuse a file."""

import os

from ..levels.limits import FARTHEST, IN_REACH, check_limit

__all__ = ["FARTHEST", "IN_REACH", "FileError", "check_limit"]


class FileError(ValueError):
    """A file cannot be read. The message is "<path>: <cause>"."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = os.fspath(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
