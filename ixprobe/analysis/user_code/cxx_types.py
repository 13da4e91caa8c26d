"""What a type in a declaration stands for, and whether it is the one in an export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ixprobe import profiles
from ixprobe.analysis.lookups.exports import Exports
from ixprobe.formats.cxx import types
from ixprobe.formats.cxx.declarations import Scope, Unit
from ixprobe.formats.cxx.types import Type

_DEEPEST_ALIAS = 16
_SEPARATOR = "::"


@dataclass(frozen=True)
class Meant:
    type: Type
    unresolved: frozenset[str] = frozenset()  # the names in it that may be typedefs or macros


def _substituted(target: Type, written: Type) -> Type:
    """`const Handle` is a const pointer, and no pointer to const."""
    return Type(target.name, written.arguments or target.arguments, target.marks + written.marks)


class Types:
    def __init__(self, units: Iterable[Unit], exports: Exports) -> None:
        self._exports, all_units = exports, list(units)
        self._aliases = {_SEPARATOR.join(name): each for unit in all_units for name, each in unit.aliases.items()}
        self._classes = {_SEPARATOR.join(name) for unit in all_units for name in unit.classes}
        self._used = list(dict.fromkeys(name for unit in all_units for name in unit.used_namespaces))
        self._usual = {name: each for family in profiles.library_families() for name, each in family.types.items()}
        self._in_exports: dict[str, bool] = {}

    def _is_in_exports(self, name: str) -> bool:
        """A demangled name holds no typedef, so a name among its parameters is a class's own."""
        if name not in self._in_exports:
            as_a_type = re.compile(rf"[(<,] ?{re.escape(name)}(?![\w:(])").search
            self._in_exports[name] = self._exports.any_holding(name, as_a_type)
        return self._in_exports[name]

    def _spellings(self, name: str, scope: Scope) -> Iterator[str]:
        """In the order in which C++ looks a name up."""
        if name.startswith(_SEPARATOR):
            yield name.removeprefix(_SEPARATOR)
            return
        yield from (_SEPARATOR.join((*scope[:length], name)) for length in range(len(scope), -1, -1))
        yield from (f"{namespace}::{name}" for namespace in self._used)
        first, _, rest = name.partition(_SEPARATOR)
        yield from (f"{target}::{rest}" for target in self._aliases.get(first, ()) if rest)

    def _usual_target(self, name: str) -> str | None:
        if name.startswith("std::"):  # the demangler itself writes std::string
            return self._usual.get(name) or self._usual.get(name.removeprefix("std::"))
        if name in self._usual and not (_SEPARATOR in name and self._is_in_exports(name)):
            return self._usual[name]
        return None

    def _through_alias(self, written: Type, targets: Sequence[str], scope: Scope, depth: int) -> Meant:
        target = types.parse(targets[0]) if len(set(targets)) == 1 and depth < _DEEPEST_ALIAS else None
        if target is None:
            return Meant(written, frozenset([written.name]))
        meant = self._resolved(replace(target, arguments=target.arguments or written.arguments), scope, depth + 1)
        return Meant(_substituted(meant.type, replace(written, arguments=())), meant.unresolved)

    def _resolved(self, written: Type, scope: Scope, depth: int) -> Meant:
        arguments = [self._resolved(each, scope, depth + 1) for each in written.arguments]
        unresolved = frozenset[str]().union(*(each.unresolved for each in arguments))
        filled = replace(written, arguments=tuple(each.type for each in arguments))
        if written.is_builtin:
            return Meant(filled, unresolved)
        for name in self._spellings(written.name, scope):
            usual = self._usual_target(name)
            if name in self._aliases:
                return self._through_alias(written, self._aliases[name], tuple(name.split(_SEPARATOR)[:-1]), depth)
            if usual:
                return self._through_alias(written, [usual], (), depth)
            is_standard = bool(written.arguments) and re.fullmatch(r"std::\w+(?<!_t)", name) is not None
            if name in self._classes or is_standard or self._is_in_exports(name):
                return Meant(replace(filled, name=name), unresolved)
        return Meant(filled, unresolved | {written.name})

    def of_parameter(self, text: str, scope: Scope) -> Meant:
        written = types.parse(text)
        if written is None:
            return Meant(Type(text), frozenset([text]))
        meant = self._resolved(written, scope, depth=0)
        is_a_function = meant.type.name == types.FUNCTION and not meant.type.marks
        return replace(meant, type=replace(meant.type, marks=("*",)) if is_a_function else meant.type.as_parameter())

    def of_export(self, text: str) -> Type | None:
        def spelled_out(each: Type) -> Type:
            target = types.parse(self._usual.get(each.name, "")) if each.name.startswith("std::") else None
            if target:
                return _substituted(target, each)
            return replace(each, arguments=tuple(map(spelled_out, each.arguments)))

        offered = types.parse(text)
        return offered and spelled_out(offered)


def is_same(meant: Type, offered: Type, unresolved: frozenset[str]) -> bool | None:
    """None where it hangs on a name that was not resolved."""
    if meant.name in unresolved:
        # Whatever the name stands for, the pointers and references around it stay.
        outer = tuple(mark for mark in meant.marks if not mark.isalpha())
        theirs = tuple(mark for mark in offered.marks if not mark.isalpha())
        return None if theirs[len(theirs) - len(outer) :] == outer else False
    if (meant.name, meant.marks) != (offered.name, offered.marks):
        return False
    if len(meant.arguments) < len(offered.arguments) and meant.name != types.FUNCTION:
        is_variadic = meant.name in ("std::tuple", "std::variant")
        return False if is_variadic else None  # the others may be defaults
    if len(meant.arguments) != len(offered.arguments):
        return False
    return all_of(is_same(*pair, unresolved) for pair in zip(meant.arguments, offered.arguments, strict=True))


def all_of(answers: Iterable[bool | None]) -> bool | None:
    given = list(answers)
    if False in given:
        return False
    return None if None in given else True
