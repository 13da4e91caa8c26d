"""The table of models, and the decorator that fills it."""

from collections.abc import Callable
from typing import Any

from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.objects import (
    UNKNOWN,
    Arguments,
)

Model = Callable[[Classes, Arguments], Any]
MODELS: dict[str, Model] = {}


def models(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a model. It takes the executor, and then the parameters of the function that it stands for."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        required = function.__code__.co_argcount - 1 - len(function.__defaults__ or ())
        most = function.__code__.co_argcount - 1
        names_taken = function.__code__.co_varnames[1 : most + 1 + function.__code__.co_kwonlyargcount]
        takes_any = function.__code__.co_flags & 0x0C  # it has *args or **kwargs

        def call(machine: Classes, arguments: Arguments) -> Any:
            count = len(arguments.positional)
            fits = count <= most and all(name in names_taken[count:] for name in arguments.keywords)
            if arguments.is_open or count < required or not (fits or takes_any):
                return UNKNOWN
            return function(machine, *arguments.positional, **arguments.keywords)

        MODELS.update(dict.fromkeys((name if "." in name else f"builtins.{name}" for name in names), call))
        return function

    return register
