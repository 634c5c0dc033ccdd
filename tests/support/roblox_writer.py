"""Writes small Roblox files for tests. It shares no code with the reader."""

import base64
import hashlib
import struct
from dataclasses import dataclass
from xml.sax.saxutils import escape

import lz4.block
import zstandard

IDENTITY = (1, 0, 0, 0, 1, 0, 0, 0, 1)
CODECS = {
    "none": None,
    "lz4": lambda data: lz4.block.compress(data, store_size=False),
    "zstd": zstandard.compress,
    "zstd without a size": zstandard.ZstdCompressor(write_content_size=False).compress,
}


@dataclass(eq=False)
class Item:
    class_name: str
    properties: dict  # name: (XML tag, value)
    children: tuple


def item(class_name, name, *children, **properties):
    """Plain bools, floats and bytes stand for their usual types; anything else is a (tag, value) pair."""
    tags = {bool: "bool", float: "float", bytes: "BinaryString"}
    typed = {key: (tags[type(value)], value) if type(value) in tags else value for key, value in properties.items()}
    return Item(class_name, typed if name is None else {"Name": ("string", name.encode()), **typed}, children)


def cframe(x, y, z, rotation=IDENTITY):
    """The rotation is nine numbers by rows or, in binary files, an id."""
    return "CoordinateFrame", ((x, y, z), rotation)


def vector(x, y, z):
    return "Vector3", (x, y, z)


def string(data):
    return struct.pack("<I", len(data)) + data


def attributes(*entries):
    """Each entry is a name, a type id and the bytes of a value."""
    body = b"".join(string(name.encode()) + bytes([type_id]) + value for name, type_id, value in entries)
    return struct.pack("<I", len(entries)) + body


def words(values):
    return b"".join(bytes((value >> shift) & 255 for value in values) for shift in (24, 16, 8, 0))


def integers(values):
    return words([2 * value if value >= 0 else -2 * value - 1 for value in values])


def referents(values):
    return integers([value - before for value, before in zip(values, [0, *values], strict=False)])


def floats(values):
    bits = [int.from_bytes(struct.pack(">f", value)) for value in values]
    return words([(each << 1) | (each >> 31) for each in bits])


def vectors(values):
    return b"".join(floats(axis) for axis in zip(*values, strict=True))


def column(tag, values, shared):
    match tag:
        case "string" | "BinaryString":
            return b"\x01" + b"".join(map(string, values))
        case "bool":
            return b"\x02" + bytes(values)
        case "int":
            return b"\x03" + integers(values)
        case "float":
            return b"\x04" + floats(values)
        case "double":
            return b"\x05" + struct.pack(f"<{len(values)}d", *values)
        case "Vector3":
            return b"\x0e" + vectors(values)
        case "CoordinateFrame":
            turns = [bytes([turn]) if isinstance(turn, int) else struct.pack("<x9f", *turn) for _, turn in values]
            return b"\x10" + b"".join(turns) + vectors([position for position, _ in values])
        case "OptionalCoordinateFrame":
            cframes = column("CoordinateFrame", [value or ((0, 0, 0), 2) for value in values], shared)
            return b"\x1e" + cframes + column("bool", [value is not None for value in values], shared)
        case "token":
            return b"\x12" + words(values)
        case "SharedString":
            return b"\x1c" + words([shared.setdefault(value, len(shared)) for value in values])
    raise ValueError(tag)


def instance_chunk(class_id, class_name, ids):
    header = struct.pack("<I", class_id) + string(class_name.encode()) + struct.pack("<BI", 0, len(ids))
    return b"INST", header + referents(ids)


def property_chunk(class_id, name, data):
    return b"PROP", struct.pack("<I", class_id) + string(name.encode()) + data


def parent_chunk(children, parents):
    return b"PRNT", struct.pack("<BI", 0, len(children)) + referents(children) + referents(parents)


def pack(chunks, instance_count, codec="none"):
    """A chunk is a name and its data, with a false length as a third element if it is to lie."""
    class_count = sum(chunk[0] == b"INST" for chunk in chunks)
    pieces = [b"<roblox!\x89\xff\r\n\x1a\n", struct.pack("<HII8x", 0, class_count, instance_count)]
    for name, data, *lie in chunks:
        body = CODECS[codec](data) if CODECS[codec] else data
        pieces += [struct.pack("<4sII4x", name, len(body) if CODECS[codec] else 0, *(lie or [len(data)])), body]
    return b"".join([*pieces, struct.pack("<4sII4x", b"END", 0, 9), b"</roblox>"])


def binary(*roots, codec="lz4"):
    # Children come before their parents, as Studio writes them, and ids fall so that order cannot come from them.
    parent_of = {}

    def visit(node, parent):
        for child in node.children:
            visit(child, node)
        parent_of[node] = parent

    for root in roots:
        visit(root, None)
    ids = {None: -1} | {node: 3 * (len(parent_of) - row) for row, node in enumerate(parent_of)}

    # A column needs a value from each member, so items with other properties get a class id of their own.
    classes = {}
    for node in parent_of:
        layout = tuple((name, tag) for name, (tag, _) in node.properties.items())
        classes.setdefault((node.class_name, layout), []).append(node)
    shared, instances, properties = {}, [], []
    for class_id, ((class_name, layout), nodes) in enumerate(classes.items()):
        instances.append(instance_chunk(class_id, class_name, [ids[node] for node in nodes]))
        for name, tag in layout:
            values = [node.properties[name][1] for node in nodes]
            properties.append(property_chunk(class_id, name, column(tag, values, shared)))
    strings = b"SSTR", struct.pack("<II", 0, len(shared)) + b"".join(bytes(16) + string(each) for each in shared)
    parents = parent_chunk([ids[node] for node in parent_of], [ids[parent] for parent in parent_of.values()])
    return pack([(b"META", bytes(4)), strings, *instances, *properties, parents], len(parent_of), codec)


def xml(*roots, reverse=False):
    """With `reverse`, components come in the opposite order, and properties after children."""
    shared = {}
    step = -1 if reverse else 1

    def components(names, values):
        return "".join([f"<{name}>{value}</{name}>" for name, value in zip(names, values, strict=True)][::step])

    def content(tag, value):
        match tag:
            case "string":
                return escape(value.decode(), {"\0": "&#0;", "\x1b": "&#27;"})
            case "BinaryString":
                return base64.encodebytes(value).decode()
            case "SharedString":
                return shared.setdefault(value, hashlib.sha256(value).hexdigest())
            case "Vector3":
                return components("XYZ", value)
            case "CoordinateFrame":
                return components([*"XYZ", *(f"R{i}{j}" for i in "012" for j in "012")], [*value[0], *value[1]])
            case "OptionalCoordinateFrame":
                return "" if value is None else f"<CFrame>{content('CoordinateFrame', value)}</CFrame>"
        return str(value).lower()

    def element(node):
        lines = [f'<{tag} name="{name}">{content(tag, v)}</{tag}>\n' for name, (tag, v) in node.properties.items()]
        pieces = [f"<Properties>\n{''.join(lines)}</Properties>\n", "".join(map(element, node.children))]
        return f'<Item class="{node.class_name}">\n{"".join(pieces[::step])}</Item>\n'

    items = "".join(map(element, roots))
    strings = "".join(
        f'<SharedString md5="{key}">{content("BinaryString", data)}</SharedString>\n' for data, key in shared.items()
    )
    return f'<roblox version="4">\n{items}<SharedStrings>\n{strings}</SharedStrings>\n</roblox>'.encode()
