"""A log, with the vendors' and torch's own errors, and what a scan has to read for it."""

import os
import re

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.formats import logs
from ixprobe.formats.logs import Form, Log, LoggedError
from ixprobe.scanning.scan import Focus
from ixprobe.support import paths

_ABOUT_OPS = ("op", "backend")
_ABOUT_PYTHON = (*_ABOUT_OPS, "attribute", "arguments", "module", "init", "member", "name", "none", "stub", "pybind11")
MOST_ERRORS = 500


def _forms() -> list[Form]:
    driver_errors = [error for vendor in profiles.vendors() for error in vendor.driver.errors]
    of_drivers = [Form("driver", "", text, name=error.kind) for error in driver_errors for text in error.texts]
    of_torch = [
        Form("flavour", "", text, name=wanted) for text, wanted in profiles.tensor_library().flavour_errors.items()
    ]
    lookups = [Form("late-lookup", "", each.text) for vendor in profiles.vendors() for each in vendor.late_lookups]
    of_frameworks = [Form(**vars(error)) for framework in profiles.frameworks() for error in framework.log_errors]
    return [*of_drivers, *of_torch, *lookups, *of_frameworks]


def read(text: str) -> Log:
    return logs.read_log(text, _forms())


def is_about_python(error: LoggedError) -> bool:
    return error.kind in _ABOUT_PYTHON


def libraries_at_hand(log: Log) -> list[str]:
    named = {path for error in log.errors for path in (error.file, error.needer, error.name)}
    return sorted(
        path for path in named if os.path.isabs(path) and paths.is_shared_object_name(path) and os.path.isfile(path)
    )


def callee_names(error: LoggedError) -> list[str]:
    """`Config.__init__` is defined as `class Config`."""
    return [name for name in re.split(r"[.:]+", error.name) if name.isidentifier() and name != "__init__"]


def _words(log: Log, error: LoggedError) -> list[str]:
    if error.kind == "none":
        return re.findall(r"(?<![\w.])(?!self\b)(\w+)(?=[.(])", log.code.get(error, ""))
    if error.kind == "arguments":
        return callee_names(error) or [ops.PYTHON_PREFIX]
    if error.kind == "member":
        return [error.name, f"class {error.owner}"]
    return list(filter(None, [error.name.rpartition(".")[2]]))


def _definitions(error: LoggedError) -> list[str]:
    if error.kind == "member":
        return [error.owner]
    if error.kind == "arguments" and "::" not in error.name:
        return callee_names(error)[:1]
    return []


def _module(error: LoggedError) -> str:
    return {"attribute": error.owner, "module": error.name}.get(error.kind, "")


def _is_about_ops(error: LoggedError) -> bool:
    return error.kind in _ABOUT_OPS or (error.kind == "arguments" and ("::" in error.name or not error.name))


def _script_folder(log: Log) -> str | None:
    outermost = (frames[0].path for frames in log.frames.values() if frames)
    scripts = (path for path in outermost if "-packages/" not in path and "/lib/python" not in path)
    return next((os.path.dirname(os.path.abspath(path)) for path in scripts if os.path.isfile(path)), None)


def focus_of(log: Log) -> Focus:
    errors = list(log.errors)[:MOST_ERRORS]
    in_python = list(filter(is_about_python, errors))
    modules = frozenset(filter(None, map(_module, errors)))
    # Two frames are the caller and what it called; the others only lead there.
    files = [frame.path for error in errors for frame in log.frames.get(error, [])[-2:]]
    files += [path for error in errors for path in (error.file, error.needer)]
    namespaces = {error.owner for error in errors if error.kind in _ABOUT_OPS}
    return Focus(
        packages=frozenset({*(module.partition(".")[0] for module in modules), *namespaces}),
        modules=modules,
        names=frozenset(f"{error.owner}.{error.name}" for error in errors if error.kind == "attribute"),
        words=frozenset(word for error in in_python for word in _words(log, error)),
        definitions=frozenset(name for error in in_python for name in _definitions(error)),
        files=frozenset(filter(os.path.isabs, files)),
        symbols=frozenset(error.name for error in errors if error.kind == "symbol"),
        script_folder=_script_folder(log),
        is_about_ops=any(map(_is_about_ops, errors)),
    )
