"""Checks parsed JSON against declared types.

`json` does the parsing, since msgspec's parser refuses NaN, lone surrogates and UTF-16.
"""

import functools
import inspect
from collections.abc import Callable
from typing import TypeVar

import msgspec

Value = TypeVar("Value")


def as_type(kind: type[Value], value: object, name: str = "") -> Value:
    """`value` as a `kind`. A record's unknown keys are left out, as msgspec cannot look up a lone surrogate."""
    if isinstance(value, dict) and (known := getattr(kind, "__struct_fields__", None)):
        value = {key: value[key] for key in known if key in value}
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        raise ValueError(f"{name}: {cause}" if name else cause) from None


@functools.cache
def record_for(method: Callable[..., object]) -> type[msgspec.Struct]:
    """The record whose fields are a method's parameters, with their types and defaults."""
    _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
    fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
    return msgspec.defstruct(method.__name__, fields)
