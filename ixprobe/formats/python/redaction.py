"""A module's source as a report keeps it. Values outside functions may be secrets, so few of them stay.

Lines keep their numbers. A value that is left out becomes `...`, and comments go, but for those beside a
function's code.
"""

import ast
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ixprobe.formats.python import flow
from ixprobe.formats.python.flow import dotted

SWITCH_VALUE = re.compile(r"(?i)-?\d{0,3}|true|false|yes|no|on|off|none|auto")
_NAME_LIKE = re.compile(r"[\w.\[\], |]{1,200}")
_VERSION = re.compile(r"\d{1,3}(\.\d{1,3}){1,2}(\.dev\d*)?")
# One that could be a line of a string, and end or continue that, stays.
_COMMENT_LINE = re.compile(rb"\n(?<!\\\n)[ \t]*#(?!.*(?:\"\"\"|'''|[\\{}])).*")
_LARGEST_NUMBER = 999
# The place of the argument that is a name, and no value.
_NAMING_CALLS = {
    "getenv": 0,
    "get": 0,
    "setdefault": 0,
    "find_spec": 0,
    "import_module": 0,
    "hasattr": 1,
    "getattr": 1,
    "setattr": 1,
}


class _Span(NamedTuple):
    first_line: int
    first_column: int
    last_line: int
    last_column: int


class _Finder:
    def __init__(self, packages: Collection[str], words: Collection[str]) -> None:
        self._packages, self._words = packages, words
        self.hidden: list[_Span] = []
        self.functions: list[range] = []

    def _is_harmless(self, value: object, *, is_name: bool) -> bool:
        if isinstance(value, int):
            return abs(value) <= _LARGEST_NUMBER
        if not isinstance(value, str):
            return value is None or value is ...
        if value in self._words or SWITCH_VALUE.fullmatch(value) or _VERSION.fullmatch(value):
            return True
        package, dot, _ = value.replace(":", ".").partition(".")
        is_dotted_name = bool(dot) and package in self._packages
        return (is_name or is_dotted_name) and bool(_NAME_LIKE.fullmatch(value.replace(":", ".")))

    def _naming_parts(self, node: ast.AST) -> Iterator[ast.AST | None]:
        """Those whose strings are names by their place."""
        if isinstance(node, ast.Dict):
            yield from node.keys
        elif isinstance(node, ast.Subscript):
            yield node.slice
        elif isinstance(node, ast.AnnAssign):
            yield node.annotation
        elif isinstance(node, ast.Call):
            called = (dotted(node.func) or "").rpartition(".")[2]
            if called in _NAMING_CALLS:
                yield from node.args[_NAMING_CALLS[called] :][:1]
            if called.startswith("register"):
                yield from (*node.args[:1], *(each.value for each in node.keywords if each.arg == "name"))
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            yield node.left
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and _is_about_all(node):
            yield node.value

    def visit(self, node: ast.AST, *, is_name: bool = False) -> None:
        if isinstance(node, ast.Constant | ast.JoinedStr):
            if isinstance(node, ast.JoinedStr) or not self._is_harmless(node.value, is_name=is_name):
                self.hidden.append(_Span(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0))
            return
        if isinstance(node, ast.Name | ast.Import | ast.ImportFrom):
            return
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, flow.FUNCTIONS):
            self.functions.append(range(node.lineno - 1, node.end_lineno or 0))
            children = list(node.decorator_list)
        naming = list(self._naming_parts(node))
        for child in children:
            self.visit(child, is_name=is_name or child in naming)


def _is_about_all(node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and (dotted(node.value.func) or "").startswith("__all__.")
    return dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target) == "__all__"


def _hide(lines: list[bytes], span: _Span) -> None:
    first, last = span.first_line - 1, span.last_line - 1
    before, after = lines[first][: span.first_column], lines[last][span.last_column :]
    if first < last:
        lines[first : last + 1] = [before + b"(...", *[b""] * (last - first - 1), b")" + after]
    elif before.lstrip().startswith(b"case "):  # a pattern takes only literals
        lines[first] = before + b"'...'" + after
    elif after.startswith(b"."):
        lines[first] = before + b"(...)" + after
    else:
        lines[first] = before + b"..." + after


def redacted(tree: ast.Module, source: str, *, packages: Collection[str], words: Collection[str]) -> str:
    """Dotted names within `packages` stay, and so do `words`."""
    finder = _Finder(packages, words)
    finder.visit(tree)
    lines = source.encode().split(b"\n")
    for span in sorted(finder.hidden, reverse=True):
        _hide(lines, span)
    # No string that stayed holds a `#`.
    kept = [line.partition(b"#")[0].rstrip() for line in lines]
    for function in finder.functions:
        kept[function.start : function.stop] = lines[function.start : function.stop]
    return _COMMENT_LINE.sub(b"\n", b"\n".join(kept)).decode()
