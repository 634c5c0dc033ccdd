"""Tables to download."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..io.tables import write_table


def table_bytes(columns: Mapping[str, Iterable[Any]]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "table.csv"), columns)
        return path.read_bytes()
