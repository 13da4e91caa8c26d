"""What the user's source takes from the stack, and which of it NEW breaks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ixprobe.analysis.causes.python import LostOverride
from ixprobe.analysis.user_code.check import judge
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site, merged
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class Breakage:
    faults: list[Fault]  # that only NEW has
    before: list[Fault]  # that OLD has too
    blocking_gaps: list[Gap]
    names: set[str]  # of the changes that bring the faults about


def _keys(fault: Fault) -> set[tuple[str, Site | None]]:
    symbols: set[tuple[str, Site | None]] = {(each.name, site) for each in fault.wanted for site in fault.sites}
    return symbols or {(fault.name(), None)}


def _was_broken(fault: Fault, before: list[Fault], keys: set[tuple[str, Site | None]]) -> bool:
    if fault.wanted or (fault.name(), None) in keys:
        return not _keys(fault).isdisjoint(keys)
    # A module has gone, of which only a name was imported that it lacked already.
    inside = (site for each in before if each.name().startswith(f"{fault.name()}.") for site in each.sites)
    return set(fault.sites) <= set(inside)


def _lost_overrides(old: Findings, new: Findings) -> Iterator[Fault]:
    for name, sites in old.overridden.items():
        lost = tuple(site for site in sites if site in new.overriding_nothing)
        if lost:
            notes = tuple(f"overridden at {site.path.rpartition('.whl/')[2]}:{site.line}" for site in lost)
            yield LostOverride(dotted=name, sites=lost, notes=notes)


def between(code: Code, old: ReportReader, new: ReportReader, own_ops: frozenset[str]) -> Breakage:
    before, after = judge(code, old, own_ops), judge(code, new, own_ops, earlier=old)
    keys = {key for fault in before.faults if fault.severity != "warning" or fault.wanted for key in _keys(fault)}
    warned = {fault.name() for fault in before.faults}
    found = Breakage(faults=[], before=[], blocking_gaps=list(after.blocking_gaps), names=set())
    for fault in after.faults:
        is_old = _was_broken(fault, before.faults, keys) or (fault.severity == "warning" and fault.name() in warned)
        (found.before if is_old else found.faults).append(fault)
    found.faults.extend(_lost_overrides(before, after))  # last, since they raise nothing
    lost = {each.site for each in after.needed if each.status == "missing"}
    found.names.update(each.name for each in before.needed if each.site in lost and each.status == "resolved")
    found.names.update(name for fault in found.faults for name in (fault.name(), *(each.name for each in fault.wanted)))
    return replace(found, before=merged(found.before))
