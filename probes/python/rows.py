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

from isal import isal_zlib

from ixprobe import profiles
from ixprobe.formats.python import (
    flow,
    module_index,
    redaction,
    registrations,
    runtime_names,
    skeleton,
    skimming,
    statements,
    syntax,
)
from ixprobe.formats.python.model import Definition
from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.report import python_api
from ixprobe.report.model import Replacement
from ixprobe.report.tables import LISTED, NOT_SURVEYED, ModuleRow, PythonName
from ixprobe.scanning.probe import ProbeContext
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.scanning.stack_context import Groundwork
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


def _packed(source: str, *, is_stored: bool) -> str:
    packed = zlib.compress(source.encode(), _QUICK_AND_SMALL) if is_stored else isal_zlib.compress(source.encode(), 1)
    return base64.b64encode(packed).decode()


def source_of(context: ProbeContext, file: str) -> str:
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


def unparsed(name: str, file: str) -> ModuleRows:
    return ModuleRows(ModuleRow(name, file, why_open=NOT_SURVEYED), names=[PythonName(name, "module", "", file, "")])


def skimmed(name: str, file: str, source: str, packages: Collection[str]) -> ModuleRows:
    """With its survey and its ops. Its names are left to whoever parses it. Raises NotPlain."""
    code, bare = skimming.code_of(source), unparsed(name, file)
    found = skimming.survey_of(source, code)
    row = _with_survey(bare.module, found)
    if _may_register_ops(code):
        row = row._replace(ops=_ops_in(syntax.parse(source, file), name))
    return replace(bare, module=row, foreign=_foreign(found, packages))


def with_what_was_seen(made: ModuleRows, source: str, live: LiveModule, packages: set[str]) -> ModuleRows:
    """Of one that was skimmed, and then imported. Most questions lead to it, so it is redacted while it is parsed."""
    row, additions = made.module, Additions(rivals=packages)
    tree = skeleton.parse(source, row.file)
    module = statements.module_of(tree, source, name=row.module, file=row.file)
    additions.take(module, live)
    _take_apart(module)
    kept = redaction.redacted(tree, source, packages=packages, words=profiles.platforms().known)
    row = row._replace(was_imported="imported", source=_packed(kept, is_stored=False))
    return replace(made, module=row, seen=additions.rows, replaced=additions.replaced)


def _from_source(
    context: ProbeContext, name: str, file: str, packages: Collection[str]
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
        source=_packed(kept, is_stored=not Groundwork(context).options.is_for_one_question),
    )
    module = statements.module_of(tree, source, name=name, file=file)
    module.body  # noqa: B018 (read here, where its errors are the file's)
    return _with_survey(row, found), module, _foreign(found, packages)


def read(context: ProbeContext, name: str, file: str, *, live: LiveModule | None, packages: set[str]) -> ModuleRows:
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
