"""The pieces of generated Python: safe names, fixed parts, and calls of an operation's helpers."""

import ast
import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.scanning import scripts

Locate = Callable[[str], str]  # gives the path of a project's file, as the generated module finds it
_SCHEMA_TYPES = {"Tensor": "Tensor", "Tensor | None": "Tensor?", "int": "int", "float": "float", "bool": "bool"}


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def identifier(text: str) -> str:
    """Return the text as a Python name."""
    name = re.sub(r"\W", "_", text, flags=re.ASCII)
    if name[0].isdigit():
        return f"_{name}"
    return name if is_name(name) else f"{name}_"


def attribute_chain(root: str, names: Iterable[str]) -> str:
    """Return an expression that reads each name from the one before. What is no Python name stays a string."""
    for name in names:
        root = f"{root}.{name}" if is_name(name) else f"getattr({root}, {name!r})"
    return root


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def fixed_part(name: str) -> str:
    """Return the source of one of the modules in scanning/scripts/generated."""
    return (Path(scripts.__file__).parent / "generated" / f"{name}.py").read_text(encoding="utf-8")


def annotations(operation: Operation) -> dict[str, str | None]:
    """Return the type of each parameter as a schema spells it; None for one that a schema cannot hold."""
    types = {}
    for parameter in operation.functions[operation.name].args.args:
        written = ast.unparse(parameter.annotation).replace("torch.", "") if parameter.annotation else ""
        types[parameter.arg] = _SCHEMA_TYPES.get(written)
    return types


def schema_of(operation: Operation) -> str | None:
    """Return the operation's signature as a torch schema, or None if its annotations do not give one."""
    parameters = []
    for name, kind in annotations(operation).items():
        if kind is None:
            return None
        if name in operation.writes:
            kind = kind.replace("Tensor", f"Tensor({chr(ord('a') + operation.writes.index(name))}!)")
        parameters.append(f"{kind} {name}")
    results = ", ".join("Tensor" for _ in operation.results)
    return f"({', '.join(parameters)}) -> {results if len(operation.results) == 1 else f'({results})'}"


class Helpers:
    """The functions of operations that one generated module calls. A built-in one is copied into the module."""

    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self._defined: set[str] = set()
        self._pending: list[str] = []
        self.imports: set[str] = set()  # the standard modules that the copies need

    def _copy(self, operation: Operation, function: str, name: str) -> str:
        source = ast.get_source_segment(operation.source, operation.functions[function]) or ""
        self.imports.update(re.findall(r"\b(math|itertools)\.", source))
        return source.replace(f"def {function}(", f"def {name}(", 1)

    def call(self, operation: Operation, function: str, values: Mapping[str, str]) -> str:
        """Return a call of one of an operation's functions. `values` has an expression for each of its parameters."""
        arguments = ", ".join(values[parameter] for parameter in operation.parameters_of(function))
        if not operation.is_built_in:
            return f"_load({self._locate(str(operation.file))!r}).{function}({arguments})"
        name = f"_{operation.name}_{'reference' if function == operation.name else function}"
        if name not in self._defined:
            self._defined.add(name)
            self._pending.append(self._copy(operation, function, name))
        return f"{name}({arguments})"

    def new_definitions(self) -> list[str]:
        """Return the copies that the calls since the last time need."""
        pending, self._pending = self._pending, []
        return pending
