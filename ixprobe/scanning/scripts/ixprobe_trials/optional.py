"""Tell a broken import from one that needs something optional. A README also shows imports that need an extra."""

import traceback
from typing import Any

# What a module raises when it lacks a setting, a data file or the network, or uses a name that an absent package gives.
_LACKS_SOMETHING_ELSE = (NameError, LookupError, FileNotFoundError, PermissionError, ConnectionError, SystemExit)


def _chain_of(error: Any) -> Any:
    """Return an error and those that led to it, the first one last."""
    chain = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _is_about_an_absent_package(error: BaseException) -> bool:
    if isinstance(error, ModuleNotFoundError):
        return "." not in (error.name or "")
    if type(error) is ImportError:
        return error.name is None and error.path is None  # Python's own have a name, so a package wrote this one
    return isinstance(error, (AttributeError, TypeError)) and "NoneType" in str(error)  # `except ImportError: x = None`


def _is_refused_by(package: str, error: BaseException) -> bool:
    """Tell whether a `raise` statement of the package itself made the error, as one that asks for a device does."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if not frames or _top_level(frames[-1][0].f_globals.get("__name__", "")) != package:
        return False
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return line.startswith(("raise ", "assert "))


def _is_out_of_date(target: str, error: BaseException) -> bool:
    """Tell whether the very module that the README names is not there."""
    return isinstance(error, ModuleNotFoundError) and f"{target.replace(':', '.')}.".startswith(f"{error.name}.")


def may_need_an_extra(target: str, error: BaseException) -> bool:
    """Tell whether a healthy install could raise this error on importing `module` or `module:name`."""
    package = _top_level(target.partition(":")[0])
    first = _chain_of(error)[-1]
    if _is_about_an_absent_package(first) or _is_out_of_date(target, first):
        return True
    return isinstance(first, _LACKS_SOMETHING_ELSE) or _is_refused_by(package, first)
