"""Read an operation's file without running it: its signature, its cases and its helpers."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ixprobe.formats.python import syntax
from ixprobe.report.verifications import Sizes
from ixprobe.scanning import scripts
from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.records import typed
from ixprobe.support.text import did_you_mean, read_user_text

BUILT_IN_FOLDER = Path(scripts.__file__).absolute().parent / "ixprobe_verify/operations"
_USUAL_DTYPES = ["float16", "bfloat16"]
_NOT_VALUES = ("inputs", "comparable", "typical_size", "sizes", "flattened")  # the functions that ixprobe itself calls

Values = Annotated[list[bool | int | float | str], Field(min_length=1)]


@dataclass(frozen=True)
class _Constants:
    CASES: dict[str, Values]
    LARGE_CASES: list[Sizes] = field(default_factory=list)
    WRITES: list[str] = field(default_factory=list)
    RESULTS: list[str] | None = None
    LAYOUTS: list[str] = field(default_factory=list)
    EXACT: bool = False


@dataclass(frozen=True)
class Operation:
    name: str
    file: Path
    source: str
    parameters: list[str]
    axes: dict[str, list[bool | int | float | str]]  # the values of each size; the first ones make the base case
    large_cases: list[Sizes]  # each changes some sizes of the base case
    writes: list[str]  # the parameters that are written to
    results: list[str]
    layouts: list[str]  # the helpers that give a view of an argument in another layout
    is_exact: bool
    functions: dict[str, ast.FunctionDef]  # all at the top level of its file

    @property
    def is_built_in(self) -> bool:
        return self.file.parent == BUILT_IN_FOLDER

    @property
    def helpers(self) -> dict[str, list[str]]:
        """Return the parameters of each function that a `call` may name."""
        public = [name for name in self.functions if not name.startswith("_")]
        return {name: self.parameters_of(name) for name in public if name not in (self.name, *_NOT_VALUES)}

    def parameters_of(self, function: str) -> list[str]:
        return [parameter.arg for parameter in self.functions[function].args.args]


def built_in_names() -> list[str]:
    return sorted(file.stem for file in BUILT_IN_FOLDER.glob("[!_]*.py"))


def parse_file(file: Path) -> tuple[str, ast.Module]:
    """Return the text and the syntax tree of a user's Python file. A syntax error names its line."""
    source = read_user_text(file, limits.PYTHON_FILE_BYTES)
    try:
        return source, syntax.parse(source, str(file))
    except SyntaxError as error:
        raise InputError(f"{file}:{error.lineno or 1}: not valid Python: {error.msg}") from error
    except syntax.NOT_PARSED as error:
        raise InputError(f"{file}: not valid Python: {describe(error)}") from error


def _constants(tree: ast.Module, file: Path) -> _Constants:
    values, lines = {}, {}
    for statement in tree.body:
        target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
        if not isinstance(target, ast.Name) or target.id not in _Constants.__annotations__:
            continue
        lines[target.id] = statement.lineno
        try:
            values[target.id] = ast.literal_eval(getattr(statement, "value", ""))
        except (ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"{file}:{statement.lineno}: {target.id} must be written out as a literal") from error
    if "CASES" not in values:
        raise InputError(f'{file}:1: an operation needs CASES, such as CASES = {{"tokens": [7, 1, 65]}}')
    for name, value in values.items():  # one by one, so that an error has its own line
        typed(_Constants, {"CASES": {}, name: value}, f"{file}:{lines[name]}")
    return typed(_Constants, values, str(file))


def _plain_parameters(function: ast.FunctionDef, file: Path) -> list[str]:
    given = function.args
    if given.vararg or given.kwarg or given.kwonlyargs:
        raise InputError(f"{file}:{function.lineno}: {function.name} may have only plain parameters, without * or **")
    return [parameter.arg for parameter in given.posonlyargs + given.args]


def _require_consistent(operation: Operation, line: int) -> None:
    where = f"{operation.file}:{line}"
    for name in operation.writes:
        if name not in operation.parameters:
            raise InputError(f"{where}: WRITES names {name}, which is no parameter of {operation.name}")
    if not operation.writes and not operation.results:
        raise InputError(f"{where}: {operation.name} has neither RESULTS nor WRITES, so nothing could be compared")
    for case in operation.large_cases:
        for key in case.keys() - operation.axes.keys():
            raise InputError(f"{where}: LARGE_CASES sets {key}, which CASES does not have")


def read_operation(file: Path, name: str) -> Operation:
    source, tree = parse_file(file)
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for needed in (name, "inputs"):
        if needed not in functions:
            raise InputError(f"{file}:1: it has no function {needed}{did_you_mean(needed, functions)}")
    constants = _constants(tree, file)
    results = constants.RESULTS
    if results is None:
        results = [] if constants.WRITES else ["out"]
    operation = Operation(
        name=name,
        file=file.absolute(),
        source=source,
        parameters=_plain_parameters(functions[name], file),
        axes={"dtype": list(_USUAL_DTYPES), **constants.CASES},
        large_cases=constants.LARGE_CASES,
        writes=constants.WRITES,
        results=results,
        layouts=constants.LAYOUTS,
        is_exact=constants.EXACT,
        functions=functions,
    )
    _require_consistent(operation, functions[name].lineno)
    return operation


def built_in(name: str) -> Operation | None:
    if name not in built_in_names():
        return None
    return read_operation(BUILT_IN_FOLDER / f"{name}.py", name)
