"""One module's rows in the report, from its source and from what importing it showed. Runs in a worker process."""

import ast
import base64
import importlib.util
import json
import os
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from ixprobe import profiles
from ixprobe.formats.python import (
    flow,
    module_index,
    redaction,
    registrations,
    runtime_names,
    statements,
    syntax,
)
from ixprobe.formats.python.model import Definition
from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.report import python_api
from ixprobe.report.model import Replacement
from ixprobe.report.tables import LISTED, ModuleRow, PythonName
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import limits, paths, secrets
from ixprobe.support.errors import InputError, describe

from .compiled import CompiledModule
from .live import Additions

# Files that stand for a module and hold no source.
_NOT_READ = {".pyc": "only its bytecode is there, which is not read", ".pyi": "only a stub of it is there"}
UNREADABLE = (*syntax.NOT_PARSED, MemoryError, OSError, InputError)
_QUICK_AND_SMALL = 4
_SIGNS_OF_OPS = ("library", "Library", ".define(", "custom_op(", "triton_op(")


@dataclass(frozen=True)
class ModuleRows:
    module: ModuleRow
    names: list[PythonName]
    seen: list[SeenRow] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)
    has_stars: bool = False
    problem: str | None = None
    foreign: frozenset[str] = frozenset()  # what it imports from other packages

    @staticmethod
    def restored(data: Any) -> "ModuleRows":
        return ModuleRows(
            module=ModuleRow._make(data["module"]),
            names=list(map(PythonName._make, data["names"])),
            seen=list(map(SeenRow._make, data["seen"])),
            replaced=[Replacement(**each) for each in data["replaced"]],
            has_stars=data["has_stars"],
            problem=data["problem"],
            foreign=frozenset(data["foreign"]),
        )


def _bare(row: ModuleRow) -> Definition:
    return Definition(kind="module", short_name=row.module, file=row.file)


def _take_apart(definition: Definition) -> None:
    """Workers collect no cycles, and a definition and its parent make one that holds the whole syntax tree."""
    for inner in definition.body.inner:
        if inner.is_class:
            _take_apart(inner)
    vars(definition).clear()


def _rows(row: ModuleRow, module: Definition, additions: Additions, problem: str | None = None) -> ModuleRows:
    runtime_names.apply(module, additions.rows)
    made = ModuleRows(
        module=row,
        names=[PythonName(row.module, "module", "", row.file, ""), *python_api.names_in(module)],
        seen=additions.rows,
        replaced=additions.replaced,
        has_stars=bool(module.body.stars),
        problem=problem,
    )
    _take_apart(module)
    return made


def unread(name: str, file: str, problem: str) -> ModuleRows:
    row = ModuleRow(name, file, why_open="its file could not be read")
    return _rows(row, _bare(row), Additions(set()), problem=f"{file} {problem}")


def of_compiled(module: CompiledModule) -> ModuleRows:
    row = ModuleRow(module.name, module.file, why_open=module.why_open)
    return _rows(row, _bare(row), Additions(set(), rows=module.members))


def of_listed(module: CompiledModule) -> ModuleRows:
    made = of_compiled(module)
    return replace(made, module=made.module._replace(was_imported="" if module.why_open else LISTED))


def _words(names: set[str]) -> str:
    return " ".join(sorted(filter(None, names)))


def _packed(source: str) -> str:
    return base64.b64encode(zlib.compress(source.encode(), _QUICK_AND_SMALL)).decode()


def source_of(context: StackContext, file: str) -> str:
    if context.files.size(file) > limits.PYTHON_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.PYTHON_FILE_BYTES // limits.MIB} MiB")
    with context.open(file) as opened:
        return secrets.redact_source(importlib.util.decode_source(opened.read()))


def _may_register_ops(text: str) -> bool:
    return any(sign in text for sign in (*_SIGNS_OF_OPS, *profiles.op_helpers()))


def _ops_in(tree: ast.Module, module: str) -> str:
    registered = registrations.registered_in(tree, module, profiles.op_helpers())
    return json.dumps(vars(registered)) if registered.ops or registered.unread else ""


def _with_survey(row: ModuleRow, found: module_index.Survey) -> ModuleRow:
    return row._replace(
        bases=_words(found.bases),
        patches=_words(found.patches),
        assigned=_words(found.assigned),
        registers=_words(found.registers),
    )


def _foreign(found: module_index.Survey, packages: Collection[str]) -> frozenset[str]:
    return frozenset(each for each in found.imported if each.partition(":")[0].partition(".")[0] not in packages)


def _from_source(
    context: StackContext, name: str, file: str, packages: Collection[str]
) -> tuple[ModuleRow, Definition, frozenset[str]]:
    source = source_of(context, file)
    tree = syntax.parse(source, file)
    found = module_index.survey(tree, source, list(flow.statements(tree)))
    kept = redaction.redacted(tree, source, packages=packages, words=profiles.platforms().known)
    row = ModuleRow(
        module=name,
        file=file,
        why_open=found.why_open,
        ops=_ops_in(tree, name) if _may_register_ops(source) else "",
        source=_packed(kept),
    )
    module = statements.module_of(tree, source, name=name, file=file)
    module.body  # noqa: B018 (read here, where its errors are the file's)
    return _with_survey(row, found), module, _foreign(found, packages)


def read(context: StackContext, name: str, file: str, *, live: LiveModule | None, packages: set[str]) -> ModuleRows:
    """`packages` are all those that are read."""
    problem = _NOT_READ.get(os.path.splitext(file)[1])
    row = ModuleRow(name, file, why_open=problem or "")
    module, additions = _bare(row), Additions(rivals=packages)
    foreign: frozenset[str] = frozenset()
    if file.endswith(".py"):
        try:
            row, module, foreign = _from_source(context, name, file, packages)
        except UNREADABLE as error:
            return unread(name, file, f"could not be read: {describe(error)}")
    elif paths.is_shared_object_name(file):
        row = row._replace(why_open="it is compiled, and was not imported")
    if live and not file.endswith(".pyi"):
        additions.take(module, live)
        row = row._replace(was_imported="imported")
    return replace(_rows(row, module, additions, problem), foreign=foreign)
