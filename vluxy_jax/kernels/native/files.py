"""Finds the kernels' sources and what was built from them, and opens a library without crashing on a damaged one."""

from __future__ import annotations

import ctypes
import hashlib
import struct
from collections.abc import Iterable
from importlib import metadata, resources
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
SOURCES = Path("kernels", "native")
REINSTALL = "run `pip install .` in the clone"


class BuildError(Exception):
    """A build cannot be had. The message says why."""


def digest_of_sources(package: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted((package / SOURCES).glob("*/*")):
        if path.suffix in (".h", ".cc", ".cu", ".cuh", ".txt"):
            digest.update(b"\0".join([path.relative_to(package).as_posix().encode(), path.read_bytes(), b""]))
    return digest.hexdigest()


def _installed_package() -> Path | None:
    """Where pip put the package. An editable install has only the libraries there."""
    try:
        return Path(str(metadata.distribution("vluxy-jax").locate_file("vluxy_jax")))
    except metadata.PackageNotFoundError:
        return None


def built(name: str) -> Path | None:
    """A file that CMake installed."""
    beside = resources.files("vluxy_jax") / "kernels" / name
    if beside.is_file():
        return Path(str(beside))
    # Python started in a clone imports the clone. The installed libraries serve it if they have the same sources.
    installed = _installed_package()
    if installed is None or not (installed / "kernels" / name).is_file():
        return None
    return installed / "kernels" / name if digest_of_sources(installed) == digest_of_sources(PACKAGE) else None


def why_the_clone_is_unbuilt() -> str | None:
    """None unless the package was imported from a clone that no install serves."""
    if not (PACKAGE.parent / "CMakeLists.txt").is_file():
        return None
    unbuilt = f"vluxy_jax was imported from {PACKAGE}, which holds no built kernel"
    installed = _installed_package()
    if installed is None:
        return f"{unbuilt} and is not installed in this Python. To build it, {REINSTALL}"
    if (installed / "__init__.py").is_file() and digest_of_sources(installed) != digest_of_sources(PACKAGE):
        return (
            f"{unbuilt}, and the one in {installed} was built from other sources. "
            f"Start Python in another folder, or {REINSTALL}"
        )
    return None


def _is_cut_short(data: bytes) -> bool:
    """Whether a 64-bit ELF file ends early. Linux's loader would map the missing part, and die of SIGBUS there."""
    if not data.startswith(b"\x7fELF\x02\x01"):
        return False
    try:
        segments_at, sections_at, segment_size, segments, section_size, sections = struct.unpack_from(
            "<32x2Q6x4H", data
        )
        extents = [struct.unpack_from("<8xQ16xQ", data, segments_at + i * segment_size) for i in range(segments)]
    except (struct.error, OverflowError):
        return True
    if sections and not any(data[sections_at : sections_at + sections * section_size]):
        return True  # A crash can leave a file its length, with zeros for its end.
    return any(start + size > len(data) for start, size in [*extents, (sections_at, sections * section_size)])


def open_library(path: Path, symbols: Iterable[str]) -> ctypes.CDLL:
    """Raises BuildError unless the library loads and has all the symbols."""
    try:
        if _is_cut_short(path.read_bytes()):
            raise OSError("the file is cut short")
        library = ctypes.CDLL(str(path))
        for symbol in symbols:
            getattr(library, symbol)
    except (OSError, AttributeError) as error:
        raise BuildError(f"{path} cannot be loaded: {str(error).removeprefix(f'{path}: ')}") from error
    return library
