"""The outline of a dependency's module: what the stack may import from it. It is cached by the file's content."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.python import model, module_index, statements, syntax
from ixprobe.formats.python.model import Definition
from ixprobe.scanning.stack_context import StackContext

from . import rows

_GLOBAL_STATEMENT = re.compile(r"global ([\w, ]+)")


@dataclass(frozen=True)
class Outline:
    file: str
    is_open: bool = True  # it may have names that its source does not show
    names: list[str] = field(default_factory=list)
    stars: list[str] = field(default_factory=list)  # the modules that it imports every name from
    signatures: dict[str, str] = field(default_factory=dict)  # of the names that are only an undecorated function
    imports: dict[str, list[str]] = field(default_factory=dict)  # the module and name behind each name only imported


def parse(context: StackContext, module: str, file: str) -> Definition | None:
    """Parse a module's source. Return None if it cannot be read."""
    try:
        source = rows.source_of(context, file)
        tree = syntax.parse(source, module)
    except rows.UNREADABLE:
        return None
    definition = statements.module_of(tree, source, name=module, file=file)
    definition.why_open = module_index.why_open(tree, source)
    return definition


def _declared_global(module: Definition) -> list[str]:
    """Return the names that a function of the module may set."""
    source = module.lines.between(*module.span) if module.lines else ""
    return " ".join(_GLOBAL_STATEMENT.findall(source)).replace(",", " ").split()


def _outline_of(module: Definition) -> Outline:
    body = module.body
    outline = Outline(
        file=module.file,
        is_open=bool(module.why_open) or "__getattr__" in body.bindings,
        names=[*body.bindings, *_declared_global(module)],
        stars=[star.module for star in body.stars],
    )
    for name, bindings in body.bindings.items():
        value = bindings[0].value if len(bindings) == 1 else None
        if isinstance(value, model.ImportFrom):
            outline.imports[name] = [value.module, value.name]
        elif isinstance(value, model.Defined) and value.definition.is_function and not value.definition.decorators:
            outline.signatures[name] = value.definition.signature
    return outline


def read(context: StackContext, module: str, file: str) -> Outline:
    """Return a module's outline. That of an unreadable file is open, and has no names."""

    def work() -> Outline:
        parsed = parse(context, module, file)
        if parsed is None:
            return Outline(file)
        outline = _outline_of(parsed)
        rows.break_cycles(parsed)
        return outline

    return context.cached(file, ("outline", module), work, lambda data: Outline(**data))
