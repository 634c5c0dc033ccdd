"""Compiles the CUDA kernel on first use, for the cards that are here, into the user's cache."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import jaxlib
import platformdirs

from . import card, files
from .files import BuildError

_OLDEST = (12, 0)
_OLDEST_CARD = 70  # Volta, the first to read a kernel's parameters in place
_WITH_NO_CARD = (90,)  # Such a process only compiles programs, so any kernel will do.
_TOOLKIT = Path("/usr/local/cuda")
_compiling = threading.Lock()


class Compiler(NamedTuple):
    path: Path
    version: card.Version
    banner: str
    targets: tuple[int, ...]


def _run(*command: str | Path) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    except OSError as error:
        raise BuildError(f"{command[0]} cannot be run: {error.strerror}") from error
    if done.returncode:
        lines = done.stdout.strip().splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if re.search(r"\b(error|fatal)\b", line)), lines[-1])
        raise BuildError(f"{command[0]} failed: {' '.join(cause.split()).rstrip('.')}")
    return done.stdout


def find() -> list[Path]:
    """Every nvcc in sight. The one that pip installed with JAX is first."""
    toolkits = [toolkit for folder in sys.path for toolkit in sorted(Path(folder).glob("nvidia/cu*"), reverse=True)]
    toolkits += [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    places = [*(toolkit / "bin" for toolkit in toolkits), None, _TOOLKIT / "bin"]  # None is PATH.
    found = (Path(path) for place in places if (path := shutil.which("nvcc", path=place)))
    # Run through a link, nvcc looks for its toolkit beside the link. A link to ccache must stay one.
    return list(dict.fromkeys(path.resolve() if path.resolve().stem == "nvcc" else path for path in found))


def identify(path: Path) -> Compiler:
    banner = _run(path, "--version")
    release = re.search(r"release (\d+)\.(\d+)", banner)
    if not release or (version := (int(release[1]), int(release[2]))) < _OLDEST:
        raise BuildError(f"{path} is older than CUDA {card.dotted(_OLDEST)}")
    return Compiler(path, version, banner, tuple(map(int, re.findall(r"sm_(\d+)", _run(path, "--list-gpu-code")))))


def _flags(compiler: Compiler) -> list[str]:
    """Raises BuildError if nothing that this compiler makes can run here."""
    card.check_driver(compiler.path, compiler.version)
    flags = (files.PACKAGE / files.SOURCES / "cuda" / "nvcc_flags.txt").read_text("utf-8").split()
    flags += ["-shared", "-DNDEBUG", "--cudart=static", "-Xcompiler=-fPIC,-fvisibility=hidden"]
    for capability in card.capabilities() or _WITH_NO_CARD:
        target = max((target for target in compiler.targets if target <= capability), default=None)
        if target is None:
            raise BuildError(f"{compiler.path} no longer compiles for an sm_{capability} card")
        # The PTX serves a card that is newer than the compiler.
        flags.append(f"-gencode=arch=compute_{target},code=[sm_{target},compute_{target}]")
    return list(dict.fromkeys(flags))


def _cached(compiler: Compiler, flags: list[str]) -> Path:
    key = [files.digest_of_sources(files.PACKAGE), compiler.banner, jaxlib.__version__, platform.machine(), *flags]
    name = hashlib.sha256("\0".join(key).encode()).hexdigest()[:20]
    return platformdirs.user_cache_path("vluxy_jax") / f"vluxy_cuda-{name}.so"


def _compile(compiler: Compiler, flags: list[str], cached: Path, symbols: Sequence[str]) -> ctypes.CDLL:
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=cached.parent, ignore_cleanup_errors=True)
        keeping = f"It is kept in {cached.parent}"
    except OSError:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        keeping = f"It cannot be kept in {cached.parent}; set XDG_CACHE_HOME to a folder that you can write"
    logging.getLogger(__name__).warning("vluxy_jax is compiling its CUDA kernel with %s. %s.", compiler.path, keeping)
    sources = files.PACKAGE / files.SOURCES
    includes = [f"-I{sources}", "-isystem", jax.ffi.include_dir()]
    with scratch as folder:
        draft = Path(folder, cached.name)
        _run(compiler.path, *flags, *includes, sources / "cuda" / "handlers.cu", "-o", draft)
        library = files.open_library(draft, symbols)
        # Another process sees the whole library or none. This one has it loaded either way.
        with contextlib.suppress(OSError):
            draft.replace(cached)
    return library


def kernel(symbols: Sequence[str]) -> ctypes.CDLL:
    """The kernel from the cache, or else from the first nvcc that can make it."""
    if min(card.capabilities(), default=_OLDEST_CARD) < _OLDEST_CARD:
        raise BuildError(f"it needs a Volta card or later, and one here is sm_{min(card.capabilities())}")
    plans, problems = [], []
    for path in find():
        try:
            compiler = identify(path)
            flags = _flags(compiler)
            plans.append((compiler, flags, _cached(compiler, flags)))
        except BuildError as error:
            problems.append(str(error))
    with _compiling:
        for *_, cached in plans:
            with contextlib.suppress(BuildError):
                return files.open_library(cached, symbols)
        for plan in plans:
            try:
                return _compile(*plan, symbols)
            except (BuildError, OSError) as error:
                problems.append(str(error))
    raise BuildError("; ".join(problems) or "no nvcc was found")


def remedy() -> str:
    known = card.driver()
    if any(capability < _OLDEST_CARD for capability in card.capabilities()):
        return "Pass backend='xla', or hide the older card with CUDA_VISIBLE_DEVICES"
    if (known and known[0] < 13) or any(capability < 75 for capability in card.capabilities()):
        return "Put the nvcc of a CUDA 12 toolkit on PATH, with a g++ that it supports: pip has no whole nvcc 12"
    return 'Install g++, and run `pip install ".[cuda]"` in the clone, which brings nvcc'
