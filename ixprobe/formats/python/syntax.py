"""Parse Python source, and resolve relative imports."""

import ast
import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from ixprobe.formats.python.model import Definition

NOT_PARSED = (SyntaxError, ValueError, RecursionError)


def absolute_module(node: ast.ImportFrom, module: str, file: str) -> str:
    """Return the absolute name of the module that a `from ... import` reads. `module` and `file` are the importer's."""
    if not node.level:
        return node.module or ""
    package = module if file.endswith("__init__.py") else module.rpartition(".")[0]
    base = package.rsplit(".", node.level - 1)[0]  # each leading dot after the first goes up one package
    return ".".join(filter(None, [base, node.module]))


def parse(source: str, file: str) -> ast.Module:
    """Parse source without printing its warnings. Raise one of NOT_PARSED if it does not parse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source, file)


def unload_bodies(scope: ast.Module | ast.ClassDef) -> None:
    """Drop the statements of a module's functions and methods, until `load_body` parses them again.

    A syntax tree takes thirty times the memory of its text, and most functions of a module are never looked at.
    """
    for statement in scope.body:
        if isinstance(statement, ast.ClassDef):
            unload_bodies(statement)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            statement.body = []


def load_body(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, module: Definition) -> None:
    """Give a function of this module its statements back, with their own line numbers, if they were dropped."""
    if isinstance(function, ast.Lambda) or function.body or module.lines is None:
        return
    text = module.lines.between(function.lineno, function.end_lineno or function.lineno)
    is_indented = text.lstrip("\f")[0].isspace()
    lines_above = "\n" * (function.lineno - 2) + "if True:\n" if is_indented else "\n" * (function.lineno - 1)
    parsed: Any = parse(f"{lines_above}{text}\n", module.file).body[0]
    function.body = parsed.body[0].body if is_indented else parsed.body


@contextlib.contextmanager
def body_loaded(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, module: Definition) -> Iterator[None]:
    """Give a function its statements back while a block runs, and then drop them again."""
    if isinstance(function, ast.Lambda) or function.body:
        yield
        return
    load_body(function, module)
    try:
        yield
    finally:
        function.body = []
