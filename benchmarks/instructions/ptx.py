"""Runs one warp of a kernel's PTX, with NumPy across the lanes. It knows only the instructions that our kernels use."""

from __future__ import annotations

import ctypes
import operator
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

LANES = 32
TYPES: dict[str, Any] = {"pred": np.bool_, "f32": np.float32}
TYPES |= {
    f"{kind}{bits}": np.dtype(f"{'i' if kind == 's' else 'u'}{bits // 8}") for kind in "bus" for bits in (8, 16, 32, 64)
}
# A card has no instruction for these, and takes about so many.
COSTS = {"div.f32": 10, "sqrt.f32": 10, "rcp.f32": 10, "div.u32": 20, "rem.u32": 20, "mul.s64": 3, "add.s64": 2}


def _each(function: Callable[[int], int]) -> Callable[[np.ndarray], list[int]]:
    return lambda values: [function(value) for value in values.tolist()]


PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "xor")},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert, "rem": np.fmod},
    **{"min": np.fmin, "max": np.fmax, "sqrt": np.sqrt, "rcp": np.reciprocal, "mov": np.copy, "cvta": np.copy},
    "div": lambda a, b: a / b if a.dtype == np.float32 else a // b,
    "mad": lambda a, b, c: a * b + c,
    "fma": lambda a, b, c: a.astype(np.longdouble) * b + c,
    "shl": lambda a, b: a << b,
    "shr": lambda a, b: a >> b,
    "selp": lambda a, b, which: np.where(which != 0, a, b),
    "bfi": lambda part, whole, at, size: whole & ~((1 << size) - 1 << at) | (part & (1 << size) - 1) << at,
    "bfe": lambda whole, at, size: whole >> at & (1 << size) - 1,
    "popc": _each(int.bit_count),
    "clz": _each(lambda bits: 32 - bits.bit_length()),
    "brev": _each(lambda bits: int(f"{bits:032b}"[::-1], 2)),
    "bfind": _each(lambda bits: 32 - bits.bit_length() if bits else 0xFFFFFFFF),  # with .shiftamt
}


class Instruction(NamedTuple):
    guard: str
    words: list[str]  # such as ld, global, f32
    operands: list[str]


class Program:
    def __init__(self, ptx: str, kernel: str) -> None:
        body = re.search(rf"\.entry \w*{kernel}.*?\n\{{(.*?)\n\}}", ptx, re.DOTALL)
        assert body, kernel
        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for line in map(str.strip, body[1].splitlines()):
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.code)
            elif parts := re.fullmatch(r"(?:@(\S+) )?([a-z][\w.]*)\s*(.*);", line):
                self.code.append(Instruction(parts[1], parts[2].split("."), re.findall(r"[^\s,{}\[\]|]+", parts[3])))


class Warp:
    """Lanes that part ways run apart, the earliest first, and each such run is counted. Global memory is the host's,
    and must already hold whatever the warp stores there: that checks this interpreter, and nvcc, against the emulator.
    """

    def __init__(self, parameters: int, number: int) -> None:
        self.shared = ctypes.create_string_buffer(1 << 16)
        self.bases = {"param": parameters, "shared": ctypes.addressof(self.shared), "global": 0}
        self.registers: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(LANES, np.uint64))
        self.registers["%tid.x"] += np.arange(LANES, dtype=np.uint64)
        self.registers["%ctaid.x"] += np.uint64(number)
        self.active = np.ones(LANES, bool)

    def count(self, program: Program) -> int:
        places, total = np.zeros(LANES, int), 0
        while (place := places.min()) < len(program.code):
            guard, words, operands = program.code[place]
            self.active = places == place
            places += self.active
            total += COSTS.get(f"{words[0]}.{words[-1]}", 1)
            if guard:
                self.active &= self._read(guard.lstrip("!"), "pred") != guard.startswith("!")
            if words[0] in ("bra", "ret"):
                places[self.active] = program.labels[operands[0]] if operands else len(program.code)
            elif words[0] in ("vote", "shfl", "redux", "bar") and not self.active.all():
                places[self.active] += len(program.code) + 1  # Waits for lanes that nvcc laid out further on.
            else:
                self._execute(words, operands)
            if places.min() > len(program.code):
                assert len(set(places.tolist())) == 1, "the lanes reached different intrinsics"
                _, words, operands = program.code[places[0] - len(program.code) - 2]
                self.active[:], places = True, places - len(program.code) - 1
                self._execute(words, operands)
        return total

    def _read(self, operand: str, kind: str) -> np.ndarray:
        if operand.startswith("%"):
            bits = self.registers[operand]
        else:  # A symbol is the start of its space.
            value = 0 if operand.startswith("_") else int(operand.replace("0f", "0x", 1).rstrip("U"), 0)
            bits = np.full(LANES, value % 2**64, np.uint64)
        return bits.astype(np.uint32).view(np.float32) if kind == "f32" else bits.astype(TYPES[kind])

    def _write(self, register: str, values: Any, kind: str) -> None:
        values = np.asarray(values).astype(TYPES[kind])
        bits = values.view(np.uint32) if kind == "f32" else values
        np.copyto(self.registers[register], bits, "unsafe", self.active)

    def _cells(self, space: str, address: str, kind: str, element: int) -> dict[int, np.ndarray]:
        base, _, offset = address.partition("+")
        size = np.dtype(TYPES[kind]).itemsize
        # A pointer that was kept in shared memory names no space, and is a global one.
        starts = self._read(base, "s32" if space == "shared" else "s64").tolist()
        shift = self.bases[space if space in self.bases else "global"] + int(offset or 0) + element * size
        cell = ctypes.c_char * size
        return {
            i: np.frombuffer(cell.from_address(starts[i] + shift), TYPES[kind]) for i in np.flatnonzero(self.active)
        }

    def _execute(self, words: list[str], operands: list[str]) -> None:
        name, kind = words[0], words[-1]
        if name == "ld":
            loaded = np.zeros((len(operands) - 1, LANES), TYPES[kind])
            for element, values in enumerate(loaded):
                for lane, cell in self._cells(words[1], operands[-1], kind, element).items():
                    values[lane] = cell[0]
            for register, values in zip(operands, loaded, strict=False):
                self._write(register, values, kind)
        elif name == "st":
            for element, operand in enumerate(operands[1:]):
                values = self._read(operand, kind)
                for lane, cell in self._cells(words[1], operands[0], kind, element).items():
                    assert words[1] == "shared" or cell[0] == values[lane], "the PTX and the emulator disagree"
                    cell[0] = values[lane]
        elif name == "shfl":
            self._write(operands[0], self._read(operands[-4], kind)[self._read(operands[-3], kind) % LANES], kind)
        elif name != "bar":
            self._write(operands[0], *self._compute(words, [self._read(operand, kind) for operand in operands[1:]]))

    @staticmethod
    def _compute(words: list[str], values: list[np.ndarray]) -> tuple[Any, str]:
        name, kind = words[0], words[-1]
        if name == "setp":
            unordered = np.isnan(values).any(0)
            holds = getattr(operator, words[1][:2])(*values)
            return (holds | unordered if words[1].endswith("u") else holds & ~unordered), "pred"
        if name == "cvt":
            return values[0], words[-2]
        if name == "vote":
            return np.packbits(values[0] != 0, bitorder="little").view(np.uint32), kind
        if name == "redux":
            return getattr(values[0], words[2])(keepdims=True), kind
        if "wide" in words:
            return PLAIN[name](*(value.astype(np.int64) for value in values)), "s64"
        if "hi" in words:
            return values[0].astype(object) * values[1].astype(object) >> int(kind[1:]), kind
        return PLAIN[name](*values), kind
