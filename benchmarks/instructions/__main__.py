from __future__ import annotations

import argparse
import ctypes
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import jax
import numpy as np

from vluxy_jax.kernels import backends, native

from ..cases import CASES, Ticker
from ..speed import show
from . import __doc__ as description
from .ptx import Program, Warp

SOURCES = Path(native.__file__).parent
WATCH = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
MOST_ON_METRO = 3_000


def build(folder: Path) -> tuple[str, ctypes.CDLL]:
    """The PTX, and the watched library, which takes the place of `cuda_on_host`."""
    includes = [f"-I{SOURCES}", "-isystem", jax.ffi.include_dir(), "-DNDEBUG"]
    flags = (SOURCES / "cuda" / "nvcc_flags.txt").read_text("utf-8").split()
    ptx, library = folder / "kernels.ptx", folder / "watched.so"
    subprocess.run(
        ["nvcc", *flags, *includes, "-arch=sm_90", "-ptx", SOURCES / "cuda/handlers.cu", "-o", ptx], check=True
    )
    flags = ["-std=c++17", "-O2", "-ffp-contract=off", "-w", "-shared", "-fPIC"]
    subprocess.run(["g++", *flags, *includes, Path(__file__).with_name("watched.cc"), "-o", library], check=True)
    return ptx.read_text("utf-8"), ctypes.CDLL(str(library))


def main() -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("scenes", nargs="*", default=["metro", "town", "arenas"], metavar="SCENE")
    scenes = parser.parse_args().scenes
    with tempfile.TemporaryDirectory() as folder:
        ptx, library = build(Path(folder))
    for handler in ("keys", "tree", "search"):
        capsule = jax.ffi.pycapsule(getattr(library, f"vluxy_{handler}"))
        jax.ffi.register_ffi_target(f"vluxy_{handler}_watched", capsule)
    launches: list[tuple[str, int, float]] = []

    @WATCH
    def watch(name: bytes, kernel: int, warps: int, stride: int) -> None:
        launches.append((name.decode(), warps, np.nan))  # It stays so if the interpreter raises.
        program = Program(ptx, name.decode().removeprefix("N5vluxy"))
        with np.errstate(all="ignore"):
            mean = np.mean([Warp(kernel, number).count(program) for number in range(0, warps, stride)])
        launches[-1] = name.decode(), warps, mean

    ctypes.c_void_p.in_dll(library, "vluxy_watch").value = ctypes.cast(watch, ctypes.c_void_p).value
    for scene in scenes:
        case = CASES[scene]()
        launches.clear()
        with mock.patch.object(backends, "build_for", return_value="watched"):
            Ticker(case, "auto", warm=False)()
        agents = case.scene.agents.size // 3
        for name, warps, mean in launches:
            print(f"{scene:10}{name:44}{warps:8,} warps {warps * mean / agents:10.1f} instructions an agent")
        if scene == "metro":
            total = sum(warps * mean for _, warps, mean in launches) / agents
            show("metro: warp instructions an agent", total, MOST_ON_METRO)


if __name__ == "__main__":
    main()
