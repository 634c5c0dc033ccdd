"""Which instances count as being in Workspace, and what each is called."""

from collections import Counter
from collections.abc import Iterable

from ...levels.level import Ranks, unique_ids
from ...levels.paths import Named, pick, rank_of
from . import schema
from .tree import Instance, walk


class Members:
    """The paths of all instances, the ids of parts and sounds, and those that are in Workspace or are included."""

    def __init__(self, roots: list[Instance], include: str | Iterable[str]) -> None:
        self.paths = _paths(roots)
        is_model = not any(root.class_name in schema.SERVICES for root in roots)
        self.counted = _with_descendants(root for root in roots if is_model or root.class_name == "Workspace")
        self.ids: dict[Instance, str] = {}
        for classes in (schema.PARTS, {"Sound"}):
            # Workspace is numbered first, and all the rest after it, so that no id depends on what is included.
            kin = [instance for instance in self.paths if instance.class_name in classes]
            kin.sort(key=lambda instance: instance not in self.counted)
            self.ids.update(zip(kin, unique_ids(self.paths[instance] for instance in kin), strict=True))
        outside = [instance for instance in self.ids if instance not in self.counted]
        self.ranks = self._ranks(roots)
        things = [Named(self.paths[instance], self.ids[instance], self.ranks[instance]) for instance in outside]
        rows = pick(include, things, "part or sound outside Workspace")
        added = _with_descendants(outside[row] for row in rows)
        self.included = tuple(self.ids[instance] for instance in outside if instance in added)
        self.counted |= added

    def _ranks(self, roots: list[Instance]) -> dict[Instance, Ranks]:
        """Models and folders are numbered as parts are, so that `Door#2` may name one."""
        ranks: dict[Instance, Ranks] = dict.fromkeys(roots, ())
        seen: Counter[str] = Counter()
        for instance, path in self.paths.items():
            seen[path] += instance not in self.ids
            rank = rank_of(path, self.ids[instance]) if instance in self.ids else seen[path]
            ranks |= dict.fromkeys(instance.children, ranks[instance] + ((len(path), rank),) * (rank > 1))
        return ranks


def _paths(roots: list[Instance]) -> dict[Instance, str]:
    paths: dict[Instance, str] = {}
    prefixes = [""]
    for depth, instance in walk(roots):
        paths[instance] = prefixes[depth] + instance.name
        prefixes[depth + 1 :] = [paths[instance] + "."]
    return paths


def _with_descendants(instances: Iterable[Instance]) -> set[Instance]:
    """A WorldModel among the descendants is a world of its own, and is left out."""
    found, pending = set(), list(instances)
    while pending:
        if (instance := pending.pop()) not in found:
            found.add(instance)
            pending += [child for child in instance.children if child.class_name != "WorldModel"]
    return found
