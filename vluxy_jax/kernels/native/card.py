"""What NVIDIA's driver and cards here can run. A card is named by its compute capability: 90 is an H100."""

from __future__ import annotations

import ctypes
import json
import re
from pathlib import Path
from typing import Any

import jax

from .files import BuildError

Version = tuple[int, int]


def driver() -> Version | None:
    """The newest CUDA that the driver knows, or None if there is no driver."""
    version = ctypes.c_int()
    try:
        failed = ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return None if failed else (version.value // 1000, version.value % 1000 // 10)


def devices() -> list[Any]:
    """The first of each kind of card that JAX uses in this process."""
    try:
        return list({device.device_kind: device for device in reversed(jax.local_devices(backend="cuda"))}.values())
    except RuntimeError:
        return []


def capabilities() -> tuple[int, ...]:
    """Of the cards that JAX uses in this process, each kind once."""
    return tuple(sorted({int(device.compute_capability.replace(".", "")) for device in devices()}))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def check_driver(made_by: Path, nvcc: Version) -> None:
    """A driver runs the machine code of any nvcc of its own major version, or an older one."""
    known = driver()
    if known and known[0] < nvcc[0]:
        raise BuildError(f"{made_by} is of CUDA {dotted(nvcc)}, and the driver knows only {dotted(known)}")


def check_prebuilt(library: Path) -> None:
    """Raises BuildError if CMake's record of a library shows that the driver or a card would refuse it."""
    try:
        record = json.loads(library.with_suffix(".json").read_bytes())
        major, minor = map(int, record["nvcc"].split(".")[:2])
        targets = [(int(number), kind) for number, kind in re.findall(r"(\d+)-?(\w*)", record["architectures"])]
    except (OSError, ValueError, KeyError):
        return  # The driver will judge it.
    check_driver(library, (major, minor))
    known = driver()
    takes_ptx = known is None or known >= (major, minor)
    for card in capabilities() if targets else ():
        has_code = any(kind != "virtual" and card // 10 * 10 <= target <= card for target, kind in targets)
        has_ptx = any(kind != "real" and target <= card for target, kind in targets)
        if not has_code and not (has_ptx and takes_ptx):
            raise BuildError(f"{library} has no code that this driver can run on an sm_{card} card")
