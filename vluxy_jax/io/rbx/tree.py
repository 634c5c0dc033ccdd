"""The tree of instances that both formats describe."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._checks import check_limit
from . import limits, schema


def decode(data: bytes) -> str:
    """Roblox strings are bytes, and a stray one in a name is no reason to refuse a level."""
    return data.decode(errors="replace")


@dataclass(eq=False, repr=False, slots=True)
class Instance:
    class_name: str
    properties: dict[str, Any] = field(default_factory=dict)  # by the names that they are saved under
    children: list["Instance"] = field(default_factory=list)

    def get(self, wanted: schema.Property) -> Any:
        """Raises ValueError for a dispensable property that could not be read."""
        for name in wanted.saved_as:
            if name in self.properties:
                if type(value := self.properties[name]) is schema.Unreadable:
                    raise ValueError(decode(value))
                return value
        return wanted.default

    @property
    def name(self) -> str:
        name = self.get(schema.NAME)
        return self.class_name if name is None else decode(name)

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(tag for tag in decode(self.get(schema.TAGS)).split("\0") if tag)

    @property
    def collision_group(self) -> str:
        return decode(self.get(schema.GROUP_NAME)) or str(self.get(schema.GROUP_ID) or "Default")


def walk(roots: list[Instance]) -> Iterator[tuple[int, Instance]]:
    """Each instance with its depth (0 for a root), parents first and siblings in order."""
    pending = [(0, root) for root in reversed(roots)]
    while pending:
        depth, instance = pending.pop()
        yield depth, instance
        if instance.children:
            pending.extend((depth + 1, child) for child in reversed(instance.children))


def check_size(roots: list[Instance]) -> None:
    """Refuses a tree that would be too costly to turn into a level."""
    path_lengths = [0]
    path_bytes = tag_and_attribute_bytes = 0
    for depth, instance in walk(roots):
        check_limit(depth + 1, limits.DEPTH, "levels of nesting")
        path_lengths[depth + 1 :] = [path_lengths[depth] + len(instance.get(schema.NAME) or instance.class_name) + 1]
        check_limit(path_lengths[-1], limits.ONE_PATH_BYTES, "bytes in one name or path")
        path_bytes += path_lengths[-1] + len(instance.get(schema.GROUP_NAME))
        tag_and_attribute_bytes += len(instance.get(schema.TAGS)) + len(instance.get(schema.ATTRIBUTES))
    check_limit(path_bytes, limits.PATH_BYTES, "bytes of names and paths")
    check_limit(tag_and_attribute_bytes, limits.TAG_AND_ATTRIBUTE_BYTES, "bytes of tags and attributes")
