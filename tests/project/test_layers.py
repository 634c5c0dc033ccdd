"""Imports point one way, as docs/architecture.md says."""

import ast
import graphlib
import importlib.util
import itertools
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import vluxy_jax
from tests.support.folders import ROOT

PACKAGE = Path(vluxy_jax.__file__).parent
LAYERS = [
    *["_checks", "_geometry", "_targets", "_rounding"],
    *["shapes", "corners", "scene", "kernels", "senses", "metres", "levels", "io", "world"],
    *["tuning", "envs", "crowd", "building", "plot", "viewer", "demo", "cli"],
]


def imported_by(path, package, re_exports=True):
    """Full names, wherever in the file they are imported. An `__init__` re-exports its own that it does not use."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            is_own = path.name == "__init__.py" and f"{module}.".startswith(f"{package}.")
            for alias in node.names:
                if re_exports or not is_own or (alias.asname or alias.name) in used:
                    yield f"{module}.{alias.name}"


def cycles(root):
    """Each ring of folders that import each other, as the imports that close it.

    An import counts in the deepest folder that holds both its ends. There, each sub-folder stands for all that it
    holds, and the loose files are one more folder. In `root` each loose file is a layer, and stands alone.
    """

    def folder_of(parts):
        folders = itertools.accumulate(parts, lambda folder, part: folder / part, initial=root.parent)
        folder = [folder for folder in folders if folder.is_dir()][-1]
        return folder / parts[1] if folder == root and (root / f"{parts[1]}.py").exists() else folder

    imports = defaultdict(dict)
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root.parent).with_suffix("").parts
        for name in imported_by(path, ".".join(parts[:-1]), re_exports=False):
            if name.startswith(f"{root.name}."):
                ends = folder_of(parts).parts, folder_of(name.split(".")).parts
                shared = sum(ends[0][:depth] == ends[1][:depth] for depth in range(1, min(map(len, ends)) + 1))
                here, there = ((shared, *end[: shared + 1]) for end in ends)
                if here != there:
                    imports[here].setdefault(there, f"{'/'.join(parts[1:])}.py imports {name}")
    while True:
        try:
            return graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            yield sorted(imports[here].pop(there) for there, here in itertools.pairwise(error.args[1]))


def test_no_folders_import_each_other():
    assert list(cycles(PACKAGE)) == []


@pytest.mark.parametrize(
    ("files", "rings"),
    [
        ({"a/x": "from ..b import y", "b/y": "def f(): import top.a.x"}, 1),
        ({"a/b/x": "from ..c import y", "a/c/y": "from ..d import z", "a/d/z": "from ..b.x import f"}, 1),
        ({"a/x": "from .b.c import y", "a/b/c/y": "", "a/b/z": "from ..w import f", "a/w": ""}, 1),
        ({"a/__init__": "from .b import f; f()", "a/b/y": "from ..x import g", "a/x": ""}, 1),
        ({"a/__init__": "from .b import f", "a/b/y": "from ..x import g", "a/x": ""}, 0),
        ({"a/__init__": "from ..b import y", "b/y": "from ..a import f"}, 1),
        ({"low": "", "a/x": "from .. import low", "high": "from .a import x"}, 0),
        ({"low": "from .a import x", "a/x": "from .. import low"}, 1),
    ],
)
def test_a_cycle_is_found_at_any_depth(tmp_path, files, rings):
    for name, text in files.items():
        path = tmp_path / "top" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert len(list(cycles(tmp_path / "top"))) == rings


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
        "print(*{'flax', 'h5py', 'matplotlib', 'optax', 'shapely', 'pedpy', 'pettingzoo', 'viser'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
