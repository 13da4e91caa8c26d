"""Pairing removed symbols with added ones, so that a changed or moved function is reported as one change.

Each step groups the unpaired entities by a key, from the strictest key to the loosest. Every step treats the two sides
alike, so swapping OLD and NEW gives the same pairs.
"""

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
_MOST_SCORED_PAIRS = 2500  # a group with more possible pairs is too large to score
_MIN_MOVES_BETWEEN_SCOPES = 3  # when this many functions make the same move, no other evidence is needed

# A grouping key. Entities with equal keys may be one function; a key of None excludes the entity from that step.
Key = Callable[[Entity], Hashable]


def _normalised(text: str) -> str:
    """Return the canonical spelling of C++ text, in which c10::optional counts as std::optional."""
    return canonical(text).replace("c10::optional<", "std::optional<")


def _parameters(entity: Entity) -> tuple[str, ...]:
    return tuple(map(_normalised, entity.parts.parameters or ()))


def _same_name_in_one_library(entity: Entity) -> Hashable:
    return entity.pair, entity.name


def _same_symbol_in_any_library(entity: Entity) -> Hashable:
    return entity.library.role, *entity.mangled


def _same_but_for_spelling(entity: Entity) -> Hashable:
    return entity.pair, _normalised(entity.name)


def _overload_in_one_library(entity: Entity) -> Hashable:
    return entity.pair, entity.parts.special, _normalised(entity.parts.qualified)


def _overload_in_any_library(entity: Entity) -> Hashable:
    if entity.noise:
        return None
    return entity.parts.special, _normalised(entity.parts.qualified)


def _same_but_for_scope(entity: Entity) -> Hashable:
    if entity.noise or entity.parts.parameters is None:
        return None
    return entity.parts.name, entity.parts.special, entity.parts.qualifiers, _parameters(entity)


def _same_but_for_name(entity: Entity) -> Hashable:
    """Group by parameter types. An entity without parameters is grouped by its library and scope instead."""
    if entity.noise or entity.parts.special:
        return None
    parameters = _parameters(entity)
    if parameters:
        return parameters
    return entity.pair, entity.parts.scope


def _signature_parts(entity: Entity) -> list[str]:
    return [entity.parts.template, entity.parts.qualifiers, *_parameters(entity)]


def _similarity(pair: tuple[Entity, Entity]) -> tuple[float, list[str]]:
    """Return a sort key: how alike the two signatures are, and then the names, to break ties."""
    # SequenceMatcher is not symmetric. Sorting makes the result the same when OLD and NEW are swapped.
    first, second = sorted(map(_signature_parts, pair))
    ratio = difflib.SequenceMatcher(None, first, second, autojunk=False).ratio()
    return ratio, sorted(entity.name + entity.library.name for entity in pair)


def _candidate_pairs(group: Both[list[Entity]]) -> list[tuple[Entity, Entity]]:
    """Return a group's possible pairs, the likeliest first. A group too large to score is paired in name order."""
    if len(group.old) == len(group.new) == 1:
        return [(group.old[0], group.new[0])]
    if len(group.old) * len(group.new) <= _MOST_SCORED_PAIRS:
        return sorted(itertools.product(group.old, group.new), key=_similarity, reverse=True)
    ordered = group.map(lambda side: sorted(side, key=lambda entity: entity.name))
    return list(zip(ordered.old, ordered.new, strict=False))


def _group_by_key(entities: Iterable[Entity], key: Key) -> dict[Hashable, list[Entity]]:
    groups = defaultdict(list)
    for entity in entities:
        groups[key(entity)].append(entity)
    return groups


class _Pool:
    """The removed and added entities that are not paired yet."""

    def __init__(self, entities: Both[list[Entity]]) -> None:
        self.sides: Both[dict[Entity, None]] = entities.map(dict.fromkeys)  # dicts, as ordered sets

    def groups(self, key: Key) -> list[Both[list[Entity]]]:
        """Group the entities by a key, and return the groups that have members on both sides."""
        old, new = self.sides.map(lambda side: _group_by_key(side, key))
        return [Both(members, new[value]) for value, members in old.items() if value is not None and value in new]

    def take(self, old: Entity, new: Entity) -> bool:
        """Remove two entities from the pool if both are still unpaired, and tell whether they were."""
        is_free = old in self.sides.old and new in self.sides.new
        if is_free:
            del self.sides.old[old], self.sides.new[new]
        return is_free

    def best_pairs(self, key: Key) -> Iterator[tuple[Entity, Entity]]:
        """Take and yield the likeliest pairs of each group, using each entity once."""
        for group in self.groups(key):
            for old, new in _candidate_pairs(group):
                if self.take(old, new):
                    yield old, new


def _describe_namespace_move(old: Entity, new: Entity) -> str:
    """Return "namespace A -> B". Unchanged inner scopes are left out, so that a whole tree's move is one cause."""
    before, after = old.parts.scope, new.parts.scope
    while len(before) > 1 and len(after) > 1 and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    return f"namespace {'::'.join(before) or '(global)'} -> {'::'.join(after) or '(global)'}"


def _causes(old: Entity, new: Entity) -> list[str]:
    """Return the substitutions that turn the old name into the new one, or none if they do not explain it all.

    A substitution is a change of the string ABI, of the function's namespace, or of one qualified type for another.
    """
    if len(old.parts.parameters or ()) != len(new.parts.parameters or ()):
        return []
    before, after = (_TOKEN.findall(short(canonical(entity.name))) for entity in (old, new))
    if len(before) != len(after):
        return []
    causes = []
    old_abi, new_abi = int(uses_cxx11_abi(old.name)), int(uses_cxx11_abi(new.name))
    if old_abi != new_abi:
        causes.append(f"string ABI {old_abi} -> {new_abi}")
    for old_token, new_token in dict.fromkeys(zip(before, after, strict=True)):
        if old_token == new_token:
            continue
        if old_token == old.parts.qualified:
            causes.append(_describe_namespace_move(old, new))
        elif "::" in old_token and "::" in new_token:
            causes.append(f"{old_token} -> {new_token}")
        else:
            return []
    return causes


def _shared_noise(old: Entity, new: Entity) -> str | None:
    """Return the reason to fold a pair's change. There is one only if both entities are noise."""
    return new.noise if old.noise else None


def _signature_change(old: Entity, new: Entity) -> Change:
    """Return the change of a function whose parameters, scope or spelling differ."""
    detail = difference(old.name, new.name)
    if old.pair is not new.pair:
        detail += f"; now in {new.library.name}"
    noise = _shared_noise(old, new)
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
    """Tell whether the symbol's old library depends on its new one, so that linked code still resolves it."""
    successor = old.pair.new
    return successor is not None and any(os.path.basename(name) in new.library.names for name in successor.needed)


def _library_move(old: Entity, new: Entity) -> Change:
    """Return the change of a symbol that moved to another library under the same mangled name."""
    noise = _shared_noise(old, new)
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


def _is_plausible_single_move(old: Entity, new: Entity) -> bool:
    """Tell whether two functions that differ only in scope are likely one, even if no other function moved with them.

    Many classes have a method of the same name, and many scopes a function without parameters, so those are not.
    """
    if not old.parts.parameters:
        return False
    old_innermost, new_innermost = old.parts.scope[-1:], new.parts.scope[-1:]
    if old_innermost == new_innermost:
        return True
    is_in_a_class = any(scope[:1].isupper() for scope in (*old_innermost, *new_innermost))
    return not is_in_a_class


def _namespace_moves(pool: _Pool) -> Iterator[tuple[Entity, Entity]]:
    """Take and yield the pairs that differ only in scope, where the match is unique and plausible."""
    groups = pool.groups(_same_but_for_scope)
    unique = [(group.old[0], group.new[0]) for group in groups if len(group.old) == len(group.new) == 1]
    routes = Counter((old.parts.scope, new.parts.scope) for old, new in unique)
    for old, new in unique:
        is_common_route = routes[old.parts.scope, new.parts.scope] >= _MIN_MOVES_BETWEEN_SCOPES
        if (is_common_route or _is_plausible_single_move(old, new)) and pool.take(old, new):
            yield old, new


def _name_likeness(pair: tuple[Entity, Entity]) -> float:
    first, second = (entity.parts.name for entity in pair)
    return max(likeness(first, second), likeness(second, first))


def _likely_renames(pool: _Pool) -> dict[Entity, Entity]:
    """Map each entity that was likely renamed to its counterpart, in both directions. They stay in the pool."""
    counterparts: dict[Entity, Entity] = {}
    for group in pool.groups(_same_but_for_name):
        if len(group.old) * len(group.new) > _MOST_SCORED_PAIRS:
            continue
        scores = {pair: _name_likeness(pair) for pair in itertools.product(group.old, group.new)}
        alike = [pair for pair, score in scores.items() if RENAMED <= score < 1]
        alike.sort(key=lambda pair: (scores[pair], sorted(entity.name for entity in pair)), reverse=True)
        for old, new in alike:
            if old not in counterparts and new not in counterparts:
                counterparts[old], counterparts[new] = new, old
    return counterparts


def _removal(entity: Entity, *, renamed: str | None) -> Change:
    """Return the removal of an unpaired entity. `Comparison.only_in` turns it into an addition if NEW has it."""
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
    """Pair the entities, from the surest match to the loosest, and record the changes. The rest came or went."""
    pool = _Pool(entities)
    changes = comparison.changes
    changes += [_signature_change(old, new) for old, new in pool.best_pairs(_same_name_in_one_library)]
    changes += [_library_move(old, new) for old, new in pool.best_pairs(_same_symbol_in_any_library)]
    for key in (_same_but_for_spelling, _overload_in_one_library, _overload_in_any_library):
        changes += [_signature_change(old, new) for old, new in pool.best_pairs(key)]
    changes += [_signature_change(old, new) for old, new in _namespace_moves(pool)]
    renames = _likely_renames(pool)
    for report, side, direction in zip(comparison.reports, pool.sides, ("to", "from"), strict=True):
        for entity in side:
            renamed = None
            if entity in renames:
                renamed = f"likely renamed {direction} {renames[entity].parts.qualified}"
            comparison.only_in(report, _removal(entity, renamed=renamed), proof=entity.proof)
