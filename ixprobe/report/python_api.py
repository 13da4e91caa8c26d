"""List the names that a module or class offers, as rows of the report's API table."""

from collections.abc import Iterator

from ixprobe.formats.python import model
from ixprobe.formats.python.model import Binding, Definition
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.report.tables import PythonName


def _main_binding(bindings: list[Binding]) -> Binding:
    """Choose the binding that best describes a name.

    Source wins over what was seen at run time. The first `from ... import` wins over any fallback; else the last wins.
    """
    unguarded = [binding._replace(value=model.unguarded(binding.value)) for binding in bindings]
    in_source = [binding for binding in unguarded if binding.line]
    candidates = in_source or unguarded
    for binding in candidates:
        if isinstance(binding.value, model.ImportFrom):
            return binding
    return candidates[-1]


def _alias(value: model.Expression) -> str:
    """Return the dotted name that a value is an alias of, or "" if it is any other expression."""
    value = model.unguarded(value)
    if isinstance(value, model.Attribute) and _alias(value.owner):
        return f"{_alias(value.owner)}.{value.name}"
    if isinstance(value, model.Defined):
        return value.definition.short_name
    if isinstance(value, model.Name | model.ImportFrom):
        return value.name
    return value.module if isinstance(value, model.Import) else ""


def _definition_rows(row: PythonName, inner: Definition) -> Iterator[PythonName]:
    """Yield the row of a function, or the rows of a class and its members."""
    if inner.is_function:
        yield row._replace(kind="function", signature=inner.signature)
        return
    yield row._replace(kind="class", signature=f"({', '.join(inner.base_names)})")
    yield from names_in(inner)


def names_in(definition: Definition) -> Iterator[PythonName]:
    """Yield a row for each name in a module or class, and in its nested classes.

    An import counts only if it is meant as a re-export: in an `__init__.py`, in `__all__`, or seen only at run time.
    """
    module, body = definition.module, definition.body
    import_lines = {site.line for site in body.imports}
    for name, bindings in body.bindings.items():
        value, line, _ = _main_binding(bindings)
        row = PythonName(f"{definition.name}.{name}", "attribute", "", module.file, str(line or ""))
        is_import = line in import_lines or not line
        if isinstance(value, model.Defined) and value.definition.short_name in (name, "<lambda>"):
            yield from _definition_rows(row, value.definition)
        elif isinstance(value, model.NativeFunction):
            yield row._replace(kind="native", signature=OVERLOAD_SEPARATOR.join(value.signatures), file=value.library)
        elif isinstance(value, model.ImportFrom | model.SeenFunction) and is_import:
            if module.file.endswith("__init__.py") or name in (module.body.exported or ()) or not line:
                yield row._replace(kind="import", signature=f"{value.module}.{value.name}")
        elif not (isinstance(value, model.Import) and is_import) and name != "__all__":
            yield row._replace(signature=_alias(value))
