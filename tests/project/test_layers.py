"""Imports point one way, as docs/architecture.md says."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import vluxy_jax
from tests.support.folders import ROOT

PACKAGE = Path(vluxy_jax.__file__).parent
LAYERS = [
    *["_checks", "scene", "kernels", "senses", "metres", "levels", "io", "world"],
    *["tuning", "envs", "crowd", "plot", "demo", "cli"],
]


def imported_by(path, package):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_no_layer_imports_a_later_one():
    backwards = set()
    for path in PACKAGE.rglob("*.py"):
        inside = path.relative_to(PACKAGE)
        layer = inside.parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            later = LAYERS[LAYERS.index(layer) + 1 :]
            names = [name.split(".") for name in imported_by(path, ".".join(["vluxy_jax", *inside.parts[:-1]]))]
            backwards |= {(inside.as_posix(), name[1]) for name in names if name[0] == "vluxy_jax" and name[1] in later}
    assert backwards == set()


def test_the_reference_uses_the_standard_library_alone():
    paths = (ROOT / "reference").glob("*.py")
    libraries = {name.partition(".")[0] for path in paths for name in imported_by(path, "reference")}
    assert libraries - sys.stdlib_module_names == {"reference"}


def test_importing_the_package_loads_no_heavy_library():
    program = (
        "import sys, vluxy_jax; "
        "print(*{'flax', 'h5py', 'matplotlib', 'optax', 'shapely', 'pedpy', 'pettingzoo'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
