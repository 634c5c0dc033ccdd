"""Opens a DXF file, and settles its unit and the roles of its layers."""

import codecs
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import Any

import ezdxf
import numpy as np

from ..._checks import listed
from ...levels.features import Drawing
from ..text import counted
from .layers import Layer, draw
from .marks import Form, Sheet, layer_of
from .properties import ROLES
from .report import Report
from .units import METRES, POSSIBLE_SPAN, USUAL_SPAN, check_size, metres_in, size_problem

CONVENTION = {"obstacles": "wall", "walkablearea": "floor"}  # JuPedSim's
_GIVE_ROLES = f"give a layer a role with --layer NAME=ROLE, where ROLE is one of {', '.join(ROLES)} or ignore"
_DECLARED = {  # by $INSUNITS
    1: ("inches", METRES["in"]),
    2: ("feet", METRES["ft"]),
    3: ("miles", 1609.344),
    4: ("millimetres", METRES["mm"]),
    5: ("centimetres", METRES["cm"]),
    6: ("metres", METRES["m"]),
    7: ("kilometres", 1000.0),
    10: ("yards", 0.9144),
    14: ("decimetres", 0.1),
    15: ("decametres", 10.0),
    16: ("hectometres", 100.0),
    21: ("US survey feet", 1200 / 3937),
    22: ("US survey inches", 100 / 3937),
    23: ("US survey yards", 3600 / 3937),
}


def read_dxf(path: Path, unit: str | None = None, layers: Mapping[str, str] | None = None) -> Drawing:
    report = Report()
    with _parsing(report):
        document = _load(path)
        names, hidden = _layer_names(document)
        declared = document.header.get("$INSUNITS", 0) if document.loaded_dxfversion != "AC1009" else 0
    given = _given_roles(layers or {}, names)
    scale, why = _unit(unit, declared)

    @cache
    def role_of(layer: str) -> str | None:
        usual = next((role for word, role in CONVENTION.items() if word in layer.lower()), None)
        return given.get(layer.casefold(), usual)

    with _parsing(report):
        sheet = Sheet(document, scale, role_of)
    found: dict[str, Layer] = {}
    for name in dict.fromkeys([*sheet.marks, *sheet.unread]):
        key = name.casefold()
        layer = found.setdefault(key, Layer(names.get(key, name), role_of(name) or "ignore", key in given))
        layer.marks += sheet.marks.get(name, [])
        layer.unread += sheet.unread.get(name, Counter())
    used = [layer for layer in found.values() if layer.role != "ignore"]

    report.scale = scale
    report.notes.append(why + ("" if scale == 1 else "; places in flags and results are in metres"))
    span = _span(used, [layer.name for layer in found.values()])
    check_size(span, scale, why, USUAL_SPAN if unit is None else POSSIBLE_SPAN)
    report.warnings += filter(None, [size_problem(span, scale, why)])
    floors, features = draw(used, report)

    if others := [layer for layer in found.values() if layer.role == "ignore"]:
        contents = [f"{layer.name!r:.60} ({layer.unread_types()})" for layer in others]
        report.notes.append(f"ignored {counted(len(others), 'layer')}: {listed(contents, 40)}; {_GIVE_ROLES}")
    for key in given.keys() - found.keys():
        report.warnings += [f"layer {names[key]!r:.60} has nothing on it"] * (given[key] != "ignore")
    for layer in used:
        if layer.name.casefold() in hidden and not layer.is_given:
            report.warnings.append(f"layer {layer.name!r:.60} is hidden, but was read; its role can be set to ignore")
    if missing := [f"{name!r:.60}" for name in sheet.missing_blocks]:
        report.warnings.append(
            f"left out blocks that are not in this file: {listed(missing)}; bind external references"
        )
    return report.drawing(floors, features)


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            return ezdxf.readfile(path, errors="replace")
    with path.open(encoding="utf-8-sig", errors="replace") as text:  # as Notepad saves it, which `readfile` refuses
        return ezdxf.read(text)


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.lines[f"{record.getMessage():.200}"] = None


@contextmanager
def _parsing(report: Report) -> Iterator[None]:
    """On a damaged file, ezdxf raises errors of every type, and logs what it skips."""
    logging.getLogger("ezdxf").addHandler(complaints := _Complaints())
    try:
        with np.errstate(all="ignore"):
            yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ValueError) and "ezdxf" not in extract_tb(error.__traceback__)[-1].filename:
            raise
        if isinstance(error, OSError):
            raise ValueError("not a DXF drawing, which starts with a SECTION") from error
        cause = str(error).strip() or "it ends too soon"
        raise ValueError(f"this DXF drawing is damaged or cut short: {cause:.200}") from error
    finally:
        logging.getLogger("ezdxf").removeHandler(complaints)
    if complaints.lines:
        report.warnings.append(f"the drawing may be damaged: {listed(list(complaints.lines), 3)}")


def _layer_names(document: Any) -> tuple[dict[str, str], set[str]]:
    """Each name by its folded case, and those that are hidden. An entity may be on a layer that is not in the table."""
    table = {ezdxf.decode_dxf_unicode(layer.dxf.name): layer for layer in document.layers}
    used = dict.fromkeys(layer_of(entity) for block in document.blocks for entity in block)
    hidden = {name.casefold() for name, layer in table.items() if layer.is_off() or layer.is_frozen()}
    return {name.casefold(): name for name in [*used, *table]}, hidden


def _given_roles(layers: Mapping[str, str], names: dict[str, str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, role in layers.items():
        key, role = str(name).casefold(), str(role).strip().lower()
        key = key if key in names else key.strip()
        if role not in (*ROLES, "ignore"):
            raise ValueError(f"there is no role {role!r:.40}; {_GIVE_ROLES}")
        if key not in names:
            raise ValueError(f"there is no layer {name!r:.60}; its layers are {_listed(list(names.values()))}")
        if given.setdefault(key, role) != role:
            raise ValueError(f"layer {name!r:.60} is given two roles, {given[key]} and {role}")
    return given


def _unit(unit: str | None, declared: Any) -> tuple[float, str]:
    """The metres in one of the drawing's units, and why."""
    if unit is not None:
        return metres_in(unit), f"the unit is {unit}, as given"
    if not declared:
        return 1.0, "the drawing declares no unit, and is taken as metres"
    if declared not in _DECLARED:
        raise ValueError(f"no building is drawn in the unit $INSUNITS {declared!r:.20}; give one with --plan-unit")
    return _DECLARED[declared][1], f"the drawing declares {_DECLARED[declared][0]}"


def _span(used: list[Layer], names: list[str]) -> float:
    """The longer side of the floor, or else of the walls and rooms."""
    for roles in (["floor"], ["wall", "room"]):
        marks = [mark for layer in used if layer.role in roles for mark in layer.marks]
        points = [mark.points for mark in marks if mark.form in (Form.LINE, Form.FILL)]
        if points and any(layer.role == "floor" or layer.is_given for layer in used):
            return float(np.ptp(np.concatenate(points), axis=0).max())
    drawn = f"its layers are {_listed(names)}" if names else "its model space is empty"
    raise ValueError(f"no floor is drawn on a layer whose name contains 'walkablearea'; {drawn}; {_GIVE_ROLES}")


def _listed(names: list[str]) -> str:
    return listed([f"{name!r:.60}" for name in sorted(names, key=str.casefold)], 100)
