"""Support for `--used-by SOURCE`: check the user's source against both reports, and keep the faults that are new."""

from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.causes.python import LostOverride
from ixprobe.analysis.user_code.check import judge
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site, merged
from ixprobe.report.reader import ReportReader

# What identifies a fault across reports: a wanted symbol with the site that wants it, or the fault's name with None.
_FaultKey = tuple[str, Site | None]


@dataclass(frozen=True)
class Breakage:
    """The faults in the user's source, split into new and old ones."""

    faults: list[Fault]  # the faults that occur only with NEW
    before: list[Fault]  # the faults that occur with OLD too
    blocking_gaps: list[Gap]
    names: set[str]  # the names of the changes that cause the faults


def _keys(fault: Fault) -> set[_FaultKey]:
    """Return a key for each wanted symbol at each site; if there are none, one key for the fault's name."""
    keys: set[_FaultKey] = set()
    for symbol in fault.wanted:
        keys.update((symbol.name, site) for site in fault.sites)
    if not keys:
        keys.add((fault.name(), None))
    return keys


def _was_broken(fault: Fault, old_faults: list[Fault], old_keys: set[_FaultKey]) -> bool:
    """Tell whether a fault with NEW is one that the source already had with OLD."""
    if fault.wanted or (fault.name(), None) in old_keys:
        return not _keys(fault).isdisjoint(old_keys)
    # A removed module breaks nothing new if each site imported a name that the module already lacked.
    broken_sites: set[Site] = set()
    for old_fault in old_faults:
        if old_fault.name().startswith(f"{fault.name()}."):
            broken_sites.update(old_fault.sites)
    return set(fault.sites) <= broken_sites


def _lost_overrides(old: Findings, new: Findings) -> Iterator[Fault]:
    """Yield a fault for each stack method that the user's code overrides in OLD, and that NEW lacks."""
    for name, sites in old.overridden.items():
        lost = tuple(site for site in sites if site in new.overriding_nothing)
        if lost:
            notes = tuple(f"overridden at {site.path.rpartition('.whl/')[2]}:{site.line}" for site in lost)
            yield LostOverride(dotted=name, sites=lost, notes=notes)


def _causing_names(old: Findings, new: Findings, new_faults: list[Fault]) -> set[str]:
    """Return the names that resolved in OLD at a site that fails in NEW, and the names in the new faults."""
    failing_sites = {needed.site for needed in new.needed if needed.status == "missing"}
    names = {needed.name for needed in old.needed if needed.site in failing_sites and needed.status == "resolved"}
    for fault in new_faults:
        names.add(fault.name())
        names.update(symbol.name for symbol in fault.wanted)
    return names


def between(code: Code, old: ReportReader, new: ReportReader, own_ops: frozenset[str]) -> Breakage:
    """Check the source against OLD and NEW, and return what NEW breaks. The user's binaries register `own_ops`."""
    before = judge(code, old, own_ops)
    after = judge(code, new, own_ops, earlier=old)
    old_keys: set[_FaultKey] = set()
    for fault in before.faults:
        if fault.severity != "warning" or fault.wanted:
            old_keys |= _keys(fault)
    old_names = {fault.name() for fault in before.faults}

    new_faults: list[Fault] = []
    repeated_faults: list[Fault] = []
    for fault in after.faults:
        is_repeated_warning = fault.severity == "warning" and fault.name() in old_names
        if is_repeated_warning or _was_broken(fault, before.faults, old_keys):
            repeated_faults.append(fault)
        else:
            new_faults.append(fault)
    new_faults += _lost_overrides(before, after)  # listed last, since they raise no exception at run time
    return Breakage(
        faults=new_faults,
        before=merged(repeated_faults),
        blocking_gaps=list(after.blocking_gaps),
        names=_causing_names(before, after, new_faults),
    )
