"""Remove possible secrets from a module's source before a report stores it.

Outside functions, a literal becomes `...` unless it is clearly harmless. A framework also keeps the words and sizes in
its tables and settings, which say what it does with a model. Comments are removed, except those that follow
code on a line of a function. Line numbers do not change.
"""

import ast
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ixprobe.formats.python import flow
from ixprobe.formats.python.flow import dotted
from ixprobe.support import secrets

# A value that only turns a setting on or off, or picks a level, and so cannot be a secret.
SWITCH_VALUE = re.compile(r"(?i)-?\d{0,3}|true|false|yes|no|on|off|none|auto")
_NAME_LIKE = re.compile(r"[\w.\[\], |]{1,200}")
_VERSION = re.compile(r"\d{1,3}(\.\d{1,3}){1,2}(\.dev\d*)?")
# A line that holds only a comment. Such a line may really be inside a string, so it does not match if removing it could
# break that string: if it has triple quotes, a backslash or a brace, or follows a backslash.
_COMMENT_LINE = re.compile(rb"\n(?<!\\\n)[ \t]*#(?!.*(?:\"\"\"|'''|[\\{}])).*")
_CASE_CLAUSE = re.compile(rb"[ \t]*case ")
_LARGEST_NUMBER = 999
_LARGEST_SIZE = 1 << 20
_WORD = re.compile(r"[A-Za-z_][\w.+-]{0,80}|")
_MOST_DIGIT_GROUPS = 4  # in a word such as w4a16_nvfp4; a generated key has more
# Functions that take the name of a variable, module or attribute, and the position of that argument.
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
    names: bytes  # for an f-string, the dotted names that it formats, each after a comma


def _formatted_names(node: ast.Constant | ast.JoinedStr) -> bytes:
    """Return the names in an f-string. They stay in the source, since reading one can fail."""
    names = [dotted(part.value) for part in getattr(node, "values", ()) if isinstance(part, ast.FormattedValue)]
    return "".join(f", {name}" for name in names if name).encode()


def _is_a_word_or_size(value: object) -> bool:
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value)) and len(re.findall(r"\d+", value)) <= _MOST_DIGIT_GROUPS
    return isinstance(value, int | float) and abs(value) <= _LARGEST_SIZE


def _words_and_sizes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the literals of a setting or table that are words or sizes, unless a name marks them as secret."""
    if isinstance(node, ast.Constant) and _is_a_word_or_size(node.value):
        yield node
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield from _words_and_sizes(key) if key else ()
            if not secrets.may_name_a_secret(flow.literal(key) or "") or not isinstance(value, ast.Constant):
                yield from _words_and_sizes(value)
    elif isinstance(node, ast.Call):
        if not secrets.may_name_a_secret(flow.literal(next(iter(node.args), None)) or ""):  # as in getenv("KEY", ...)
            for argument in (*node.args, *node.keywords):
                yield from _words_and_sizes(argument)
    elif not (isinstance(node, ast.keyword) and secrets.may_name_a_secret(node.arg or "")):
        for child in ast.iter_child_nodes(node) if not isinstance(node, ast.JoinedStr) else ():
            yield from _words_and_sizes(child)


def _kept_in_a_framework(node: ast.AST) -> Iterator[ast.AST]:
    for decorator in getattr(node, "decorator_list", ()):
        yield from _words_and_sizes(decorator)
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return
    target = dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target) or ""
    if isinstance(node.value, ast.Dict):  # its last word says what a table holds, as in TOKEN_CLASSIFICATION_MODELS
        target = target.rpartition("_")[2].rstrip("sS")
    text = flow.literal(node.value)
    if text is not None and text.lower() == target.lower():  # as in an enum
        yield node.value
    elif not secrets.may_name_a_secret(target) and "." not in (text or ""):  # a dot alone suggests a host or a file
        yield from _words_and_sizes(node.value)


class _LiteralFinder:
    """A visitor that collects the literals to hide. Dotted names in `packages`, and `words`, are harmless."""

    def __init__(self, packages: Collection[str], words: Collection[str], *, is_a_framework: bool) -> None:
        self._is_a_framework = is_a_framework
        self._kept: set[ast.AST] = set()
        self._packages = packages
        self._words = words
        self.hidden: list[_Span] = []
        self.functions: list[range] = []  # the lines of each function, counted from 0

    def _is_harmless(self, value: object, *, is_name: bool) -> bool:
        """Tell whether a literal may stay. `is_name` says that it stands where a name is expected."""
        if isinstance(value, int):
            return abs(value) <= _LARGEST_NUMBER
        if not isinstance(value, str):
            return value is None or value is ...
        if value in self._words or SWITCH_VALUE.fullmatch(value) or _VERSION.fullmatch(value):
            return True
        package, dot, _ = value.replace(":", ".").partition(".")
        is_dotted_name = bool(dot) and package in self._packages
        return (is_name or is_dotted_name) and bool(_NAME_LIKE.fullmatch(value.replace(":", ".")))

    def _children_that_hold_names(self, node: ast.AST) -> Iterator[ast.AST | None]:
        """Yield the children of a node in which a string is a name, such as a dict's keys or the items of `__all__`."""
        if isinstance(node, ast.Dict):
            yield from node.keys
        elif isinstance(node, ast.Subscript):
            yield node.slice
        elif isinstance(node, ast.AnnAssign):
            yield node.annotation
        elif isinstance(node, ast.Call):
            called = (dotted(node.func) or "").rpartition(".")[2]
            if called in _NAMING_CALLS:
                position = _NAMING_CALLS[called]
                yield from node.args[position : position + 1]
            if called.startswith("register"):
                yield from node.args[:1]
                yield from (keyword.value for keyword in node.keywords if keyword.arg == "name")
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            yield node.left
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and _changes_dunder_all(node):
            yield node.value

    def visit(self, node: ast.AST, *, is_name: bool = False) -> None:
        """Collect the literals to hide under a node. Of a function, only the decorators are visited."""
        if node in self._kept:
            return
        if self._is_a_framework:
            self._kept.update(_kept_in_a_framework(node))
        if isinstance(node, ast.Constant | ast.JoinedStr):
            if isinstance(node, ast.JoinedStr) or not self._is_harmless(node.value, is_name=is_name):
                ends = (node.end_lineno or 0, node.end_col_offset or 0)
                self.hidden.append(_Span(node.lineno, node.col_offset, *ends, _formatted_names(node)))
            return
        if isinstance(node, ast.Name | ast.Import | ast.ImportFrom):
            return
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, flow.FUNCTIONS):
            self.functions.append(range(node.lineno - 1, node.end_lineno or 0))
            children = list(node.decorator_list)
        name_holders = set(self._children_that_hold_names(node))
        for child in children:
            self.visit(child, is_name=is_name or child in name_holders)


def _changes_dunder_all(node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) -> bool:
    """Tell whether a statement assigns to `__all__` or calls one of its methods."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and (dotted(node.value.func) or "").startswith("__all__.")
    return dotted(node.targets[0] if isinstance(node, ast.Assign) else node.target) == "__all__"


def _stand_in(line: bytes, span: _Span) -> bytes:
    """Return what replaces a literal that lies within one line, so that the line still parses."""
    if _CASE_CLAUSE.match(line):  # a pattern takes only literals
        return b"'...'"
    if line.startswith(b".", span.last_column):
        return b"(...)"
    return b"..."


def _hide(source: bytes, spans: list[_Span]) -> bytes:
    """Replace these literals with `...`, so that the source still parses and keeps its line numbers."""
    lines = source.split(b"\n")
    starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    pieces = []
    position = 0
    for span in sorted(spans):
        pieces.append(source[position : starts[span.first_line - 1] + span.first_column])
        line_breaks = b"\n" * (span.last_line - span.first_line)
        if span.names:
            pieces.append(b"(..." + span.names + line_breaks + b")[0]")
        elif line_breaks:
            pieces.append(b"(..." + line_breaks + b")")
        else:
            pieces.append(_stand_in(lines[span.first_line - 1], span))
        position = starts[span.last_line - 1] + span.last_column
    return b"".join([*pieces, source[position:]])


def redacted(
    tree: ast.Module, source: str, *, packages: Collection[str], words: Collection[str], is_a_framework: bool = False
) -> str:
    """Return the source without possible secrets. Dotted names within `packages` stay, and so do `words`."""
    finder = _LiteralFinder(packages, words, is_a_framework=is_a_framework)
    finder.visit(tree)
    lines = _hide(source.encode(), finder.hidden).split(b"\n")
    # Outside functions, no string that stayed holds a `#`, so each `#` starts a comment.
    kept = [line.partition(b"#")[0].rstrip() for line in lines]
    for function in finder.functions:
        kept[function.start : function.stop] = lines[function.start : function.stop]
    return _COMMENT_LINE.sub(b"\n", b"\n".join(kept)).decode()
