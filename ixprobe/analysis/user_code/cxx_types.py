"""Resolve the types in a C++ declaration, and compare them with the types in a demangled export."""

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
    """A declared type, with its typedefs and aliases resolved as far as possible."""

    type: Type
    unresolved: frozenset[str] = frozenset()  # the names in it that may be unknown typedefs or macros


def _substituted(target: Type, written: Type) -> Type:
    """Replace a typedef's name by its target, and keep the qualifiers and pointers that were written around it.

    They go outside the target's own: if Handle is a pointer, `const Handle` is a const pointer, not a pointer to const.
    """
    return Type(target.name, written.arguments or target.arguments, target.marks + written.marks)


class Types:
    """The type names known from the user's C++ files, the profiles and the stack's exports."""

    def __init__(self, units: Iterable[Unit], exports: Exports) -> None:
        self._exports = exports
        self._aliases: dict[str, Sequence[str]] = {}  # by qualified name, the types that an alias is defined as
        self._classes: set[str] = set()
        namespaces: list[str] = []
        for unit in units:
            for name, targets in unit.aliases.items():  # two files may give one name different types
                known = self._aliases.get(_SEPARATOR.join(name), ())
                self._aliases[_SEPARATOR.join(name)] = list(dict.fromkeys([*known, *targets]))
            self._classes |= {_SEPARATOR.join(name) for name in unit.classes}
            namespaces += unit.used_namespaces
        self._used_namespaces = list(dict.fromkeys(namespaces))  # from `using namespace`
        self._known_typedefs: dict[str, str] = {}  # from the profiles, for headers that the user did not give
        for family in profiles.library_families():
            self._known_typedefs |= family.types
        self._in_exports_cache: dict[str, bool] = {}

    def _is_in_exports(self, name: str) -> bool:
        """Tell whether the name occurs as a parameter or template argument in some symbol of the stack.

        Demangled symbols contain no typedefs, so such a name is the real name of a type.
        """
        if name not in self._in_exports_cache:
            as_a_type = re.compile(rf"[(<,] ?{re.escape(name)}(?![\w:(])").search
            self._in_exports_cache[name] = self._exports.any_holding(name, as_a_type)
        return self._in_exports_cache[name]

    def _spellings(self, name: str, scope: Scope) -> Iterator[str]:
        """Yield the qualified names that `name` may mean in this scope, in the order of C++ name lookup."""
        if name.startswith(_SEPARATOR):
            yield name.removeprefix(_SEPARATOR)
            return
        yield from (_SEPARATOR.join((*scope[:length], name)) for length in range(len(scope), -1, -1))
        yield from (f"{namespace}::{name}" for namespace in self._used_namespaces)
        first, _, rest = name.partition(_SEPARATOR)
        if rest:  # the first part may be an alias of a namespace or a class
            yield from (f"{target}::{rest}" for target in self._aliases.get(first, ()))

    def _known_target(self, name: str) -> str | None:
        """Return the type that a profile says this typedef stands for, if any."""
        if name.startswith("std::"):  # the demangler itself writes std::string
            return self._known_typedefs.get(name) or self._known_typedefs.get(name.removeprefix("std::"))
        if name in self._known_typedefs and not (_SEPARATOR in name and self._is_in_exports(name)):
            return self._known_typedefs[name]
        return None

    def _resolve_alias(self, written: Type, targets: Sequence[str], scope: Scope, depth: int) -> Meant:
        """Resolve a type whose name is an alias. It stays unresolved if its definitions differ or nest too deeply."""
        target = None
        if len(set(targets)) == 1 and depth < _DEEPEST_ALIAS:
            target = types.parse(targets[0])
        if target is None:
            return Meant(written, frozenset([written.name]))
        meant = self._resolve(replace(target, arguments=target.arguments or written.arguments), scope, depth + 1)
        return Meant(_substituted(meant.type, replace(written, arguments=())), meant.unresolved)

    def _resolve(self, written: Type, scope: Scope, depth: int) -> Meant:
        """Resolve the aliases in a type and its template arguments, and qualify its class names."""
        arguments = [self._resolve(argument, scope, depth + 1) for argument in written.arguments]
        unresolved = frozenset[str]().union(*(argument.unresolved for argument in arguments))
        filled = replace(written, arguments=tuple(argument.type for argument in arguments))
        if written.is_builtin:
            return Meant(filled, unresolved)
        for name in self._spellings(written.name, scope):
            known_target = self._known_target(name)
            if name in self._aliases:
                alias_scope = tuple(name.split(_SEPARATOR)[:-1])
                return self._resolve_alias(written, self._aliases[name], alias_scope, depth)
            if known_target:
                return self._resolve_alias(written, [known_target], (), depth)
            # A template in std is a class, unless its name ends in `_t`, which marks an alias.
            is_standard = bool(written.arguments) and re.fullmatch(r"std::\w+(?<!_t)", name) is not None
            if name in self._classes or is_standard or self._is_in_exports(name):
                return Meant(replace(filled, name=name), unresolved)
        return Meant(filled, unresolved | {written.name})

    def of_parameter(self, text: str, scope: Scope) -> Meant:
        """Return the type of a parameter that is declared in this scope, as a mangled name would record it."""
        written = types.parse(text)
        if written is None:
            return Meant(Type(text), frozenset([text]))
        meant = self._resolve(written, scope, depth=0)
        if meant.type.name == types.FUNCTION and not meant.type.marks:  # a function parameter decays to a pointer
            return replace(meant, type=replace(meant.type, marks=("*",)))
        return replace(meant, type=meant.type.as_parameter())

    def _expand_std_names(self, offered: Type) -> Type:
        """Expand the demangler's abbreviations, such as std::string, in a type and its template arguments."""
        if offered.name.startswith("std::"):
            target = types.parse(self._known_typedefs.get(offered.name, ""))
            if target:
                return _substituted(target, offered)
        return replace(offered, arguments=tuple(map(self._expand_std_names, offered.arguments)))

    def of_export(self, text: str) -> Type | None:
        """Return the type of a parameter in a demangled export, or None if it does not parse."""
        offered = types.parse(text)
        if offered is None:
            return None
        return self._expand_std_names(offered)


def is_same(meant: Type, offered: Type, unresolved: frozenset[str]) -> bool | None:
    """Tell whether a declared type is the export's type; None if that depends on unresolved names or on defaults."""
    if meant.name in unresolved:
        # Whatever the name stands for, the pointers and references around it must match.
        meant_marks = tuple(mark for mark in meant.marks if not mark.isalpha())
        offered_marks = tuple(mark for mark in offered.marks if not mark.isalpha())
        outermost = offered_marks[len(offered_marks) - len(meant_marks) :]
        return None if outermost == meant_marks else False
    if (meant.name, meant.marks) != (offered.name, offered.marks):
        return False
    if len(meant.arguments) < len(offered.arguments) and meant.name != types.FUNCTION:
        is_variadic = meant.name in ("std::tuple", "std::variant")
        return False if is_variadic else None  # the extra template arguments may be defaults
    if len(meant.arguments) != len(offered.arguments):
        return False
    return all_of(is_same(*pair, unresolved) for pair in zip(meant.arguments, offered.arguments, strict=True))


def all_of(answers: Iterable[bool | None]) -> bool | None:
    """Tell whether all the answers are yes. None means unknown, and one no settles it even then."""
    given = list(answers)
    if False in given:
        return False
    return None if None in given else True
