"""Lets an argument be passed under a second name."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def also_called(name: str, synonym: str) -> Callable[[Function], Function]:
    """The decorated function takes `synonym=` for its argument `name`."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if synonym in keywords:
                if name in keywords:
                    raise TypeError(f"{function.__name__}: {name} and {synonym} are one argument; pass one")
                keywords[name] = keywords.pop(synonym)
            return function(*arguments, **keywords)

        return cast(Function, call)

    return decorate
