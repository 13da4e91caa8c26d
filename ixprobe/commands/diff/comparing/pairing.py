"""Which removal and which addition are one function. Every step treats the two sides alike."""

import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator

from ixprobe.commands.diff.comparing.changes import Change, Comparison
from ixprobe.commands.diff.comparing.libraries import Pair
from ixprobe.commands.diff.comparing.symbols import Entity
from ixprobe.formats.cxx.compare import difference
from ixprobe.formats.cxx.spelling import canonical, short, uses_cxx11_abi
from ixprobe.support.likeness import RENAMED, likeness

_TOKEN = re.compile(r"[\w:~]+|\S")
_MOST_OPTIONS = 2500  # pairs in one group that are each scored

Group = tuple[list[Entity], list[Entity]]


def _loose(text: str) -> str:
    return canonical(text).replace("c10::optional<", "std::optional<")


def _parameters(entity: Entity) -> Hashable:
    return entity.parts.parameters and tuple(map(_loose, entity.parts.parameters))


def _similarity(old: Entity, new: Entity) -> tuple[float, list[str]]:
    first, second = sorted(
        [each.parts.template, each.parts.qualifiers, *map(_loose, each.parts.parameters or ())] for each in (old, new)
    )
    return difflib.SequenceMatcher(None, first, second, autojunk=False).ratio(), sorted(
        [old.name + old.library.name, new.name + new.library.name]
    )


def causes(old: Entity, new: Entity) -> list[str]:
    """The substitutions that turn one name into the other; none if it takes more than that."""
    before, after = (_TOKEN.findall(short(canonical(each.name))) for each in (old, new))
    if len(before) != len(after):
        return []
    found = []
    if uses_cxx11_abi(old.name) != uses_cxx11_abi(new.name):
        found.append("string ABI " + ("0 -> 1" if uses_cxx11_abi(new.name) else "1 -> 0"))
    for ours, theirs in dict.fromkeys(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]):
        if ours == old.parts.qualified:
            scopes = [list(each.parts.scope) for each in (old, new)]
            while all(len(scope) > 1 for scope in scopes) and scopes[0][-1] == scopes[1][-1]:
                scopes = [scope[:-1] for scope in scopes]
            found.append("namespace " + " -> ".join("::".join(scope) or "(global)" for scope in scopes))
        elif "::" in ours and "::" in theirs:
            found.append(f"{ours} -> {theirs}")
        else:
            return []
    return found


class _Pool:
    def __init__(self, removed: list[Entity], added: list[Entity]) -> None:
        self.sides = (dict.fromkeys(removed), dict.fromkeys(added))

    def groups(self, key: Callable[[Entity], Hashable]) -> list[Group]:
        """A false key keeps an entity out."""
        groups: dict[Hashable, Group] = defaultdict(lambda: ([], []))
        for side, entities in enumerate(self.sides):
            for entity in entities:
                if value := key(entity):
                    groups[value][side].append(entity)
        return [group for group in groups.values() if all(group)]

    def take(self, old: Entity, new: Entity) -> bool:
        free = old in self.sides[0] and new in self.sides[1]
        if free:
            del self.sides[0][old], self.sides[1][new]
        return free

    def best_pairs(self, key: Callable[[Entity], Hashable]) -> Iterator[tuple[Entity, Entity]]:
        for olds, news in self.groups(key):
            if 1 < len(olds) * len(news) <= _MOST_OPTIONS:
                options = sorted(
                    ((a, b) for a in olds for b in news), key=lambda pair: _similarity(*pair), reverse=True
                )
            else:
                options = list(zip(*(sorted(side, key=lambda each: each.name) for side in (olds, news)), strict=False))
            yield from (pair for pair in options if self.take(*pair))


def _changed(old: Entity, new: Entity) -> Change:
    detail = difference(old.name, new.name) + f"; now in {new.library.name}" * (old.place != new.place)
    noise = old.noise and new.noise
    return Change(
        "symbol",
        "changed",
        old.name,
        new.library.path,
        not noise,
        old.mangled,
        new.mangled,
        detail,
        causes(old, new),
        noise,
    )


def _moved(old: Entity, new: Entity, matched: list[Pair]) -> Change:
    """What was linked against the old library still finds the symbol if that library loads the new one."""
    heir, noise = matched[old.place][1], old.noise and new.noise
    reached = heir and {new.library.soname, new.library.name} & set(map(os.path.basename, heir.needed))
    detail = f"library {old.library.name} -> {new.library.name}"
    return Change(
        "symbol",
        "moved",
        new.name,
        new.library.path,
        not (reached or noise),
        old.mangled,
        new.mangled,
        detail,
        [detail],
        noise,
    )


def _namespace_moves(pool: _Pool) -> Iterator[tuple[Entity, Entity]]:
    """One name and parameter list in another scope. Without parameters, only if others went the same way."""
    groups = pool.groups(
        lambda each: (
            not each.noise
            and each.parts.parameters is not None
            and (each.parts.name, each.parts.special, each.parts.qualifiers, _parameters(each))
        )
    )
    unique = [(olds[0], news[0]) for olds, news in groups if len(olds) == len(news) == 1]
    routes = Counter((old.parts.scope, new.parts.scope) for old, new in unique)
    for old, new in unique:
        scopes = old.parts.scope, new.parts.scope
        other_class = scopes[0][-1:] != scopes[1][-1:] and any(scope[-1][:1].isupper() for scope in scopes if scope)
        if (routes[scopes] > 2 or (old.parts.parameters and not other_class)) and pool.take(old, new):
            yield old, new


def _likely_renames(pool: _Pool) -> dict[Entity, Entity]:
    found: dict[Entity, Entity] = {}
    for olds, news in pool.groups(
        lambda each: (
            not each.noise and not each.parts.special and (_parameters(each) or (each.place, each.parts.scope),)
        )
    ):
        options = [(a, b) for a in olds for b in news] if len(olds) * len(news) <= _MOST_OPTIONS else []
        scored = [
            (
                max(likeness(a.parts.name, b.parts.name), likeness(b.parts.name, a.parts.name)),
                sorted([a.name, b.name]),
                a,
                b,
            )
            for a, b in options
        ]
        for score, _, old, new in sorted(scored, key=lambda each: each[:2], reverse=True):
            if RENAMED <= score < 1 and old not in found and new not in found:
                found[old], found[new] = new, old
    return found


def pair_up(comparison: Comparison, removed: list[Entity], added: list[Entity], matched: list[Pair]) -> None:
    pool, changes = _Pool(removed, added), comparison.changes
    changes += [_changed(*pair) for pair in pool.best_pairs(lambda each: (each.place, each.name))]
    changes += [_moved(*pair, matched) for pair in pool.best_pairs(lambda each: (each.library.role, *each.mangled))]
    steps: list[Callable[[Entity], Hashable]] = [
        lambda each: (each.place, _loose(each.name)),
        lambda each: (each.place, each.parts.special, _loose(each.parts.qualified)),
        lambda each: not each.noise and (each.parts.special, _loose(each.parts.qualified)),
    ]
    changes += [_changed(*pair) for step in steps for pair in pool.best_pairs(step)]
    changes += [_changed(*pair) for pair in _namespace_moves(pool)]
    renames = _likely_renames(pool)
    for report, entities in zip((comparison.old, comparison.new), pool.sides, strict=True):
        for each in entities:
            direction = "to" if report is comparison.old else "from"
            detail = f"likely renamed {direction} {renames[each].parts.qualified}" if each in renames else None
            folded = each.noise or ("in libraries that came or went" if each.alone and not detail else None)
            more = {"library": each.library.path, "breaking": not each.noise, "detail": detail, "folded": folded}
            comparison.only_in(report, "symbol", each.name, each.mangled, **more)
