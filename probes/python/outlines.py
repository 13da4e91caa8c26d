"""One module's rows in the report, from its source and from what importing it showed. Runs in a worker process."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ixprobe import ProbeContext, profiles
from ixprobe.analysis.python.modules import Definition
from ixprobe.formats.python import extract
from ixprobe.formats.python.expressions import ModuleFacts
from ixprobe.formats.python.outline import ALWAYS, AT_RUN_TIME, DATA, OPAQUE, Expression, OutlineRow, Scope, SourceRow
from ixprobe.report.model import Replacement
from ixprobe.report.tables import OVERLOAD_SEPARATOR, PythonName
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.support import limits, paths
from ixprobe.support.errors import InputError, describe

from .compiled import empty_scope


class ModuleRows(NamedTuple):
    outline: OutlineRow
    source: SourceRow | None
    names: list[PythonName]
    replaced: list[Replacement]
    has_stars: bool
    problem: str | None = None


# Files that stand for a module and hold no source.
_NOT_READ = {".pyc": "only its bytecode is there, which is not read", ".pyi": "only a stub of it is there"}


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


def _empty(name: str, file: str, why_open: str = "") -> Scope:
    scope = empty_scope(name) | Scope(file=file)
    if why_open:
        scope["open"] = why_open
    return scope


def of_compiled(scope: Scope) -> ModuleRows:
    return _rows(scope)


def unread(name: str, file: str, problem: str) -> ModuleRows:
    return _rows(_empty(name, file, "its file could not be read"))._replace(problem=f"{file} {problem}")


def _rows(scope: Scope, facts: ModuleFacts | None = None, replaced: Sequence[Replacement] = ()) -> ModuleRows:
    name = scope["name"]
    outline = OutlineRow(module=name, bases="", patches="", ops="", outline=_compact(scope))
    source = None
    if facts:
        ops = facts.used_ops | {op[0] for op in scope.get("ops", ())}
        outline = outline._replace(bases=_words(facts.bases), patches=_words(facts.patches), ops=_words(ops))
        source = _function_lines(facts)
    return ModuleRows(
        outline=outline,
        source=source,
        names=[PythonName(name, "module", "", scope["file"], ""), *_names(Definition(scope))],
        replaced=list(replaced),
        has_stars="stars" in scope,
    )


def _words(names: set[str]) -> str:
    return " ".join(sorted(names))


def _function_lines(facts: ModuleFacts) -> SourceRow:
    """Lines outside functions are left empty, since module-level values may be secrets."""
    lines = [b""] * len(facts.lines)
    for first, last in facts.spans:
        lines[first - 1 : last] = facts.lines[first - 1 : last]
    return SourceRow(facts.name, _compact(b"\n".join(lines).decode().split("\n")))


def _from_source(context: ProbeContext, name: str, file: str) -> tuple[Scope, ModuleFacts]:
    if context.files.size(file) > limits.PYTHON_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.PYTHON_FILE_BYTES // limits.MIB} MiB")
    with context.open(file) as opened:
        return extract.outline(opened.read(), name, file, profiles.op_helpers())


def read(context: ProbeContext, name: str, file: str, *, live: LiveModule | None, rivals: set[str]) -> ModuleRows:
    """`rivals` are the packages that may put their own functions in the place of this module's."""
    facts = None
    why_not_read = _NOT_READ.get(os.path.splitext(file)[1])
    if file.endswith(".py"):
        try:
            scope, facts = _from_source(context, name, file)
        except (SyntaxError, ValueError, RecursionError, MemoryError, OSError, InputError) as error:
            return unread(name, file, f"could not be read: {describe(error)}")
    elif paths.is_shared_object_name(file):
        scope = _empty(name, file, "it is compiled, and was not imported")
    else:
        scope = _empty(name, file, why_not_read or "")
    replaced = []
    if live and not file.endswith(".pyi"):
        replaced = list(_add_live(scope, live, rivals))
    return _rows(scope, facts, replaced)._replace(problem=why_not_read)


def _expression(member: list[Any], note: str = "") -> Expression:
    kind, *rest = member
    if kind == "wrapped":
        return ["wrapped", _expression(rest[0], note)]
    forms = {
        "native": member,
        "function": ["seen", *rest, note],
        "module": ["import", *rest],
        "op": ["import", *rest],
        "data": DATA,
    }
    return forms.get(kind, OPAQUE)


def _add_members(scope: Scope, owner: str, members: dict[str, list[Any]], plugins: set[str]) -> Iterator[Replacement]:
    """Source keeps both sides of a branch; the import adds what source cannot show, and what was put in its place."""
    package = owner.partition(".")[0]
    for name, member in members.items():
        bindings = scope["names"].get(name, [])
        if not bindings:
            if not name.startswith("__") or name == "__getattr__" or member[0] == "native":
                value = ["from", *member[1:]] if member[0] == "class" and member[1] != owner else _expression(member)
                # What a star import brings is worked out from source, where both sides of a branch count.
                starred = "stars" in scope and member[0] != "native"
                scope["names"][name] = [[value, ALWAYS, 0 if starred else AT_RUN_TIME]]
            continue
        inner = member[1] if member[0] == "wrapped" else member
        if inner[0] not in ("function", "native", "op"):
            continue
        origin = ".".join(map(str, inner[1:3])) if inner[0] == "function" else inner[1]
        home, values = origin.partition(".")[0], [binding[0] for binding in bindings]
        all_defined = all(isinstance(value, list) and value[0] == "def" for value in values)
        plain = all_defined and not any("decorators" in value[1] for value in values)
        imported_from_there = any(
            isinstance(value, list) and value[0] == "from" and value[1].startswith(home) for value in values
        )
        # A wrapper from torch or the standard library is a decoration, where a plug-in's function is a replacement.
        foreign = (home in plugins and not imported_from_there) or (plain and inner[0] != "function")
        if foreign and (home != package or inner[0] != "function"):
            bindings.append([_expression(member, f"replaced at import by {home}"), ALWAYS, AT_RUN_TIME])
            yield Replacement(f"{owner}.{name}", origin)


def _add_live(scope: Scope, live: LiveModule, plugins: set[str]) -> Iterator[Replacement]:
    scope["imported"] = True
    for name, members in live.classes.items():
        if name not in scope["names"]:
            made = Scope(name=name, line=0, span=[0, 0], bases=[OPAQUE], names={}, calls=[], contexts=[["", [], []]])
            scope["names"][name] = [[["class", made], ALWAYS, AT_RUN_TIME]]
        value = scope["names"][name][-1][0]
        if isinstance(value, list) and value[0] == "class":
            functions = {key: each for key, each in members.items() if each[0] in ("function", "native")}
            yield from _add_members(value[1], f"{scope['name']}.{name}", functions, plugins)
    yield from _add_members(scope, scope["name"], live.members, plugins)


def _names(definition: Definition) -> Iterator[PythonName]:
    """Imports count as API only where they are meant as re-exports: in a package, or in __all__."""
    module = definition.module.scope
    file = module["file"]
    for name, bindings in definition.scope["names"].items():
        written = [binding for binding in bindings if binding[2] != AT_RUN_TIME] or bindings
        value, _, line = next(
            (each for each in written if isinstance(each[0], list) and each[0][0] == "from"), written[-1]
        )
        full, form = f"{definition.name}.{name}", value[0] if isinstance(value, list) else None
        where = (file, str(line) if 0 < line < AT_RUN_TIME else "")
        if form == "def":
            yield PythonName(full, "function", value[1]["signature"], *where)
        elif form == "class":
            yield PythonName(
                full, "class", f"({', '.join(each for each in value[1]['bases'] if isinstance(each, str))})", *where
            )
            yield from _names(definition.inner(value[1]))
        elif form == "native":
            yield PythonName(full, "native", OVERLOAD_SEPARATOR.join(value[2]), value[3], "")
        elif form in ("from", "seen"):
            if file.endswith("__init__.py") or name in module.get("exported", ()) or line == AT_RUN_TIME:
                yield PythonName(full, "import", f"{value[1]}.{value[2]}", *where)
        elif form != "import" and name != "__all__":
            yield PythonName(full, "attribute", value if isinstance(value, str) else "", *where)
