"""Pictures as files, with no window and no pyplot."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..io.errors import FileError
from ..io.output import atomic_write
from . import maps
from .labels import label
from .panels import Grid

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


def picture_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix[1:].lower() or "png"
    if suffix not in _FORMATS:
        raise FileError(path, f"a picture's name must end in one of .{', .'.join(_FORMATS)}")
    return suffix


def save(figure: Figure, path: str | os.PathLike[str], dpi: int = 150) -> None:
    # By way of memory, since the encoders miss a short write or turn it into an error of another kind.
    picture = io.BytesIO()
    figure.savefig(picture, format=picture_format(path), dpi=dpi, bbox_inches="tight", pad_inches=0.15)
    with atomic_write(path) as draft:
        draft.write_bytes(picture.getvalue())


def row_of_panels(grids: Sequence[Grid]) -> tuple[Figure, list[Axes]]:
    """A figure of the right shape, with axes for each grid."""
    rows, columns = grids[0].winner.shape
    side = 8 if len(grids) == 1 else 4.8
    width, height = (max(side * cells / max(rows, columns), 2.5) for cells in (columns, rows))
    titles = 1.5 if any(grid.panel.sense._has_wavelength for grid in grids) else 1.2
    figure = Figure((width * len(grids) + 2, height + titles), layout="compressed")
    return figure, list(figure.subplots(1, len(grids), squeeze=False)[0])


def map_figure(name: str, grids: Sequence[Grid], by_winner: bool, sweep: maps.Sweep | None) -> Figure:
    """A titled map, or a row of them."""
    figure, axes = row_of_panels(grids)
    maps.draw(grids, axes, by_winner, sweep)
    if sweep is None:
        axes[0].set_title(f"{label(name)}\n{axes[0].get_title()}", size=10)
    else:
        figure.suptitle(f"{label(name)}: {maps.describe(grids[0].panel, without=sweep[0])}", size=11)
    return figure
