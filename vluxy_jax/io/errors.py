"""How readers refuse a file."""

import os

FARTHEST = 1e12  # of a coordinate. The square of a distance then fits in float32
IN_REACH = f"between -{FARTHEST:g} and {FARTHEST:g}"


class FileError(ValueError):
    """A file cannot be read. The message is "<path>: <cause>"."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = os.fspath(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"past the limit of {limit:,} {what}")
