"""Parse and compare signatures of Python functions, pybind11 functions and torch ops, and check calls against them.

A signature is text that starts at the opening parenthesis. Pass `schema=True` for a torch schema, in which each
parameter's type comes before its name.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ixprobe.support.text import count

# A quoted string, a bracket or a comma. Strings are matched so that the brackets and commas in them do not count.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[()\[\]{},]""")
_PARAMETER = re.compile(r"(\*{0,2})(\w*|/)\s*(?:$|:(?!:)|=)")  # the stars and the name
_DEFAULT_SIGN = re.compile(r"(?<![=!<>])=(?!=)")  # an `=` that is not part of a comparison


class Parameter(NamedTuple):
    """One parameter of a signature."""

    name: str
    kind: Literal["positional", "either", "keyword", "*", "**"]  # "either" is positional-or-keyword
    required: bool
    text: str  # the declaration as written, with its type and default


def between_commas(signature: str) -> list[str] | None:
    """Split the text in the outermost parentheses at its top-level commas. Return None if they never close."""
    pieces = []
    start = 1
    depth = 0
    for token in _TOKEN.finditer(signature):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        if depth == 0 or (depth == 1 and token[0] == ","):
            pieces.append(signature[start : token.start()].strip())
            start = token.end()
            if depth == 0:
                return list(filter(None, pieces))
    return None


def _name_in_schema(declared: str) -> str:
    """Return the name in a schema's parameter, such as `out` in `Tensor! out`. A `...` takes any further arguments."""
    if declared == "...":
        return "*rest"
    return declared.split()[-1].lstrip("!?")


@functools.lru_cache(maxsize=4096)
def parameters(signature: str, schema: bool = False) -> tuple[Parameter, ...] | None:
    """Parse a signature into its parameters. Return None if it is not a complete list in parentheses."""
    pieces = between_commas(signature) if signature.startswith("(") else None
    if pieces is None:
        return None
    parsed: list[Parameter] = []
    after_star = False
    for piece in pieces:
        declared = _DEFAULT_SIGN.split(piece)[0].strip()
        match = _PARAMETER.match(_name_in_schema(declared) if schema and declared else piece)
        if not match:
            continue  # the tail of a C++ type or a lambda, which has commas of its own
        stars, name = match.groups()
        if name == "/":
            parsed = [parameter._replace(kind="positional") for parameter in parsed]
        elif stars:
            after_star = True
            if name:
                parsed.append(Parameter(name, "*" if stars == "*" else "**", False, piece))
        else:
            is_required = declared == piece  # no default was cut off
            parsed.append(Parameter(name, "keyword" if after_star else "either", is_required, piece))
    return tuple(parsed)


def _positional(declared: Sequence[Parameter]) -> list[Parameter]:
    """Return the named parameters that can be passed by position."""
    return [parameter for parameter in declared if parameter.kind in ("positional", "either")]


def _keyword_only(declared: Sequence[Parameter]) -> list[Parameter]:
    return [parameter for parameter in declared if parameter.kind == "keyword"]


def misfit(
    signature: str, positional: int, keywords: Sequence[str], bound: int = 0, schema: bool = False
) -> str | None:
    """Return the reason why a call does not fit a signature, or None if it may fit.

    `positional` is the number of positional arguments, or -1 if `*args` or `**kwargs` hides some arguments. `bound` is
    the number of leading parameters that are already bound, such as 1 for `self`.
    """
    declared = parameters(signature, schema)
    if declared is None:
        return None
    kinds = {parameter.kind for parameter in declared}
    by_position = _positional(declared)[bound:]
    by_name = {parameter.name for parameter in declared if parameter.kind in ("either", "keyword")}
    if "**" not in kinds and (unknown := [name for name in keywords if name not in by_name]):
        return f"it has no parameter {unknown[0]}"
    if positional < 0:
        return None
    if positional > len(by_position) and "*" not in kinds:
        return f"it takes at most {count(len(by_position), 'positional argument')} and is given {positional}"
    for parameter in by_position[:positional]:
        if parameter.name in keywords and parameter.kind == "either":
            return f"it is given {parameter.name} twice"
    unfilled = by_position[positional:] + _keyword_only(declared)
    if lacking := [parameter.name for parameter in unfilled if parameter.required and parameter.name not in keywords]:
        return f"it is not given {', '.join(lacking)}"
    return None


def normal(signature: str) -> str:
    """Normalize white space and quotes, so that signatures that differ only in formatting compare equal."""
    return re.sub(r"\s+", "", signature).replace("'", '"')


def _default(parameter: Parameter) -> str:
    """Return the normalized text of a parameter's default, or "" if the parameter is required."""
    return "" if parameter.required else normal(_DEFAULT_SIGN.split(parameter.text, 1)[-1])


def _schema_type(parameter: Parameter) -> str:
    """Return the type of a parameter in a torch schema."""
    return _DEFAULT_SIGN.split(parameter.text)[0].strip().removesuffix(parameter.name).strip()


def _plain_type(schema_type: str) -> str:
    """Remove what makes no difference to a caller: the `!` of a mutated argument, and SymInt as against int."""
    return schema_type.replace("!", "").replace("SymInt", "int")


def _accepts_old_type(new: str, old: str) -> bool:
    """Tell whether a schema parameter's new type accepts every value that the old type did."""
    old = _plain_type(old)
    return _plain_type(new) in (old, f"{old}?")  # `?` makes a type optional


def _parameters_by_name(signature: str, schema: bool) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters(signature, schema) or ()}


def _parameter_changes(old: Parameter, new: Parameter, schema: bool) -> Iterator[str]:
    """Describe each change to the type, default or kind of a parameter that both signatures have."""
    if schema and _schema_type(old) != _schema_type(new):
        yield f"{old.name}: {_schema_type(old)} -> {_schema_type(new)}"
    old_default, new_default = _default(old), _default(new)
    # A default of `...` stands for a value that could not be read.
    is_unread = "..." in (old_default, new_default) and old.required == new.required
    if old_default != new_default and old.kind not in ("*", "**") and not is_unread:
        yield f"default of {old.name}: {old_default or 'none'} -> {new_default or 'none'}"
    if old.kind != new.kind:
        new_kind = "also positional" if new.kind == "either" else new.kind + "-only"
        yield f"{old.name} is now {new_kind}"


def changes(old: str, new: str, schema: bool = False) -> str:
    """Describe in a few words how a signature changed. Python annotations are ignored: they restrict no call."""
    before = _parameters_by_name(old, schema)
    after = _parameters_by_name(new, schema)
    edits = [f"-{name}" for name in before if name not in after]
    for name, parameter in after.items():
        if name not in before:
            edits.append(f"+{name}" if parameter.required else f"+{name} (optional)")
    shared = [name for name in before if name in after]
    for name in shared:
        edits += _parameter_changes(before[name], after[name], schema)
    if shared != [name for name in after if name in before]:
        edits.append("reordered")
    return ", ".join(edits)


def _breaks_position(old: Parameter, new: Parameter, schema: bool) -> bool:
    """Tell whether the change of the parameter at one position breaks some caller."""
    # No caller passes these by keyword. pybind11 calls unnamed parameters arg0, arg1 and so on.
    is_never_named = old.kind == "positional" or re.fullmatch(r"arg\d+|self|cls", old.name)
    if old.name != new.name and not is_never_named:
        return True
    if old.kind == "either" and new.kind == "positional":
        return True
    return schema and not _accepts_old_type(_schema_type(new), _schema_type(old))


def breaks_callers(old: str, new: str, schema: bool = False) -> bool:
    """Tell whether some call that fits the old signature fails, or means something else, with the new one."""
    before = parameters(old, schema)
    after = parameters(new, schema)
    if before is None or after is None:
        return False
    by_position = _positional(before)
    for old_parameter, new_parameter in zip(by_position, _positional(after), strict=False):
        if _breaks_position(old_parameter, new_parameter, schema):
            return True
    variadic_kinds = {parameter.kind for parameter in before if parameter.kind in ("*", "**")}
    if variadic_kinds - {parameter.kind for parameter in after}:
        return True
    # Try the shortest and the longest call that the old signature allows.
    keyword_only = _keyword_only(before)
    required_count = sum(parameter.required for parameter in by_position)
    required_keywords = [parameter.name for parameter in keyword_only if parameter.required]
    if misfit(new, required_count, required_keywords, schema=schema):
        return True
    all_keywords = [parameter.name for parameter in keyword_only]
    return misfit(new, len(by_position), all_keywords, schema=schema) is not None
