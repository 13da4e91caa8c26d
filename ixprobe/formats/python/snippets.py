"""Format expressions, conditions and signatures as one line of source text, for messages and reports."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from ixprobe.formats.python.lines import Lines


def text_of(lines: Lines, node: Any) -> str:
    """Return a node's source text on one line. Slicing the source is many times faster than `ast.unparse`."""
    piece = lines.piece(node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)
    if node.lineno == node.end_lineno:
        return piece.decode(errors="replace")
    # Drop comments and continuation backslashes.
    stripped = [re.sub(rb"(^|\s)# .*|\\\s*$", b"", line).strip() for line in piece.split(b"\n")]
    joined = b" ".join(stripped).decode(errors="replace")
    # Drop the spaces and trailing commas that joining left just inside brackets.
    return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", joined)


def affirmed(lines: Lines, test: ast.expr) -> str:
    """Return a condition's text. An `or` gets parentheses, so that the text can be joined to others with `and`."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
        return f"({text_of(lines, test)})"
    return text_of(lines, test)


_OPPOSITES = {ast.Is: "is not", ast.IsNot: "is", ast.Eq: "!=", ast.NotEq: "==", ast.In: "not in", ast.NotIn: "in"}


def denied(lines: Lines, test: ast.expr) -> str:
    """Return the text of a condition's negation, such as `x is not None` for `x is None`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return affirmed(lines, test.operand)
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPPOSITES:
        return f"{text_of(lines, test.left)} {_OPPOSITES[type(test.ops[0])]} {text_of(lines, test.comparators[0])}"
    if isinstance(test, ast.BoolOp | ast.Compare):
        return f"not ({text_of(lines, test)})"
    return f"not {text_of(lines, test)}"


def with_defaults(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """Pair each positional parameter with its default, or None. In `ast`, the defaults belong to the last ones."""
    positional = arguments.posonlyargs + arguments.args
    no_defaults: list[ast.expr | None] = [None] * (len(positional) - len(arguments.defaults))
    return list(zip(positional, no_defaults + list(arguments.defaults), strict=True))


def _format_parameter(lines: Lines, parameter: ast.arg, default: ast.expr | None = None) -> str:
    text = parameter.arg
    if parameter.annotation:
        text += f": {text_of(lines, parameter.annotation)}"
    if default is None:
        return text
    equals = " = " if parameter.annotation else "="  # as PEP 8 spaces it
    return text + equals + text_of(lines, default)


def _format_parameters(lines: Lines, arguments: ast.arguments) -> Iterator[str]:
    """Yield the text of each parameter, and the `/` and `*` markers between them."""
    for number, (parameter, default) in enumerate(with_defaults(arguments), 1):
        yield _format_parameter(lines, parameter, default)
        if number == len(arguments.posonlyargs):
            yield "/"
    if arguments.vararg:
        yield "*" + _format_parameter(lines, arguments.vararg)
    elif arguments.kwonlyargs:
        yield "*"
    for parameter, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield _format_parameter(lines, parameter, default)
    if arguments.kwarg:
        yield "**" + _format_parameter(lines, arguments.kwarg)


def signature(lines: Lines, arguments: ast.arguments, returns: ast.expr | None) -> str:
    """Return a function's signature from its opening parenthesis on, with the return annotation."""
    text = f"({', '.join(_format_parameters(lines, arguments))})"
    if returns is None:
        return text
    return f"{text} -> {text_of(lines, returns)}"
