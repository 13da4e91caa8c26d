"""Parsing a module without the bodies of its functions, which are most of its text and seldom all asked about.

A body that is left out stands as one statement on its last line, so that every line and column stays true.
"""

import ast
import functools
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ixprobe.formats.python import flow, syntax
from ixprobe.formats.python.lines import Lines

Function = ast.FunctionDef | ast.AsyncFunctionDef

_LEFT_OUT = "__left_out__"
_IN_A_STRING = "\0"  # no source has one
# Comments and one-line strings are matched only so that no quote in them is taken for the start of another string.
_TO_THE_NEXT_LONG_STRING = re.compile(
    r"""( [^"'\#]* (?: (?: \#.* | "(?!"") [^"\\\n]* (?:\\.[^"\\\n]*)* " | '(?!'') [^'\\\n]* (?:\\.[^'\\\n]*)* ' )
                     [^"'\#]* ){0,500} )
        ( "{3} [^"\\]* (?: (?:\\[\s\S] | "(?!"")) [^"\\]* )* "{3}
        | '{3} [^'\\]* (?: (?:\\[\s\S] | '(?!'')) [^'\\]* )* '{3}
        | " [^"\\]* (?:\\[\s\S][^"\\]*)* "?
        | ' [^'\\]* (?:\\[\s\S][^'\\]*)* '?
        | )""",
    re.VERBOSE,
)
_DEF = re.compile(r"\n( *)(?:async )?def ")
_DEF_OR_CLASS = re.compile(r"\n( *)(?:(?:async )?def|class) ")
_END_OF_A_HEADER = re.compile(r":(?: \.\.\.| pass)? *(?:#.*)?(?=\n)")
_MOST_LINES = 20_000  # a body is parsed after as many blank lines as stand before it


class _Body(NamedTuple):
    start: int  # the line break before it
    end: int
    indent: int  # of its `def`


def _emptied(found: re.Match[str]) -> str:
    code, string = found.groups()
    return code + string[:1] + f"\n{_IN_A_STRING}" * string.count("\n")


def _code_of(source: str) -> str:
    """The same lines between two line breaks, with those inside a string marked."""
    return f"\n{_TO_THE_NEXT_LONG_STRING.sub(_emptied, source)}\n"


@functools.lru_cache
def _line_within(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n {{0,{indent}}}[^ #\n{_IN_A_STRING}]")


def _end_of_last_statement(code: str, end: int) -> int:
    start = code.rfind("\n", 0, end)
    while code[start:end].lstrip()[:1] in ("", "#"):
        start, end = code.rfind("\n", 0, start), start
    return end


def _bodies(code: str, keywords: re.Pattern[str]) -> Iterator[_Body]:
    """Of the outermost definitions, by their indentation alone."""
    place = 0
    while (keyword := keywords.search(code, place)) and (colon := _END_OF_A_HEADER.search(code, keyword.end())):
        indent = len(keyword[1])
        following = _line_within(indent).search(code, colon.end())
        place = following.start() if following else len(code)
        end = _end_of_last_statement(code, place)
        if end > colon.end() and code[end - 1] != "\\":
            yield _Body(colon.end(), end, indent)


def _is_left_out(statement: Any, kinds: tuple[type, ...] = flow.FUNCTIONS) -> bool:
    if type(statement) not in kinds:
        return False
    first, *others = statement.body
    return not others and isinstance(first, ast.Expr) and flow.dotted(first.value) == _LEFT_OUT


def _without_bodies(source: str, wanted: Collection[str], keywords: re.Pattern[str]) -> str:
    code, lines = _code_of(source), source.split("\n")
    line = place = 0
    for body in _bodies(code, keywords):
        first = line + code.count("\n", place, body.start)
        line, place = first + code.count("\n", body.start, body.end), body.end
        if not any(code.find(text, body.start, body.end) >= 0 for text in wanted):
            lines[first:line] = [*[""] * (line - first - 1), f"{' ' * body.indent} {_LEFT_OUT}"]
    return "\n".join(lines)


def _checked(text: str, file: str, kinds: tuple[type, ...]) -> ast.Module | None:
    """Indentation misleads inside brackets. Then what is left does not parse, or a mark is no body of these kinds."""
    try:
        tree = syntax.parse(text, file)
    except SyntaxError:
        return None
    left_out = sum(_is_left_out(each, kinds) for each in flow.statements(tree))
    return tree if left_out == text.count(_LEFT_OUT) else None


def parse(source: str, file: str, wanted: Collection[str] = (), *, with_members: bool = True) -> ast.Module:
    """A body whose code has a `wanted` text stays. A syntax error in one that is left out is not seen.

    Without members, the bodies of classes are left out too, and for good.
    """
    is_plain = source.count("\n") <= _MOST_LINES and not any(each in source for each in ("\r", "\t", "\f", _LEFT_OUT))
    if not is_plain:
        return syntax.parse(source, file)
    wanted = [text for text in wanted if text in source]
    keywords, kinds = (_DEF, flow.FUNCTIONS) if with_members else (_DEF_OR_CLASS, flow.DEFINITIONS)
    return _checked(_without_bodies(source, wanted, keywords), file, kinds) or syntax.parse(source, file)


def with_its_body(function: Function, lines: Lines) -> Function:
    """Raises as `syntax.parse` does."""
    if not _is_left_out(function):
        return function
    before = "\n" * (function.lineno - 1)
    if function.col_offset:
        before = f"if 1:{before}"
    text = lines.between(function.lineno, function.end_lineno or 0)
    parsed = syntax.parse(before + text, function.name).body[0]
    whole = parsed.body[0] if isinstance(parsed, ast.If) else parsed
    assert isinstance(whole, Function)
    return whole
