"""Read the errors of a log, and work out what a scan must read to explain them."""

import fnmatch
import os
import re

from ixprobe import profiles
from ixprobe.analysis.log_errors import failing_line
from ixprobe.analysis.lookups import ops
from ixprobe.formats import logs
from ixprobe.formats.logs import Form, Log, LoggedError
from ixprobe.scanning.scan import Focus
from ixprobe.support import paths

# Kinds of LoggedError.
_ABOUT_OPS = ("op", "backend")
_ABOUT_PYTHON = (*_ABOUT_OPS, "attribute", "arguments", "module", "init", "member", "name", "none", "stub", "pybind11")
_RAISED_BY_A_PACKAGE = ("raised", "refusal")
MOST_ERRORS = 500  # only this many distinct errors of a log are explained


def _profile_forms() -> list[Form]:
    """Return the error patterns that the vendor and framework profiles define, in the order in which to try them."""
    forms = []
    for vendor in profiles.vendors():
        for driver_error in vendor.driver.errors:
            forms += [Form("driver", "", text, name=driver_error.kind) for text in driver_error.texts]
    for text, flavour in profiles.tensor_library().flavour_errors.items():
        forms.append(Form("flavour", "", text, name=flavour))
    for vendor in profiles.vendors():
        forms += [Form("late-lookup", "", lookup.text) for lookup in vendor.late_lookups]
    for framework in profiles.frameworks():
        forms += [Form(**vars(error)) for error in framework.log_errors]
    return forms


def read(text: str) -> Log:
    """Parse a log, with the built-in error patterns and those of the profiles."""
    return logs.read_log(text, _profile_forms())


def is_about_python(error: LoggedError) -> bool:
    """Tell whether explaining the error needs a scan of the Python packages."""
    return error.kind in (*_ABOUT_PYTHON, *_RAISED_BY_A_PACKAGE)


def is_about_no_device(error: LoggedError) -> bool:
    """Tell whether the error says that there is no driver or no device."""
    if error.kind == "driver":
        return error.name in ("no-driver", "no-device", "too-old")  # the runtime calls an absent driver too old
    libraries = [glob for vendor in profiles.vendors() for glob in vendor.driver.libraries]
    return error.kind == "library" and any(fnmatch.fnmatchcase(error.name, glob) for glob in libraries)


def libraries_at_hand(log: Log) -> list[str]:
    """Return the shared libraries that the log names by an absolute path and that exist on this host."""
    named: set[str] = set()
    for error in log.errors:
        named.update((error.file, error.needer, error.name))
    return sorted(
        path for path in named if os.path.isabs(path) and paths.is_shared_object_name(path) and os.path.isfile(path)
    )


def callee_names(error: LoggedError) -> list[str]:
    """Return the identifiers in the name of the function that was called.

    `__init__` is left out, since the source of `Config.__init__` is found under `class Config`.
    """
    return [name for name in re.split(r"[.:]+", error.name) if name.isidentifier() and name != "__init__"]


def _search_words(log: Log, error: LoggedError) -> list[str]:
    """Return the words that the scan should search the modules for, to explain this error."""
    if error.kind == "none":
        return failing_line.variables_used(log.code.get(error, ""))
    if error.kind == "arguments":
        return callee_names(error) or [ops.PYTHON_PREFIX]
    if error.kind == "member":
        return [error.name, f"class {error.owner}"]
    if error.kind in _RAISED_BY_A_PACKAGE:
        return []
    last_part = error.name.rpartition(".")[2]
    return [last_part] if last_part else []


def _definitions_to_find(error: LoggedError) -> list[str]:
    """Return the class or function that the error names without saying which package defines it."""
    if error.kind == "member":
        return [error.owner]
    if error.kind == "arguments" and "::" not in error.name:
        return callee_names(error)[:1]
    return []


def _named_module(error: LoggedError) -> str:
    """Return the module that the error says is missing or lacks a name, or an empty string."""
    if error.kind == "attribute":
        return error.owner
    if error.kind == "module":
        return error.name
    return ""


def _is_about_ops(error: LoggedError) -> bool:
    return error.kind in _ABOUT_OPS or (error.kind == "arguments" and ("::" in error.name or not error.name))


def _script_folder(log: Log) -> str | None:
    """Return the folder of the user's script, which Python puts first on sys.path; None if no traceback shows it."""
    for frames in log.frames.values():
        if not frames:
            continue
        outermost = frames[0].path
        is_installed = "-packages/" in outermost or "/lib/python" in outermost
        if not is_installed and os.path.isfile(outermost):
            return os.path.dirname(os.path.abspath(outermost))
    return None


def focus_of(log: Log) -> Focus:
    """Return the packages, files and names that a scan must read to explain the log's errors."""
    errors = list(log.errors)[:MOST_ERRORS]
    modules = frozenset(filter(None, map(_named_module, errors)))
    files: list[str] = []
    words: list[str] = []
    definitions: list[str] = []
    for error in errors:
        # The last two frames are the caller and what it called; the others only lead there.
        files += [frame.path for frame in log.frames.get(error, [])[-2:]]
        files += [error.file, error.needer]
        if is_about_python(error):
            words += _search_words(log, error)
            definitions += _definitions_to_find(error)
    namespaces = {error.owner for error in errors if error.kind in _ABOUT_OPS}
    return Focus(
        packages=frozenset({*(module.partition(".")[0] for module in modules), *namespaces}),
        modules=modules,
        names=frozenset(f"{error.owner}.{error.name}" for error in errors if error.kind == "attribute"),
        words=frozenset(words),
        definitions=frozenset(definitions),
        files=frozenset(filter(os.path.isabs, files)),
        symbols=frozenset(error.name for error in errors if error.kind == "symbol"),
        script_folder=_script_folder(log),
        is_about_ops=any(map(_is_about_ops, errors)),
    )
