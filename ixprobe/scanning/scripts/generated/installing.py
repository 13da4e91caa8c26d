"""Put functions in the place of the stack's, in this process only."""

import contextlib
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from importlib import metadata
from typing import Any

import torch

_HERE = os.path.dirname(os.path.abspath(__file__))
_ADVICE = "run `ixprobe scan`, `verify` and `bind` here, and install the plug-in again"
_originals: dict[str, Callable[..., Any]] = {}
_libraries: list[Any] = []  # a kernel lasts only as long as its library


def require_versions(versions: dict[str, str]) -> None:
    """Raise unless these are the installed distributions."""
    for name, wanted in versions.items():
        try:
            installed = metadata.version(name)
        except metadata.PackageNotFoundError:
            installed = "none"
        if installed != wanted:
            raise RuntimeError(f"bound-kernels was made for {name} {wanted}, and this stack has {installed}; {_ADVICE}")


def _rebind_copies(original: Any, replacement: Callable[..., Any]) -> None:
    """Replace the copies that `from module import name` has made, except those that our kernels call."""
    for module in filter(inspect.ismodule, list(sys.modules.values())):
        names = vars(module)
        if not str(names.get("__file__")).startswith(_HERE + os.sep):
            names.update({name: replacement for name, value in list(names.items()) if value is original})


def retire(name: str, replacement: Callable[..., Any], *, is_signature_known: bool) -> None:
    """Prepare to replace the stack's function of this name, if it has one: check its signature, and keep it."""
    module_name, _, attribute = name.rpartition(".")
    original = getattr(sys.modules[module_name], attribute, None)
    is_ours = getattr(original, "__module__", None) == replacement.__module__  # it was a copy of another replaced name
    if is_signature_known and inspect.isfunction(original) and not is_ours:
        found, wanted = inspect.signature(original), inspect.signature(replacement)
        if list(found.parameters) != list(wanted.parameters):
            raise RuntimeError(f"bound-kernels was made for {name}{wanted}, and this stack has {found}; {_ADVICE}")
    if original is not None and not is_ours:
        _originals[name] = original
        _rebind_copies(original, replacement)


def replace_op(
    name: str, replacement: Callable[..., Any], schema: str, providers: list[str], device: str | None
) -> None:
    """Make a function the kernel of an op. An op that the stack lacks is defined with the schema."""
    for provider in providers:  # torch aborts if a library defines the op after we have
        with contextlib.suppress(ImportError):
            importlib.import_module(provider)
    namespace, _, op = name.partition("::")
    library = torch.library.Library(namespace, "FRAGMENT")
    _libraries.append(library)
    if not hasattr(getattr(torch.ops, namespace), op):
        library.define(op + schema)
        library.impl(op, replacement, "CompositeExplicitAutograd")
        library.impl(op, (lambda *_: None) if schema.endswith("()") else replacement, "Meta")
        return
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns that a kernel is overridden
        library.impl(op, replacement, torch._C._dispatch_key_for_device(device))


def differs(value: Any, usual: Any) -> bool:
    """Tell whether an argument asks for more than the bound kernel does."""
    return isinstance(value, torch.Tensor) or bool(value != usual)


def original(name: str, parameter: str) -> Callable[..., Any]:
    """Return the stack's own function, for a call that the bound kernel cannot serve."""
    if name not in _originals:
        raise NotImplementedError(f"{name} is served by bound-kernels, which cannot take this {parameter}")
    return _originals[name]


_is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)  # torch 2.3 brought it


def write_back(given: torch.Tensor | None, written: torch.Tensor) -> torch.Tensor:
    """Copy a result into the caller's tensor, if there is one and the result is not a view of it already."""
    if given is None:
        return written
    # Eager torch refuses a copy between views whose strides differ, as they can for one token. A traced tensor has
    # no address to compare.
    if type(given) is torch.Tensor and not _is_compiling() and given.data_ptr() == written.data_ptr():
        return given
    return given.copy_(written.reshape(given.shape))
