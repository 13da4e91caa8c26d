"""Parsing a file, and the module that a relative import means."""

import ast
import warnings

NOT_PARSED = (SyntaxError, ValueError, RecursionError)


def absolute_module(node: ast.ImportFrom, module: str, file: str) -> str:
    if not node.level:
        return node.module or ""
    package = module if file.endswith("__init__.py") else module.rpartition(".")[0]
    return ".".join(filter(None, [package.rsplit(".", node.level - 1)[0], node.module]))


def parse(source: str, file: str) -> ast.Module:
    """Raises one of NOT_PARSED for a file that does not parse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source, file)
