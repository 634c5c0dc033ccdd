"""Introduces the pytrees to `flax.serialization` and `jax.export`, each of which keeps its own list of types."""

from __future__ import annotations

import importlib.util
import json
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import jax
import jax.export

from ..scene.wall_rows import Origin

_FLAX = "flax.serialization"
# Older checkpoints lack these, and keep those of the target.
_ADDED = {"apparent", "corners", "damping", "loss_db", "shape", "shared", "terrain", "wavelength"}


def make_saveable(*kinds: type) -> None:
    for kind in kinds:
        jax.export.register_pytree_node_serialization(
            kind,
            serialized_name=f"vluxy_jax.{kind.__name__}",
            serialize_auxdata=lambda static: json.dumps(static, default=lambda _origin: {}).encode(),
            deserialize_auxdata=_static_fields,
        )

    def tell(flax: ModuleType) -> None:
        for kind in kinds:
            if not flax.is_serializable(kind):
                flax.register_serialization_state(kind, _to_state_dict, _from_state_dict)

    # Flax is slow to import, so it is told when the program imports it, whether before this package or after.
    if _FLAX in sys.modules:
        tell(sys.modules[_FLAX])
    else:
        sys.meta_path.insert(0, _WhenImported(_FLAX, tell))


def _static_fields(data: bytes) -> Any:
    static = json.loads(data, object_hook=lambda _: Origin())
    return tuple(static) if isinstance(static, list) else static


def _fields(tree: Any) -> tuple[dict[str, Any], Any]:
    children, structure = jax.tree_util.tree_flatten_with_path(tree, is_leaf=lambda node: node is not tree)
    return {key.name: child for (key,), child in children}, structure


def _to_state_dict(tree: Any) -> dict[str, Any]:
    return {name: sys.modules[_FLAX].to_state_dict(child) for name, child in _fields(tree)[0].items()}


def _from_state_dict(like: Any, saved: dict[str, Any]) -> Any:
    fields, structure = _fields(like)
    if not isinstance(saved, dict) or not fields.keys() - _ADDED <= saved.keys() <= fields.keys():
        found = ", ".join(saved) if isinstance(saved, dict) else "none"
        raise ValueError(f"a {type(like).__name__} has the fields {', '.join(fields)}, but what was saved has {found}")
    for name in saved:
        if fields[name] is None and isinstance(saved[name], dict):
            raise ValueError(
                f"the {type(like).__name__} that was saved has the field {name}, but in the target it is None"
            )
    restore = sys.modules[_FLAX].from_state_dict
    children = (restore(child, saved[name], name) if name in saved else child for name, child in fields.items())
    return structure.unflatten(children)


class _WhenImported:
    """A finder that leaves the search to the others, and calls `then` once the module has run."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            run = spec.loader.exec_module

            def run_and_tell(module: ModuleType) -> None:
                run(module)
                if module.__name__ == name:  # one loader may serve many modules
                    self._then(module)

            spec.loader.exec_module = run_and_tell
        return spec
