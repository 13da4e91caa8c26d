"""The start of bindings.py: what its generated functions have in common."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import logging
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

_Function = TypeVar("_Function", bound=Callable[..., Any])
_HERE = os.path.dirname(os.path.abspath(__file__))
_is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
_libraries: list[Any] = []  # an op lasts only as long as its library


def _import_parents(name: str) -> None:
    """Import the modules in a function's dotted name."""
    parts = name.split(".")
    owner = importlib.import_module(parts[0])
    for length, part in enumerate(parts[1:-1], 2):
        owner = getattr(owner, part, None) or importlib.import_module(".".join(parts[:length]))


def _import_until_defined(op: str, modules: list[str]) -> None:
    """Import the modules that may register an op, until one has."""
    namespace, _, name = op.partition("::")
    for module in modules:
        if not hasattr(getattr(torch.ops, namespace), name) and importlib.util.find_spec(module.partition(".")[0]):
            importlib.import_module(module)


@functools.cache
def _load(relative_path: str) -> Any:
    """Import a file by its path. Its folder stays importable, behind the installed packages."""
    path = os.path.normpath(os.path.join(_HERE, relative_path))
    spec = importlib.util.spec_from_file_location(re.sub(r"\W", "_", f"{__name__}_{relative_path}"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, os.path.dirname(path))
    spec.loader.exec_module(module)
    sys.path.remove(os.path.dirname(path))
    sys.path.append(os.path.dirname(path))
    return module


@functools.cache
def _log_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _contiguous(results: Any) -> Any:
    if isinstance(results, tuple | list):
        return tuple(map(_contiguous, results))
    return results.contiguous()


def _compilable(schema: str, allocate: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Show a function to torch.compile as one op, so that it still chooses a kernel on every call."""

    def decorate(function: _Function) -> _Function:
        name = function.__name__
        while hasattr(torch.ops.bound_kernels, name):  # another copy of this module has it
            name += "_"

        def run(*arguments: Any) -> Any:
            results = function(*arguments)
            return None if schema.endswith("()") else _contiguous(results)

        library = torch.library.Library("bound_kernels", "FRAGMENT")
        library.define(name + schema)
        library.impl(name, run, "CompositeExplicitAutograd")
        library.impl(name, allocate, "Meta")
        _libraries.append(library)
        op = getattr(torch.ops.bound_kernels, name).default

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if _is_compiling():
                return op(*arguments, **keywords)
            return function(*arguments, **keywords)

        return cast(_Function, call)

    return decorate
