"""Signatures of Python functions, pybind11 docstrings and torch schemas, and whether a call fits one."""

import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ixprobe.support.text import count

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[()\[\]{},]""")
_PARAMETER = re.compile(r"(\*{0,2})(\w*|/)\s*(?:$|:(?!:)|=)")
_DEFAULT = re.compile(r"(?<![=!<>])=(?!=)")


class Parameter(NamedTuple):
    name: str
    kind: Literal["positional", "either", "keyword", "*", "**"]
    required: bool
    text: str


def between_commas(signature: str) -> list[str] | None:
    """What stands between the outermost parentheses, split at its own commas; None if they never close."""
    pieces, start, depth = [], 1, 0
    for token in _TOKEN.finditer(signature):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0 or (depth == 1 and token[0] == ","):
            pieces.append(signature[start : token.start()].strip())
            start = token.end()
            if depth == 0:
                return list(filter(None, pieces))
    return None


def _name_in_schema(declared: str) -> str:
    if declared == "...":
        return "*rest"
    return declared.split()[-1].lstrip("!?")


@functools.lru_cache(maxsize=4096)
def parameters(signature: str, schema: bool = False) -> tuple[Parameter, ...] | None:
    pieces = between_commas(signature) if signature.startswith("(") else None
    if pieces is None:
        return None
    found: list[Parameter] = []
    after_star = False
    for piece in pieces:
        declared = _DEFAULT.split(piece)[0].strip()
        match = _PARAMETER.match(_name_in_schema(declared) if schema and declared else piece)
        if not match:
            continue  # the tail of a C++ type or a lambda, which has commas of its own
        stars, name = match.groups()
        if name == "/":
            found = [each._replace(kind="positional") for each in found]
        elif stars:
            after_star = True
            if name:
                found.append(Parameter(name, "*" if stars == "*" else "**", False, piece))
        else:
            found.append(Parameter(name, "keyword" if after_star else "either", declared == piece, piece))
    return tuple(found)


def misfit(
    signature: str, positional: int, keywords: Sequence[str], bound: int = 0, schema: bool = False
) -> str | None:
    """Why a call cannot succeed. `positional` is -1 where * or ** hides the number; `bound` counts self."""
    declared = parameters(signature, schema)
    if declared is None:
        return None
    kinds = {each.kind for each in declared}
    by_place = [each for each in declared if each.kind in ("positional", "either")][bound:]
    by_name = {each.name for each in declared if each.kind in ("either", "keyword")}
    if "**" not in kinds and (unknown := [name for name in keywords if name not in by_name]):
        return f"it has no parameter {unknown[0]}"
    if positional < 0:
        return None
    if positional > len(by_place) and "*" not in kinds:
        return f"it takes at most {count(len(by_place), 'positional argument')} and is given {positional}"
    if twice := [each.name for each in by_place[:positional] if each.name in keywords and each.kind == "either"]:
        return f"it is given {twice[0]} twice"
    unfilled = by_place[positional:] + [each for each in declared if each.kind == "keyword"]
    if lacking := [each.name for each in unfilled if each.required and each.name not in keywords]:
        return f"it is not given {', '.join(lacking)}"
    return None


def normal(signature: str) -> str:
    """Equal where only the formatting differs."""
    return re.sub(r"\s+", "", signature).replace("'", '"')


def _default(parameter: Parameter) -> str:
    return "" if parameter.required else normal(_DEFAULT.split(parameter.text, 1)[-1])


def _type(parameter: Parameter) -> str:
    """Of a schema's parameter."""
    return _DEFAULT.split(parameter.text)[0].strip().removesuffix(parameter.name).strip()


def _accepts(new: str, old: str) -> bool:
    """Whether a schema's new type takes all that the old one did."""
    new, old = (each.replace("!", "").replace("SymInt", "int") for each in (new, old))
    return new in (old, f"{old}?")


def changes(old: str, new: str, schema: bool = False) -> str:
    """In a few words. Python's annotations are left out, since they bind no caller."""
    before, after = ({each.name: each for each in parameters(side, schema) or ()} for side in (old, new))
    edits = [f"-{name}" for name in before if name not in after]
    edits += [f"+{name}{'' if each.required else ' (optional)'}" for name, each in after.items() if name not in before]
    shared = [name for name in before if name in after]
    for was, now in ((before[name], after[name]) for name in shared):
        if schema and _type(was) != _type(now):
            edits.append(f"{was.name}: {_type(was)} -> {_type(now)}")
        is_unread = "..." in (_default(was), _default(now)) and was.required == now.required
        if _default(was) != _default(now) and was.kind not in ("*", "**") and not is_unread:
            edits.append(f"default of {was.name}: {_default(was) or 'none'} -> {_default(now) or 'none'}")
        if was.kind != now.kind:
            edits.append(f"{was.name} is now {'also positional' if now.kind == 'either' else now.kind + '-only'}")
    return ", ".join(edits + ["reordered"] * (shared != [name for name in after if name in before]))


def breaks_callers(old: str, new: str, schema: bool = False) -> bool:
    """Whether some call that fits the old signature fails, or means something else, with the new."""
    before, after = parameters(old, schema), parameters(new, schema)
    if before is None or after is None:
        return False
    places = [[each for each in side if each.kind in ("positional", "either")] for side in (before, after)]
    for was, now in zip(*places, strict=False):
        renamed = was.name != now.name and was.kind != "positional" and not re.fullmatch(r"arg\d+|self|cls", was.name)
        if (
            renamed
            or (was.kind, now.kind) == ("either", "positional")
            or (schema and not _accepts(_type(now), _type(was)))
        ):
            return True
    if {each.kind for each in before if each.kind in ("*", "**")} - {each.kind for each in after}:
        return True
    by_name = [each for each in before if each.kind == "keyword"]
    fewest = sum(each.required for each in places[0]), [each.name for each in by_name if each.required]
    most = len(places[0]), [each.name for each in by_name]
    return any(misfit(new, number, names, schema=schema) for number, names in (fewest, most))
