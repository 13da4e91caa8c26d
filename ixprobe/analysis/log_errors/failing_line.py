"""Find the last line of a traceback in the scanned source, and tell under which condition it runs."""

import re
from collections.abc import Iterator

from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.problem import Site
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition
from ixprobe.report.tables import ModuleRow

_VARIABLE = re.compile(r"(?<![\w.])\w+")
_USED_VARIABLE = re.compile(r"(?<![\w.])(?!self\b)\w+(?=[.(\[])")
_BASE_CLASSES = re.compile(r"\s*class \w+\((.*)\):")
_NEARBY_LINES = 20


def variables_used(line: str) -> list[str]:
    """Return the variables that a line of source calls, indexes, takes an attribute of, or derives a class from."""
    bases = _BASE_CLASSES.match(line)
    if bases:
        return _VARIABLE.findall(bases[1])
    return _USED_VARIABLE.findall(line)


def condition_text(guard: model.Guard) -> str:
    """Return the conditions around a statement, joined with `and`, in words that can follow an "if"."""
    texts = []
    for condition in guard.conditions:
        if condition.is_a_handler:
            texts.append("an earlier error was caught")
        elif condition.text:
            texts.append(condition.text)
    return " and ".join(texts)


def _path_from_package(row: ModuleRow) -> str:
    """Return a module's path from its top-level package down, such as `vllm/utils/__init__.py`."""
    depth = row.module.count(".") + 1
    if row.file.endswith("__init__.py"):
        depth += 1
    return "/".join(row.file.split("/")[-depth:])


def _module_at(graph: Graph, frame: Site) -> Definition | None:
    """Return the scanned module of a traceback frame.

    The log may come from another mount point, so paths need to match only from the package's folder down.
    """
    file_name = frame.path.rpartition("/")[2]
    rows = [row for row in graph.modules.rows.values() if row.file.endswith(file_name)]
    for row in sorted(rows, key=lambda row: row.file != frame.path):  # the exact path first
        if f"/{frame.path}".endswith(f"/{_path_from_package(row)}"):
            return graph.modules.get(row.module)
    return None


def scope_of(graph: Graph, frames: list[Site]) -> Definition | None:
    """Return the innermost function, class or module around the last frame of a traceback."""
    if not frames:
        return None
    line = frames[-1].line or 0
    scope = _module_at(graph, frames[-1])
    while scope:
        enclosing = [inner for inner in scope.body.inner if inner.span[0] <= line <= inner.span[1]]
        if not enclosing:
            return scope
        scope = enclosing[-1]
    return None


def _assignments_read_by(graph: Graph, scope: Definition, condition: str) -> Iterator[str]:
    """Yield the source line that last sets each variable of a condition."""
    for name in dict.fromkeys(_VARIABLE.findall(condition)):
        bindings = scope.body.bindings.get(name) or scope.module.body.bindings.get(name, [])
        for binding in bindings[-1:]:
            source = "".join(graph.modules.source(scope.module.name, binding.line, binding.line))
            if re.match(rf"\s*{name}\b.*=", source):
                yield source.strip()


def why_it_raises(graph: Graph, frames: list[Site]) -> Iterator[str]:
    """Yield the condition around the `raise` that ends a traceback, and the lines that set what it reads."""
    scope = scope_of(graph, frames)
    if scope is None:
        return
    conditions = [condition_text(raised.guard) for raised in scope.body.raises if raised.line == frames[-1].line]
    for condition in filter(None, conditions):
        yield f"it raises if {condition}"
        for assignment in _assignments_read_by(graph, scope, condition):
            yield f"where {assignment}"


def library_search(graph: Graph, frames: list[Site]) -> str | None:
    """Return the line with ctypes' `find_library` that comes shortly before the `raise` that ends a traceback."""
    scope = scope_of(graph, frames)
    if scope is None:
        return None
    last = frames[-1].line or 0
    lines = graph.modules.source(scope.module.name, max(last - _NEARBY_LINES, scope.span[0], 1), last)
    searches = [line.strip() for line in lines if "find_library(" in line]
    return searches[-1] if searches else None


def condition_of_import(graph: Graph, frames: list[Site]) -> str:
    """Return the condition around the import that ends a traceback, or "" if it always runs."""
    scope = scope_of(graph, frames)
    if scope is None:
        return ""
    for site in scope.body.imports:
        if site.line == frames[-1].line and not any(condition.is_a_handler for condition in site.guard.conditions):
            return condition_text(site.guard)
    return ""


def variable_behind(graph: Graph, package: str, condition: str) -> str | None:
    """Return the environment variable that a package names after a word of a condition, as KERAS_BACKEND is."""
    for word in _VARIABLE.findall(condition):
        variable = f"{package}_{word.strip('_')}".upper()
        for quoted in (f'"{variable}"', f"'{variable}'"):
            if any(graph.modules.mentioning(quoted, within=package)):
                return variable
    return None
