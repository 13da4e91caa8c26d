"""Which removal and which addition are one function. Every step treats the two sides alike."""

import difflib
import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.commands.diff.comparing.symbols import Entity
from ixprobe.formats.cxx.compare import difference
from ixprobe.formats.cxx.spelling import canonical, short, uses_cxx11_abi
from ixprobe.support.similarity import RENAMED, likeness

_TOKEN = re.compile(r"[\w:~]+|\S")
_MOST_OPTIONS = 2500  # pairs in one group that are each scored
_ROUTE_TAKEN_BY = 3  # functions, before a move between two scopes needs no other evidence

# Entities with equal keys may be one function. None keeps an entity out.
Key = Callable[[Entity], Hashable]


def _loose(text: str) -> str:
    return canonical(text).replace("c10::optional<", "std::optional<")


def _parameters(entity: Entity) -> tuple[str, ...]:
    return tuple(map(_loose, entity.parts.parameters or ()))


def _same_name_in_one_library(entity: Entity) -> Hashable:
    return entity.pair, entity.name


def _same_symbol_in_any_library(entity: Entity) -> Hashable:
    return entity.library.role, *entity.mangled


def _same_but_for_spelling(entity: Entity) -> Hashable:
    return entity.pair, _loose(entity.name)


def _overload_in_one_library(entity: Entity) -> Hashable:
    return entity.pair, entity.parts.special, _loose(entity.parts.qualified)


def _overload_in_any_library(entity: Entity) -> Hashable:
    if entity.noise:
        return None
    return entity.parts.special, _loose(entity.parts.qualified)


def _same_but_for_scope(entity: Entity) -> Hashable:
    if entity.noise or entity.parts.parameters is None:
        return None
    return entity.parts.name, entity.parts.special, entity.parts.qualifiers, _parameters(entity)


def _same_but_for_name(entity: Entity) -> Hashable:
    if entity.noise or entity.parts.special:
        return None
    return _parameters(entity) or (entity.pair, entity.parts.scope)


def _similarity(pair: tuple[Entity, Entity]) -> tuple[float, list[str]]:
    # Sorted, so that swapping OLD and NEW pairs the same ones.
    first, second = sorted([each.parts.template, each.parts.qualifiers, *_parameters(each)] for each in pair)
    ratio = difflib.SequenceMatcher(None, first, second, autojunk=False).ratio()
    return ratio, sorted(each.name + each.library.name for each in pair)


def _options(group: Both[list[Entity]]) -> list[tuple[Entity, Entity]]:
    """The likeliest first; in a group too large to score, in the order of their names."""
    if len(group.old) == len(group.new) == 1:
        return [(group.old[0], group.new[0])]
    if len(group.old) * len(group.new) <= _MOST_OPTIONS:
        return sorted(itertools.product(group.old, group.new), key=_similarity, reverse=True)
    ordered = group.map(lambda side: sorted(side, key=lambda each: each.name))
    return list(zip(ordered.old, ordered.new, strict=False))


def _by_key(entities: Iterable[Entity], key: Key) -> dict[Hashable, list[Entity]]:
    found = defaultdict(list)
    for entity in entities:
        found[key(entity)].append(entity)
    return found


class _Pool:
    """What is not paired yet."""

    def __init__(self, entities: Both[list[Entity]]) -> None:
        self.sides: Both[dict[Entity, None]] = entities.map(dict.fromkeys)

    def groups(self, key: Key) -> list[Both[list[Entity]]]:
        old, new = self.sides.map(lambda side: _by_key(side, key))
        return [Both(same, new[value]) for value, same in old.items() if value is not None and value in new]

    def take(self, old: Entity, new: Entity) -> bool:
        is_free = old in self.sides.old and new in self.sides.new
        if is_free:
            del self.sides.old[old], self.sides.new[new]
        return is_free

    def best_pairs(self, key: Key) -> Iterator[tuple[Entity, Entity]]:
        for group in self.groups(key):
            yield from (pair for pair in _options(group) if self.take(*pair))


def _namespace_move(old: Entity, new: Entity) -> str:
    """Without the inner scopes that stay, so that a whole tree's move reads as one."""
    before, after = old.parts.scope, new.parts.scope
    while len(before) > 1 and len(after) > 1 and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    return f"namespace {'::'.join(before) or '(global)'} -> {'::'.join(after) or '(global)'}"


def _causes(old: Entity, new: Entity) -> list[str]:
    """The substitutions that turn one name into the other; none if it takes more than that."""
    if len(old.parts.parameters or ()) != len(new.parts.parameters or ()):
        return []
    before, after = (_TOKEN.findall(short(canonical(each.name))) for each in (old, new))
    if len(before) != len(after):
        return []
    found = []
    abis = [int(uses_cxx11_abi(each.name)) for each in (old, new)]
    if abis[0] != abis[1]:
        found.append(f"string ABI {abis[0]} -> {abis[1]}")
    for ours, theirs in dict.fromkeys(zip(before, after, strict=True)):
        if ours == theirs:
            continue
        if ours == old.parts.qualified:
            found.append(_namespace_move(old, new))
        elif "::" in ours and "::" in theirs:
            found.append(f"{ours} -> {theirs}")
        else:
            return []
    return found


def _changed(old: Entity, new: Entity) -> Change:
    detail = difference(old.name, new.name)
    if old.pair is not new.pair:
        detail += f"; now in {new.library.name}"
    noise = old.noise and new.noise
    return Change(
        kind="symbol",
        change="changed",
        name=old.name,
        library=new.library.path,
        breaking=not noise,
        old=old.mangled,
        new=new.mangled,
        detail=detail,
        causes=_causes(old, new),
        folded=noise,
    )


def _is_still_reached(old: Entity, new: Entity) -> bool:
    """What was linked against the old library still finds the symbol if that library loads the new one."""
    heir = old.pair.new
    return heir is not None and any(os.path.basename(name) in new.library.names for name in heir.needed)


def _moved(old: Entity, new: Entity) -> Change:
    noise = old.noise and new.noise
    detail = f"library {old.library.name} -> {new.library.name}"
    return Change(
        kind="symbol",
        change="moved",
        name=new.name,
        library=new.library.path,
        breaking=not (noise or _is_still_reached(old, new)),
        old=old.mangled,
        new=new.mangled,
        detail=detail,
        causes=[detail],
        folded=noise,
    )


def _is_plausible_alone(old: Entity, new: Entity) -> bool:
    """Many classes have a method of one name, and many scopes a function without parameters."""
    innermost = {part for each in (old, new) for part in each.parts.scope[-1:]}
    is_same_scope = old.parts.scope[-1:] == new.parts.scope[-1:]
    is_other_class = not is_same_scope and any(part[:1].isupper() for part in innermost)
    return bool(old.parts.parameters) and not is_other_class


def _namespace_moves(pool: _Pool) -> Iterator[tuple[Entity, Entity]]:
    groups = pool.groups(_same_but_for_scope)
    unique = [(group.old[0], group.new[0]) for group in groups if len(group.old) == len(group.new) == 1]
    routes = Counter((old.parts.scope, new.parts.scope) for old, new in unique)
    for old, new in unique:
        is_well_trodden = routes[old.parts.scope, new.parts.scope] >= _ROUTE_TAKEN_BY
        if (is_well_trodden or _is_plausible_alone(old, new)) and pool.take(old, new):
            yield old, new


def _name_likeness(pair: tuple[Entity, Entity]) -> float:
    first, second = (each.parts.name for each in pair)
    return max(likeness(first, second), likeness(second, first))


def _likely_renames(pool: _Pool) -> dict[Entity, Entity]:
    """Each with its counterpart, in both directions."""
    found: dict[Entity, Entity] = {}
    for group in pool.groups(_same_but_for_name):
        if len(group.old) * len(group.new) > _MOST_OPTIONS:
            continue
        scores = {pair: _name_likeness(pair) for pair in itertools.product(group.old, group.new)}
        alike = [pair for pair, score in scores.items() if RENAMED <= score < 1]
        alike.sort(key=lambda pair: (scores[pair], sorted(each.name for each in pair)), reverse=True)
        for old, new in alike:
            if old not in found and new not in found:
                found[old], found[new] = new, old
    return found


def _removal(entity: Entity, *, renamed: str | None) -> Change:
    folded = entity.noise
    if entity.pair.proof and not folded and not renamed:
        folded = "in libraries that came or went"
    return Change(
        kind="symbol",
        change="removed",
        name=entity.name,
        library=entity.library.path,
        breaking=not entity.noise,
        old=entity.mangled,
        detail=renamed,
        folded=folded,
    )


def pair_up(comparison: Comparison, entities: Both[list[Entity]]) -> None:
    """From the surest match to the loosest."""
    pool, changes = _Pool(entities), comparison.changes
    changes += [_changed(old, new) for old, new in pool.best_pairs(_same_name_in_one_library)]
    changes += [_moved(old, new) for old, new in pool.best_pairs(_same_symbol_in_any_library)]
    for key in (_same_but_for_spelling, _overload_in_one_library, _overload_in_any_library):
        changes += [_changed(old, new) for old, new in pool.best_pairs(key)]
    changes += [_changed(old, new) for old, new in _namespace_moves(pool)]
    renames = _likely_renames(pool)
    for report, side, direction in zip(comparison.reports, pool.sides, ("to", "from"), strict=True):
        for entity in side:
            renamed = None
            if entity in renames:
                renamed = f"likely renamed {direction} {renames[entity].parts.qualified}"
            comparison.only_in(report, _removal(entity, renamed=renamed), proof=entity.proof)
