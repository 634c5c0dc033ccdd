"""Reads a grid from a picture."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from ...levels.grids import CELLS, Grid, check_cell_count

WHITE = 255


class Pixels(NamedTuple):
    """`[rows, columns]` from 0 to 255, with the picture's bottom row first."""

    grey: NDArray[np.uint8]
    opacity: NDArray[np.uint8] | None


def read_picture(path: Path, cell_size: float) -> Grid:
    """What is darker than middle grey, as seen on white paper, is solid."""
    grey, opacity = read_pixels(path)
    solid = grey < 128 if opacity is None else (WHITE - grey).astype(np.uint16) * opacity >= 128 * WHITE
    if solid.all():
        raise ValueError("every pixel is dark, and so solid; the floor must be light")
    rows, columns = solid.shape
    size = f"took {columns:,} by {rows:,} pixels, each {cell_size:g} m wide (--cell-size)"
    notes = [f"{size}; the {solid.mean():.1%} that are darker than middle grey are solid"]
    notes += ["what is transparent was taken to lie on white"] * (opacity is not None)
    doubts = ["no pixel is darker than middle grey, so the picture has no walls"] * (not solid.any())
    return Grid(solid, cell_size, notes=tuple(notes), warnings=tuple(doubts))


def read_pixels(path: Path, *, mean_of_colours: bool = False) -> Pixels:
    """A colour's grey is its brightness to the eye, unless `mean_of_colours`."""
    image = _decode(path)
    opacity = None
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits, and does not scale them
        wide = np.asarray(image)
        grey = (wide >> 8).astype(np.uint8)
        if "transparency" in image.info:
            opacity = (wide != image.info["transparency"]) * np.uint8(WHITE)
    elif image.mode == "F":
        raise ValueError("this picture holds fractions; save it as PNG or PGM")
    else:
        if image.has_transparency_data:
            image = image.convert("RGBA")
            opacity = np.asarray(image.getchannel("A"))
        is_mean = mean_of_colours and image.mode not in ("1", "L")
        grey = np.asarray(image.convert("RGB").convert("L", (1 / 3,) * 3 + (0,)) if is_mean else image.convert("L"))
    return Pixels(grey[::-1], None if opacity is None or opacity.min() == WHITE else opacity[::-1])


def _decode(path: Path) -> Image.Image:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of a size that is refused here
        try:
            image = Image.open(file, formats=["PNG", "PPM"])
            if (count := image.width * image.height) <= CELLS:
                ImageOps.exif_transpose(image, in_place=True)
                image.load()
        except UnidentifiedImageError as error:
            raise ValueError("not a picture in the PNG or PGM format") from error
        except Image.DecompressionBombError:
            count = CELLS + 1
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise errors of every type
            raise ValueError(f"this picture is damaged or cut short: {error!s:.200}") from error
    check_cell_count(count)
    return image
