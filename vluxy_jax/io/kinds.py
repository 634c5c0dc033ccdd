"""Tells what a file is by how it starts, so that one which is not wanted is refused by name."""

import re
from enum import Enum
from pathlib import Path

HEAD_BYTES = 4096
_UNPACK = "unpack it first"
_BOM = rb"(\xef\xbb\xbf)?"


class Kind(Enum):
    """The first that matches counts. Plain text is none of them."""

    ROBLOX = _BOM + rb"\s*(<\?xml[^>]*>\s*)?<roblox[\s!>]", "a Roblox place or model"
    WORLD = _BOM + rb'\s*\{\s*"format"\s*:\s*"vluxy-world"', "a saved world", "open it with vx.World.restore"
    SQLITE = rb"SQLite format 3\0", "an SQLite database"
    HDF5 = rb"\x89HDF\r\n", "an HDF5 file"
    NPY = rb"\x93NUMPY", "a NumPy array"
    SPREADSHEET = (
        rb"PK\x03\x04.*(xl/(workbook|worksheets|_rels)|opendocument\.spreadsheet)",
        "a spreadsheet",
        "export a table as CSV",
    )
    OFFICE = (
        rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|mimetype)",
        "a spreadsheet or another office document",
        "export a table as CSV",
    )
    NPZ = rb"PK\x03\x04.{26}[^\0]*?\.npy", "a zip archive of NumPy arrays", "write one array with numpy.save"
    ZIP = rb"PK(\x03\x04|\x05\x06)", "a compressed zip archive", _UNPACK
    GZIP = rb"\x1f\x8b", "a file compressed with gzip", _UNPACK
    BZIP2 = rb"BZh[1-9](1AY&SY|\x17rE8P)", "a file compressed with bzip2", _UNPACK
    XZ = rb"\xfd7zXZ\0|\x5d\0\0", "a file compressed with xz", _UNPACK
    ZSTD = rb"\x28\xb5\x2f\xfd", "a file compressed with zstd", _UNPACK
    LZ4 = rb"\x04\x22\x4d\x18", "a file compressed with LZ4", _UNPACK
    ARCHIVE = rb"7z\xbc\xaf|Rar!\x1a", "a compressed 7z or RAR archive", _UNPACK
    TAR = rb".{257}ustar(\0|  \0)", "a tar archive", _UNPACK
    COLUMNS = rb"PAR1\x15|ARROW1\0", "a Parquet or Arrow table", "export it as CSV"
    PICKLE = rb"\x80[\x02-\x05]", "a Python pickle"
    MATLAB = rb"MATLAB \d\.\d MAT-file", "a MATLAB file"
    PDF = rb"%PDF-", "a PDF document"
    PNG = rb"\x89PNG", "a picture in the PNG format"
    PGM = rb"P[25](\r?\n(#[^\n]*\n)*\d+\s+\d+\s+\d+| \d+ \d+ (255|65535))\s", "a picture in the PGM format"
    PICTURE = rb"\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}", "a picture"
    DWG = rb"AC10\d\d\0", "a CAD drawing in the DWG format"
    DXF = _BOM + rb"(AutoCAD Binary DXF|(\s*999\r?\n[^\n]*\n)*+\s*0\r?\nSECTION)", "a CAD drawing in the DXF format"
    GEOJSON = _BOM + rb'\s*\{.*"type"\s*:\s*"(Feature|FeatureCollection|Polygon|MultiPolygon)"', "a GeoJSON drawing"
    ROS_MAP = _BOM + rb"(?=(.*\n)?image:)(?=(.*\n)?resolution:)", "a ROS map"
    WIDE_TEXT = rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff", "UTF-16 or UTF-32 text", "save it as UTF-8"

    def __init__(self, start: bytes, title: str, remedy: str = "") -> None:
        self.start, self.title, self.remedy = re.compile(start, re.DOTALL), title, remedy

    def instead_of(self, wanted: str) -> str:
        """Why a file of this kind will not do."""
        wanted = "UTF-8" if self is Kind.WIDE_TEXT else wanted
        return f"this is {self.title}, not {wanted}{'; ' if self.remedy else ''}{self.remedy}"


def kind_of(head: bytes) -> Kind | None:
    return next((kind for kind in Kind if kind.start.match(head)), None)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)
