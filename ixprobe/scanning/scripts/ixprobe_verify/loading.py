"""Load operations, the user's adapters and the stack's functions."""

import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch


def module_at(path: str) -> ModuleType:
    """Import a file by its path, under a name that hides no installed module."""
    name = "ixprobe_file_" + re.sub(r"\W", "_", path)
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return sys.modules[name]


def call_by_name(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Call one of an operation's helpers with the values that its parameters name."""
    return function(**{name: values[name] for name in inspect.signature(function).parameters})


def _by_dotted_name(name: str) -> Any:
    parts = name.split(".")
    value: Any = importlib.import_module(parts[0])
    for length in range(2, len(parts) + 1):
        is_submodule = hasattr(value, "__path__") and not hasattr(value, parts[length - 1])
        if is_submodule and importlib.util.find_spec(".".join(parts[:length])):
            value = importlib.import_module(".".join(parts[:length]))
        else:
            value = getattr(value, parts[length - 1])
    return value


def _registered_op(name: str) -> Any:
    value = torch.ops
    for part in name.replace("::", ".").split("."):
        value = getattr(value, part, None)
    return value


def _op(name: str, providers: list[str]) -> tuple[Any, list[str]]:
    """Return an op, and the modules that had to be imported to register it."""
    imported: list[str] = []
    failures = []
    for provider in providers:
        if _registered_op(name) is not None:
            break
        try:
            importlib.import_module(provider)
            imported.append(provider)
        except Exception as error:
            failures.append(f"; importing {provider} raised {type(error).__name__}: {error}")
    if _registered_op(name) is None:
        raise LookupError(f"torch has no op {name}{''.join(failures)}")
    return _registered_op(name), imported


def function_of(source: dict[str, Any]) -> tuple[Any, list[str]]:
    """Return a candidate's function, and the modules to import before it exists."""
    if source["kind"] == "python":
        return _by_dotted_name(source["name"]), []
    if source["kind"] == "op":
        return _op(source["name"], source["providers"])
    if source["kind"] == "file":
        sys.path.insert(0, os.path.dirname(source["file"]))
    return getattr(module_at(source["file"]), source["name"]), []


def _spelled(parameter: inspect.Parameter) -> str:
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    return parameter.name if parameter.annotation is parameter.empty else f"{parameter.name}: {annotation}"


def parameters_of(function: Any) -> list[str] | None:
    """Return the parameters of a Python function, an op or a pybind11 function, as `name: type` or `name`."""
    overload = getattr(function, "default", function)
    if hasattr(overload, "_schema"):
        return [f"{argument.name}: {argument.type}" for argument in overload._schema.arguments]
    try:
        return list(map(_spelled, inspect.signature(function).parameters.values()))
    except (TypeError, ValueError):
        first_line = (function.__doc__ or "").partition("\n")[0]
        return re.findall(r"[(,] ?(\w+: [\w.]+)", first_line) or None


def source_file(function: Any) -> str | None:
    """Return the file that defines a Python function, under its decorators. None for anything else."""
    code = getattr(inspect.unwrap(function), "__code__", None) if inspect.isfunction(function) else None
    if code is None or code.co_filename.startswith(os.path.dirname(__file__)):
        return None
    return str(code.co_filename)
