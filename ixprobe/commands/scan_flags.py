"""The flags --profile and --no-cache, which are added to every command that may scan."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

_ProfileOption = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Add this vendor's profile.")]
_NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
_ADDED_FLAGS = [
    inspect.Parameter("profile", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_ProfileOption),
    inspect.Parameter("no_cache", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_NoCacheOption),
]


def with_scan_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a typer command so that it also takes --profile and --no-cache, and runs with those settings."""

    @functools.wraps(command)
    def wrapped(*, profile: list[str] | None, no_cache: bool, **arguments: Any) -> None:
        from ixprobe.commands.settings import settings

        with settings(profiles=profile or (), cache=not no_cache):
            command(**arguments)

    # typer reads the flags from the signature and the annotations.
    signature = inspect.signature(command)
    wrapped.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *_ADDED_FLAGS])  # type: ignore[attr-defined]
    wrapped.__annotations__ = command.__annotations__ | {flag.name: flag.annotation for flag in _ADDED_FLAGS}
    return wrapped
