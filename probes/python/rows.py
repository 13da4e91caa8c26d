"""Build one module's rows for the report, from its source and from what importing it showed.

Source files are read in worker processes, so the results are plain data.
"""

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
_COMPRESSION_LEVEL = 4  # fast, and still small
_SIGNS_OF_OPS = ("library", "Library", ".define(", "custom_op(", "triton_op(", "replace_op(")


@dataclass(frozen=True)
class ModuleRows:
    """Everything that the python probe learned about one module."""

    module: ModuleRow
    names: list[PythonName]
    seen: list[SeenRow] = field(default_factory=list)  # the names that its source does not show
    replaced: list[Replacement] = field(default_factory=list)
    has_stars: bool = False  # it uses `from x import *`
    problem: str | None = None  # why it could not be read
    foreign: frozenset[str] = frozenset()  # its imports from other packages, as `module` or `module:name`

    @staticmethod
    def restored(data: Any) -> "ModuleRows":
        """Rebuild an instance from its JSON form in the cache."""
        return ModuleRows(
            module=ModuleRow._make(data["module"]),
            names=list(map(PythonName._make, data["names"])),
            seen=list(map(SeenRow._make, data["seen"])),
            replaced=[Replacement(**replacement) for replacement in data["replaced"]],
            has_stars=data["has_stars"],
            problem=data["problem"],
            foreign=frozenset(data["foreign"]),
        )


def _empty_module(row: ModuleRow) -> Definition:
    return Definition(kind="module", short_name=row.module, file=row.file)


def break_cycles(definition: Definition) -> None:
    """Empty a definition and its classes, so that reference counting frees the syntax tree.

    Workers run without the garbage collector, and a definition and its parent refer to each other.
    """
    for inner in definition.body.inner:
        if inner.is_class:
            break_cycles(inner)
    vars(definition).clear()


def _build_rows(row: ModuleRow, module: Definition, additions: Additions, problem: str | None = None) -> ModuleRows:
    """Add the run-time names to a module and return its rows. The definition is unusable afterwards."""
    runtime_names.apply(module, additions.rows)
    module_rows = ModuleRows(
        module=row,
        names=[PythonName(row.module, "module", "", row.file, ""), *python_api.names_in(module)],
        seen=additions.rows,
        replaced=additions.replaced,
        has_stars=bool(module.body.stars),
        problem=problem,
    )
    break_cycles(module)
    return module_rows


def unread(name: str, file: str, problem: str) -> ModuleRows:
    """Return the rows of a module whose file could not be read."""
    row = ModuleRow(name, file, why_open="its file could not be read")
    return _build_rows(row, _empty_module(row), Additions(set()), problem=f"{file} {problem}")


def of_compiled(module: CompiledModule) -> ModuleRows:
    """Return the rows of a module that is known only from its machine code."""
    row = ModuleRow(module.name, module.file, why_open=module.why_open)
    return _build_rows(row, _empty_module(row), Additions(set(), rows=module.members))


def of_listed(module: CompiledModule) -> ModuleRows:
    """Return the rows of a module that is known only from a pasted listing."""
    module_rows = of_compiled(module)
    was_imported = "" if module.why_open else LISTED
    return replace(module_rows, module=module_rows.module._replace(was_imported=was_imported))


def _join_words(names: set[str]) -> str:
    return " ".join(sorted(filter(None, names)))


def _pack_source(source: str) -> str:
    """Compress source text and encode it in base 64, so that it fits a table cell."""
    return base64.b64encode(zlib.compress(source.encode(), _COMPRESSION_LEVEL)).decode()


def source_of(context: StackContext, file: str) -> str:
    """Return a Python file's text with its secrets redacted. Raise InputError if the file is too large."""
    if context.files.size(file) > limits.PYTHON_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.PYTHON_FILE_BYTES // limits.MIB} MiB")
    with context.open(file) as opened:
        return secrets.redact_source(importlib.util.decode_source(opened.read()))


def _may_register_ops(text: str) -> bool:
    """Tell whether source text has any sign of registering ops. This is cheaper than walking its tree."""
    return any(sign in text for sign in (*_SIGNS_OF_OPS, *profiles.op_helpers()))


def _ops_in(tree: ast.Module, module: str) -> str:
    """Return a module's op registrations as JSON, or an empty string if it has none."""
    registered = registrations.registered_in(tree, module, profiles.op_helpers())
    if registered.ops or registered.unread:
        return json.dumps(vars(registered))
    return ""


def _add_survey(row: ModuleRow, survey: module_index.Survey) -> ModuleRow:
    """Fill the columns that let a reader find the relevant modules without parsing all of them."""
    return row._replace(
        bases=_join_words(survey.bases),
        patches=_join_words(survey.patches),
        assigned=_join_words(survey.assigned),
        registers=_join_words(survey.registers),
    )


def package_of(imported: str) -> str:
    """Return the top-level package of an import that is written as `module` or `module:name`."""
    return imported.partition(":")[0].partition(".")[0]


def _foreign_imports(survey: module_index.Survey, packages: Collection[str]) -> frozenset[str]:
    """Return what a module imports from outside these packages."""
    return frozenset(imported for imported in survey.imported if package_of(imported) not in packages)


def _read_source(
    context: StackContext, name: str, file: str, packages: Collection[str]
) -> tuple[ModuleRow, Definition, frozenset[str]]:
    """Parse a source file. Return the module's row, its definition and its imports from other packages."""
    source = source_of(context, file)
    tree = syntax.parse(source, file)
    survey = module_index.survey(tree, source, list(flow.statements(tree)))
    is_a_framework = package_of(name) in profiles.model_frameworks()
    words = profiles.platforms().known
    redacted = redaction.redacted(tree, source, packages=packages, words=words, is_a_framework=is_a_framework)
    row = ModuleRow(
        module=name,
        file=file,
        why_open=survey.why_open,
        ops=_ops_in(tree, name) if _may_register_ops(source) else "",
        source=_pack_source(redacted),
    )
    module = statements.module_of(tree, source, name=name, file=file)
    module.body  # noqa: B018 (built lazily; build it here, where an error is blamed on this file)
    return _add_survey(row, survey), module, _foreign_imports(survey, packages)


def read(context: StackContext, name: str, file: str, *, live: LiveModule | None, packages: set[str]) -> ModuleRows:
    """Return the rows of one module.

    `live` is what importing it showed, if it was imported. `packages` are all the packages that the scan reads.
    """
    problem = _NOT_READ.get(os.path.splitext(file)[1])
    row = ModuleRow(name, file, why_open=problem or "")
    module = _empty_module(row)
    additions = Additions(rivals=packages)
    foreign: frozenset[str] = frozenset()
    if file.endswith(".py"):
        try:
            row, module, foreign = _read_source(context, name, file, packages)
        except UNREADABLE as error:
            return unread(name, file, f"could not be read: {describe(error)}")
    elif paths.is_shared_object_name(file):
        row = row._replace(why_open="it is compiled, and was not imported")
    if live and not file.endswith(".pyi"):
        additions.collect(module, live)
        row = row._replace(was_imported="imported")
    return replace(_build_rows(row, module, additions, problem), foreign=foreign)
