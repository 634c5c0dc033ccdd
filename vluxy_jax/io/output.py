"""Writes files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FileError
from .opening import AnyPath


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[Path]:
    """Yields a temporary path of the same name, which replaces `path` if the block ends without an error.

    Missing folders are made. A device or a pipe, such as /dev/stdout, is yielded itself.
    """
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise FileError(path, "this is a folder; name a file to write")
    try:
        if target.exists() and not target.is_file():
            yield target
            return
        real = Path(os.path.realpath(target))  # write through a link, and keep the link
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".vluxy-", dir=real.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
