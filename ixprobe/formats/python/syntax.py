"""Parse Python source, and resolve relative imports."""

import ast
import warnings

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
