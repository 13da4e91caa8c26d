"""Pieces of source as a person would quote them."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ixprobe.formats.python.lines import Lines


def text_of(lines: Lines, node: Any) -> str:
    """On one line. Slicing is many times faster than ast.unparse."""
    piece = lines.piece(node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)
    if node.lineno == node.end_lineno:
        return piece.decode(errors="replace")
    part = piece.split(b"\n")
    joined = b" ".join(re.sub(rb"(^|\s)# .*|\\\s*$", b"", line).strip() for line in part).decode(errors="replace")
    return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", joined)


def affirmed(lines: Lines, test: ast.expr) -> str:
    """So that it can stand beside an `and`."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return f"({text_of(lines, test)})"
    return text_of(lines, test)


_OPPOSITES = {ast.Is: "is not", ast.IsNot: "is", ast.Eq: "!=", ast.NotEq: "==", ast.In: "not in", ast.NotIn: "in"}


def denied(lines: Lines, test: ast.expr) -> str:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return affirmed(lines, test.operand)
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPPOSITES:
        return f"{text_of(lines, test.left)} {_OPPOSITES[type(test.ops[0])]} {text_of(lines, test.comparators[0])}"
    if isinstance(test, ast.BoolOp | ast.Compare):
        return f"not ({text_of(lines, test)})"
    return f"not {text_of(lines, test)}"


def with_defaults(given: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """The parameters that can be given by place."""
    positional = given.posonlyargs + given.args
    lacking: list[ast.expr | None] = [None] * (len(positional) - len(given.defaults))
    return list(zip(positional, lacking + list(given.defaults), strict=True))


def _parameter(lines: Lines, parameter: ast.arg, default: ast.expr | None = None) -> str:
    text = parameter.arg
    if parameter.annotation:
        text += f": {text_of(lines, parameter.annotation)}"
    if default is None:
        return text
    return (" = " if parameter.annotation else "=").join([text, text_of(lines, default)])


def _parameters(lines: Lines, given: ast.arguments) -> Iterator[str]:
    for number, (parameter, default) in enumerate(with_defaults(given), 1):
        yield _parameter(lines, parameter, default)
        if number == len(given.posonlyargs):
            yield "/"
    if given.vararg:
        yield "*" + _parameter(lines, given.vararg)
    elif given.kwonlyargs:
        yield "*"
    for parameter, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield _parameter(lines, parameter, default)
    if given.kwarg:
        yield "**" + _parameter(lines, given.kwarg)


def signature(lines: Lines, given: ast.arguments, returns: ast.expr | None) -> str:
    text = f"({', '.join(_parameters(lines, given))})"
    if returns is None:
        return text
    return f"{text} -> {text_of(lines, returns)}"
