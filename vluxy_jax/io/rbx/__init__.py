"""Parses Roblox's binary and XML formats into a tree of instances."""

from . import chunks
from .binary import parse_binary
from .tree import Instance, check_size
from .xml import parse_xml


def parse(data: bytes) -> list[Instance]:
    """The roots of the tree that a file's bytes describe."""
    roots = parse_binary(data) if data.startswith(chunks.MAGIC) else parse_xml(data)
    check_size(roots)
    return roots
