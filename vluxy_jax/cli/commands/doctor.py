"""Show the versions, the devices and the back ends, and why any is missing.

With an NVIDIA card, it compiles the CUDA kernel if need be, and checks it against known answers.
"""

import argparse
import logging
import platform
import re
import warnings
from collections import Counter
from importlib import metadata
from logging.handlers import BufferingHandler

import jax
import jaxlib
import numpy as np

from ... import _targets as targets
from ...io.text import printable
from ...kernels import backends, native
from ...kernels.native import card, files, nvcc

Rows = list[tuple[str, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(backend=None)  # The report says what `auto` lacks, so no warning need repeat it.


def run(args: argparse.Namespace) -> None:
    print(report())


def report() -> str:
    """The versions, the devices, each back end, and why any is missing. With a card, it checks the CUDA kernel."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # The report gives the same causes.
        devices, complaints = _start_jax()
        sections = {
            "Versions": _versions(),
            "Devices": [*_devices(devices), *(("problem", complaint) for complaint in complaints)],
            "Back ends": _back_ends(devices, complaints),
        }
    width = max(len(name) for rows in sections.values() for name, _ in rows)
    return "\n\n".join(
        "\n".join([title, *(printable(f"  {name:{width}}  {text}") for name, text in rows)])
        for title, rows in sections.items()
    )


def in_use(backend: str, device: jax.Device) -> str:
    """What a value of `backend` runs as on a device, such as `native:avx2, on cpu`."""
    target = targets.CUDA if _is_nvidia(device) else targets.CPU if device.platform == "cpu" else targets.OTHER
    build = backends.build_for(backend, target)
    return f"{f'native:{build}' if build else 'xla'}, on {device.device_kind}"


def _is_nvidia(device: jax.Device) -> bool:
    return device.platform == "gpu" and "cuda" in device.client.platform_version.lower()


def _start_jax() -> tuple[list[jax.Device], list[str]]:
    """The default devices, and what went wrong. JAX raises some faults of a plugin, and only logs others."""
    log = BufferingHandler(capacity=1000)
    log.setLevel(logging.WARNING)
    logging.getLogger("jax").addHandler(log)
    try:
        devices, complaints = jax.local_devices(), []
    except Exception as error:  # Asked for CUDA alone with no card in sight, JAX fails a bare assertion.
        devices, complaints = [], [str(error) or f"JAX found no device for JAX_PLATFORMS={_platforms()}; unset it"]
    finally:
        logging.getLogger("jax").removeHandler(log)
    for record in log.buffer:
        complaints.append(record.getMessage() + (f": {record.exc_info[1]}" if record.exc_info else ""))
    return devices, [" ".join(complaint.split()) for complaint in complaints]


def _platforms() -> str:
    return jax.config.jax_platforms or ""  # type: ignore[attr-defined]


def _installed(pattern: str) -> dict[str, str]:
    """The version of each package whose name matches."""
    names = (((package.name or "").replace("_", "-"), package) for package in metadata.distributions())
    return {name: package.version for name, package in names if re.fullmatch(pattern, name)}


def _plugins() -> dict[str, str]:
    return _installed(r"jax-cuda\d+-plugin")


def _compiler_rows() -> Rows:
    rows = []
    for path in nvcc.find():
        try:
            rows.append(("nvcc", f"{card.dotted(nvcc.identify(path).version)}, at {path}"))
        except files.BuildError as error:
            rows.append(("nvcc", str(error)))
    return rows or [("nvcc", "none")]


def _versions() -> Rows:
    driver = card.driver()
    return [
        ("vluxy_jax", f"{_installed('vluxy-jax').get('vluxy-jax', 'not installed')}, imported from {files.PACKAGE}"),
        ("Python", f"{platform.python_version()}, on {platform.platform()}"),
        ("jax", jax.__version__),
        ("jaxlib", jaxlib.__version__),
        ("numpy", np.__version__),
        ("CUDA plugin", ", ".join(map(" ".join, _plugins().items())) or "none"),
        ("NVIDIA driver", f"for CUDA {card.dotted(driver)} and older" if driver else "none"),
        *_compiler_rows(),
    ]


def _devices(devices: list[jax.Device]) -> Rows:
    def kind(device: jax.Device) -> str:
        return device.device_kind + (f", compute capability {device.compute_capability}" if _is_nvidia(device) else "")

    counts = Counter((device.platform, kind(device)) for device in devices)
    return [(name, f"{count} x {text}") for (name, text), count in counts.items()]


def _why_no_card(complaints: list[str]) -> str:
    driver = card.driver()
    if driver is None:
        return "this machine has no NVIDIA driver. With a card, install driver 525 or later"
    if _platforms() and not {"cuda", "gpu"} & set(_platforms().split(",")):
        return f"JAX_PLATFORMS={_platforms()} hides the cards; unset it"
    if driver[0] < 12:
        return "the NVIDIA driver is too old for JAX. Install driver 525 or later"
    install = f'run `pip install ".[{"cuda" if driver[0] >= 13 else "cuda12"}]"` in the clone'
    if not _plugins():
        return f"JAX has no CUDA plugin; {install}"
    if complaints:
        return f"JAX's CUDA plugin did not start: see Devices. Uninstall it, then {install}"
    return "JAX's CUDA plugin found no card. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"


def _back_ends(devices: list[jax.Device], complaints: list[str]) -> Rows:
    problems: dict[str, str | None] = {
        build: None if build in native.instruction_sets() else native.why_missing(build) for build in native.CPU_BUILDS
    }
    problems[native.CUDA] = backends.cuda_problem() if any(map(_is_nvidia, devices)) else _why_no_card(complaints)
    return [
        ("auto", f"uses {in_use('auto', devices[0])}" if devices else "cannot run, since JAX did not start"),
        *((f"native:{build}", f"missing: {problem}" if problem else "ready") for build, problem in problems.items()),
        ("xla", "ready" if devices else "missing: JAX did not start"),
    ]
