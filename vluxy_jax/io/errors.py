"""How readers refuse a file."""

import os
from typing import TypeAlias

AnyPath: TypeAlias = str | os.PathLike[str]


class FileError(ValueError):
    """A file cannot be read. The message is "<path>: <cause>"."""

    def __init__(self, path: AnyPath, cause: str) -> None:
        super().__init__(path, cause)
        self.path = os.fspath(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
