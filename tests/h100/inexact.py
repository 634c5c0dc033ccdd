"""Finds the inexact operations that may decide a result, in a program that XLA has compiled for a card."""

import re
from collections import defaultdict
from typing import NamedTuple

from vluxy_jax._rounding import CORRECTION

APPROXIMATE = re.compile(r"\b\w+\.(?:approx|full)\b[.\w]*")  # in PTX
# The operations of HLO that become such instructions.
_INEXACT = {"divide", "sqrt", "rsqrt", "cbrt", "power", "log", "log-plus-one", "exponential", "tanh", "logistic"}
_DECIDES = {"compare", "sort", "while", "conditional", "call", "custom-call"}
_STEP = re.compile(r"^  (ROOT )?%(\S+) = (.*?) ([a-z][a-z-]*)\((.*?)\)(?:, (.*))?$", re.MULTILINE)
_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)


class Step(NamedTuple):
    name: str
    computation: str
    is_root: bool
    type: str
    kind: str
    arguments: str
    attributes: str

    def attribute(self, pattern):
        found = re.search(pattern, self.attributes)
        return found[1] if found else ""

    @property
    def scope(self):
        return self.attribute(r'op_name="([^"]*)"')

    @property
    def fused(self):
        return self.attribute(r"calls=%([\w.-]+)") if self.kind == "fusion" else ""

    def is_in(self, scope):
        return re.search(rf"\b{scope}\b", self.scope) is not None

    @property
    def is_inexact(self):
        return self.kind in _INEXACT and re.match(r"b?f\d", self.type) is not None


class Program:
    """Optimised HLO. Its last `gradients` results may be inexact."""

    def __init__(self, hlo, gradients=0):
        self.bodies, self.users, self.fusions, self.gradients = {}, defaultdict(list), defaultdict(list), gradients
        for is_entry, computation, body in _COMPUTATION.findall(hlo):
            steps = [Step(name, computation, bool(root), *rest) for root, name, *rest in _STEP.findall(body)]
            assert len(steps) == len(re.findall(r"^  (?:ROOT )?%", body, re.MULTILINE)), f"cannot read {computation}"
            self.bodies[computation] = steps
            if is_entry:
                self.entry = computation
            for step in steps:
                self.fusions[step.fused].append(step)
                for place, operand in enumerate(re.findall(r"%([\w.-]+)", step.arguments)):
                    self.users[computation, operand].append((step, place))

    def inexact(self):
        return [step for steps in self.bodies.values() for step in steps if step.is_inexact]

    def decisions(self):
        """A line for each inexact operation whose error reaches a comparison, a loop or a result."""
        ends = ((step, self._end_of(step)) for step in self.inexact() if not step.is_in("rough"))
        return [f"{step.kind} in {step.scope} reaches {end}" for step, end in ends if end]

    def unexplained(self, ptx):
        """The kernels with an approximate instruction that no operation of their HLO accounts for."""
        sources = {step.computation for step in self.inexact()}
        explained = {re.sub(r"\W", "_", fusion.name) for source in sources for fusion in self.fusions[source]}
        _, *pieces = re.split(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)", ptx)
        kernels = zip(pieces[::2], pieces[1::2], strict=True)
        return [name for name, code in kernels if APPROXIMATE.search(code) and name not in explained]

    def _end_of(self, start):
        seen, waiting = set(), [(start, None)]
        while waiting:
            step, element = reached = waiting.pop()
            if reached in seen or step.is_in(CORRECTION):
                continue
            seen.add(reached)
            if step.kind in _DECIDES:
                return f"{step.kind} in {step.scope}"
            if step.is_root and not self.fusions[step.computation] and not self._is_gradient(step, element):
                return f"a result of {step.computation}"
            waiting += self._next(step, element)
        return None

    def _is_gradient(self, root, element):
        results = root.arguments.count("%")
        return root.computation == self.entry and element is not None and element >= results - self.gradients

    def _next(self, step, element):
        """Where an error goes from a step, or from one element of a step that is a tuple."""
        if step.is_root:
            yield from ((fusion, element) for fusion in self.fusions[step.computation])
        for user, place in self.users[step.computation, step.name]:
            if user.fused:
                parameters = (inner for inner in self.bodies[user.fused] if inner.kind == "parameter")
                yield from ((inner, element) for inner in parameters if inner.arguments == str(place))
            elif user.kind != "get-tuple-element" or element in (None, int(user.attribute(r"index=(\d+)"))):
                yield user, place if user.kind == "tuple" else None
