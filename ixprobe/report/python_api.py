"""The names that a module or class offers, as rows of a report."""

from collections.abc import Iterator

from ixprobe.formats.python import model
from ixprobe.formats.python.model import Binding, Definition
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.report.tables import PythonName


def _telling(bindings: list[Binding]) -> Binding:
    """Of all that a name is bound to: an import before its fallback, and source before what an import showed."""
    plain = [each._replace(value=model.unguarded(each.value)) for each in bindings]
    written = [each for each in plain if each.line] or plain
    return next((each for each in written if isinstance(each.value, model.ImportFrom)), written[-1])


def _alias(value: model.Expression) -> str:
    """The dotted name that an attribute was set to, if that is all it is."""
    value = model.unguarded(value)
    if isinstance(value, model.Attribute) and _alias(value.owner):
        return f"{_alias(value.owner)}.{value.name}"
    if isinstance(value, model.Defined):
        return value.definition.short_name
    if isinstance(value, model.Name | model.ImportFrom):
        return value.name
    return value.module if isinstance(value, model.Import) else ""


def _defined(row: PythonName, inner: Definition) -> Iterator[PythonName]:
    if inner.is_function:
        yield row._replace(kind="function", signature=inner.signature)
        return
    yield row._replace(kind="class", signature=f"({', '.join(inner.base_names)})")
    yield from names_in(inner)


def names_in(definition: Definition) -> Iterator[PythonName]:
    """Imports count as API only where they are meant as re-exports: in a package, or in __all__."""
    module, body = definition.module, definition.body
    imported = {site.line for site in body.imports}
    for name, bindings in body.bindings.items():
        value, line, _ = _telling(bindings)
        row = PythonName(f"{definition.name}.{name}", "attribute", "", module.file, str(line or ""))
        is_import = line in imported or not line
        if isinstance(value, model.Defined) and value.definition.short_name in (name, "<lambda>"):
            yield from _defined(row, value.definition)
        elif isinstance(value, model.NativeFunction):
            yield row._replace(kind="native", signature=OVERLOAD_SEPARATOR.join(value.signatures), file=value.library)
        elif isinstance(value, model.ImportFrom | model.SeenFunction) and is_import:
            if module.file.endswith("__init__.py") or name in (module.body.exported or ()) or not line:
                yield row._replace(kind="import", signature=f"{value.module}.{value.name}")
        elif not (isinstance(value, model.Import) and is_import) and name != "__all__":
            yield row._replace(signature=_alias(value))
