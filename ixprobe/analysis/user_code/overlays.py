"""Recognise files that are meant to be copied over a package of the stack, and find what that would break in it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from ixprobe.analysis.python import uses
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.uses import FailingUse
from ixprobe.analysis.user_code.code import PythonFile
from ixprobe.formats.python.model import Definition
from ixprobe.formats.python.signatures import breaks_callers


def _module_under(path: str, package: str) -> tuple[str, str] | None:
    """Return the last folder of a path that is named like the package, and the file's module name from there."""
    above, found, below = f"/{path}".rpartition(f"/{package}/")
    if not found:
        return None
    parts = [package, *below.removesuffix(".py").split("/")]
    return above, ".".join(part for part in parts if part != "__init__")


def _is_overlay(files: dict[str, PythonFile], package: str, stack_modules: Collection[str]) -> bool:
    """Tell whether files in a folder named like a package replace some of its modules, and are no whole copy of it."""
    in_package = [name for name in stack_modules if name.partition(".")[0] == package]
    is_whole = package in files and 2 * len(files) > len(in_package)
    return not is_whole and any(name in stack_modules for name in files if name != package)


def find(files: Collection[PythonFile], stack_modules: Collection[str]) -> dict[str, PythonFile]:
    """Return the overlay files by their paths, each with the name that it will have in the stack."""
    found: dict[str, PythonFile] = {}
    for package in {name for name in stack_modules if "." not in name}:
        by_folder: dict[str, dict[str, PythonFile]] = defaultdict(dict)
        for file in files:
            place = _module_under(os.path.normpath(file.path), package)
            if place:
                by_folder[place[0]][place[1]] = replace(file, module=place[1])
        for group in by_folder.values():
            if _is_overlay(group, package, stack_modules):
                found |= {file.path: file for file in group.values()}
    return found


def _definitions(scope: Definition) -> dict[str, Definition]:
    """Return a module's functions and classes, and the members of those classes."""
    found = {inner.name: inner for inner in scope.body.inner}
    for inner in scope.body.inner:
        if inner.is_class:
            found |= _definitions(inner)
    return found


def _changed_names(old: Definition, new: Definition) -> set[str]:
    """Return the names that the new module has dropped, or whose parameters it has changed."""
    names = set(old.body.names) - set(new.body.names)
    after = _definitions(new)
    for name, before in _definitions(old).items():
        if before.is_function and name in after and breaks_callers(before.signature, after[name].signature):
            is_constructor = before.short_name == "__init__" and before.parent
            names.add(before.parent.short_name if is_constructor and before.parent else before.short_name)
    return names


def _failing_uses(graph: Graph, name: str, replaced: str, overlaid: Collection[str]) -> Iterator[FailingUse]:
    for module in graph.modules.mentioning(name, whole_words=True):
        if module.name not in overlaid:
            yield from uses.failing_of_name(graph, module, name, lambda dotted: dotted.startswith(f"{replaced}."))


def broken_in_the_stack(before: Graph, after: Graph, overlaid: Collection[str]) -> Iterator[FailingUse]:
    """Yield each use in the stack's other modules that works now, and fails once the overlay is copied."""
    for replaced in overlaid:
        old, new = before.modules.get(replaced), after.modules.get(replaced)
        for name in sorted(_changed_names(old, new)) if old and new else ():
            failing = [use for use in _failing_uses(after, name, replaced, overlaid) if not use.is_guarded]
            known = _failing_uses(before, name, replaced, overlaid) if failing else ()
            places = {(use.call.caller.name, use.call.line) for use in known}
            yield from (use for use in failing if (use.call.caller.name, use.call.line) not in places)
