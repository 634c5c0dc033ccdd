"""Parses .rbxlx and .rbxmx as a stream, because nearly all of their elements are of no use to a level."""

import base64
import re
from dataclasses import dataclass, field, replace
from typing import Any
from xml.parsers import expat

from ..._checks import check_limit
from . import limits, schema
from .schema import Kind, frozen_array
from .tree import Instance

_BLOCK_BYTES = 1 << 18
_PROPERTY_DEPTH = 8  # room for the elements of a property, under the deepest instance
_OPTIONAL = "OptionalCoordinateFrame"
_VECTOR_FIELDS = ("X", "Y", "Z")
_CFRAME_FIELDS = (*_VECTOR_FIELDS, "R00", "R01", "R02", "R10", "R11", "R12", "R20", "R21", "R22")

# Roblox strings may hold control characters, such as the zero between tags, and XML forbids them even as
# references. They pass through expat as private-use characters.
_CONTROL_REFERENCE = re.compile(rb"&#([0-8]|1[124-9]|2[0-9]|3[01]);")
_PRIVATE_USE = 0x10FF00
_RESTORE_CONTROLS = {_PRIVATE_USE + code: code for code in range(32)}
# Studio writes a reference for each byte of a character in UTF-8, where XML means one for the whole character.
_BYTE_REFERENCES = re.compile(rb"(?:&#(?:12[89]|1[3-9]\d|2[0-4]\d|25[0-5]|x[89a-fA-F][\da-fA-F]);){2,}+")


class NotRobloxError(ValueError):
    def __str__(self) -> str:
        return "not a Roblox place or model (.rbxl, .rbxm, .rbxlx or .rbxmx)"


def parse_xml(data: bytes) -> list[Instance]:
    """The roots of the tree."""
    data = _CONTROL_REFERENCE.sub(
        lambda match: b"&#%d;" % (_PRIVATE_USE + int(match[1])), data, count=limits.XML_CONTROL_CHARACTERS
    )
    data, runs = _BYTE_REFERENCES.subn(_as_characters, data, count=limits.XML_CONTROL_CHARACTERS + 1)
    check_limit(runs, limits.XML_CONTROL_CHARACTERS, "runs of character references")
    return _Reader().read(data)


def _as_characters(run: re.Match[bytes]) -> bytes:
    """References that spell no UTF-8, as a lone `&#252;` does, keep the meaning that XML gives them."""
    codes = bytes(int(code.replace(b"x", b"0x"), 0) for code in re.findall(rb"&#(\w+);", run[0]))
    try:
        return codes.decode().encode("ascii", "xmlcharrefreplace")
    except UnicodeDecodeError:
        return run[0]


@dataclass(slots=True)
class _Saved:
    """A wanted property, or a shared string, as it is written."""

    tag: str
    name: str
    line: int
    text: list[str] = field(default_factory=list)
    fields: dict[str, list[str]] = field(default_factory=dict)  # the text of each child element


class _Reader:
    def __init__(self) -> None:
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartElementHandler = self._start_root
        self._parser.EndElementHandler = self._end
        self._top = Instance("DataModel")
        self._items = [self._top]  # the open instances
        self._wanted: dict[str, Kind] = {}
        # The open elements: the tag of a container, a _Saved, or None for one that is skipped.
        self._open: list[str | _Saved | None] = []
        self._element_count = self._instance_count = 0
        self._shared: dict[str, _Saved] = {}
        self._shared_uses: list[tuple[Instance, _Saved]] = []

    def read(self, data: bytes) -> list[Instance]:
        try:
            for start in range(0, len(data), _BLOCK_BYTES):
                self._parser.Parse(data[start : start + _BLOCK_BYTES])
                # expat scans an unfinished tag again with each block, which takes quadratic time.
                unfinished = start - self._parser.CurrentByteIndex
                check_limit(unfinished, limits.XML_TAG_BYTES, "bytes in one XML tag or comment")
                check_limit(self._element_count, limits.XML_ELEMENTS, "XML elements")
        except expat.ExpatError as error:
            raise self._refusal(data, f"damaged XML: {error}") from error
        except (LookupError, ValueError) as error:
            if expat.ErrorString(self._parser.ErrorCode) != expat.errors.XML_ERROR_UNKNOWN_ENCODING:
                raise
            raise ValueError("the XML declares an encoding that cannot be read; save it as UTF-8") from error
        try:
            self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise self._refusal(data, f"cut short: {error}") from error
        self._resolve_shared_strings()
        return self._top.children

    def _refusal(self, data: bytes, damage: str) -> ValueError:
        return ValueError(damage) if self._element_count or b"<roblox" in data[:_BLOCK_BYTES] else NotRobloxError()

    def _refuse_doctype(self, root_tag: str, *_: object) -> None:
        if root_tag.lower() == "html":
            raise ValueError("this is a web page, not a Roblox file; download the raw file")
        raise ValueError("it has a DOCTYPE, which Roblox files never do; DTDs and XML entities are refused")

    def _start_root(self, tag: str, _: dict[str, str]) -> None:
        if tag != "roblox":
            raise NotRobloxError
        self._element_count = 1
        self._open.append(tag)
        self._parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._element_count += 1
        parent = self._open[-1]
        element: str | _Saved | None = None
        if parent == "Properties":
            if attributes.get("name") in self._wanted:
                element = self._start_saved(tag, attributes["name"])
        elif isinstance(parent, _Saved) and (parent.tag, tag) == (_OPTIONAL, "CFrame"):
            element = replace(parent, tag=tag)  # a wrapper, which shares the property's fields
        elif isinstance(parent, _Saved):
            parent.fields[tag] = []
            self._parser.CharacterDataHandler = parent.fields[tag].append
        elif parent is None:
            check_limit(len(self._open) - _PROPERTY_DEPTH, limits.DEPTH, "levels of nesting")
        elif parent == "SharedStrings":
            check_limit(len(self._shared) + 1, limits.INSTANCES, "shared strings")
            element = self._start_saved(tag, "SharedString")
            self._shared[attributes.get("md5", "")] = element
        elif tag == "Item":
            element = tag
            self._start_item(attributes)
        elif (parent, tag) == ("Item", "Properties"):
            element = tag
            self._wanted = schema.wanted(self._items[-1].class_name)
        elif (parent, tag) == ("roblox", "SharedStrings"):
            element = tag
        self._open.append(element)

    def _start_item(self, attributes: dict[str, str]) -> None:
        if "class" not in attributes:
            raise ValueError(f"line {self._parser.CurrentLineNumber}: an Item has no class")
        self._instance_count += 1
        check_limit(self._instance_count, limits.INSTANCES, "instances")
        check_limit(len(self._items), limits.DEPTH, "levels of nesting")
        instance = Instance(attributes["class"])
        self._items[-1].children.append(instance)
        self._items.append(instance)

    def _start_saved(self, tag: str, name: str) -> _Saved:
        saved = _Saved(tag, name, self._parser.CurrentLineNumber)
        self._parser.CharacterDataHandler = saved.text.append
        return saved

    def _end(self, _: str) -> None:
        element = self._open.pop()
        if element is None:
            return
        if element == "Item":
            self._items.pop()
        elif isinstance(element, _Saved):
            self._parser.CharacterDataHandler = None
            if self._open[-1] == "Properties":
                self._store(self._items[-1], element)

    def _store(self, instance: Instance, saved: _Saved) -> None:
        kind = self._wanted[saved.name]
        if kind is Kind.STRING and saved.tag == "SharedString":
            self._shared_uses.append((instance, saved))  # they are defined at the end of the file
        else:
            instance.properties[saved.name] = _stored(saved, _value_or_error(saved, kind))

    def _resolve_shared_strings(self) -> None:
        decoded: dict[str, bytes | ValueError] = {}
        for instance, use in self._shared_uses:
            key = "".join(use.text).strip()
            if key in self._shared and key not in decoded:
                decoded[key] = _value_or_error(self._shared[key], Kind.STRING)
            missing = ValueError(f"line {use.line}: {use.name} names a shared string that is not in the file")
            instance.properties[use.name] = _stored(use, decoded.get(key, missing))


def _stored(saved: _Saved, value: Any) -> Any:
    if not isinstance(value, ValueError):
        return value
    if saved.name not in schema.DISPENSABLE:
        raise value
    return schema.Unreadable(str(value).encode())


def _value_or_error(saved: _Saved, kind: Kind) -> Any:
    try:
        return _value(saved, kind)
    except ValueError as error:
        return error


def _value(saved: _Saved, kind: Kind) -> Any:
    if kind is Kind.VECTOR:
        return frozen_array([_field(saved, name) for name in _VECTOR_FIELDS])
    if kind is Kind.OPTIONAL_CFRAME and not saved.fields:
        return None
    if kind in (Kind.CFRAME, Kind.OPTIONAL_CFRAME):
        return frozen_array([_field(saved, name) for name in _CFRAME_FIELDS]).reshape(4, 3)
    text = "".join(saved.text)
    try:
        match kind:
            case Kind.STRING if saved.tag in ("BinaryString", "SharedString"):
                return base64.b64decode("".join(text.split()), validate=True)
            case Kind.STRING:
                return text.translate(_RESTORE_CONTROLS).encode()
            case Kind.BOOL:
                return {"true": True, "false": False}[text.strip().lower()]
            case Kind.INTEGER:
                return int(text)
            case Kind.NUMBER:
                return float(frozen_array(float(text)))
    except (KeyError, ValueError) as error:
        expected = "base64" if kind is Kind.STRING else f"a {kind.value}"
        raise ValueError(f"line {saved.line}: {saved.name} is {text.strip()[:40]!r}, not {expected}") from error


def _field(saved: _Saved, name: str) -> float:
    text = "".join(saved.fields.get(name, ()))
    try:
        return float(text)
    except ValueError as error:
        found = repr(text.strip()[:40]) if name in saved.fields else "missing"
        raise ValueError(f"line {saved.line}: {saved.name}.{name} is {found}; it must be a number") from error
