"""Load the installed probes from their entry points, and decide the order to run them in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata

from ixprobe.scanning.probe import PROBE_INTERFACE, Probe
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import did_you_mean

_GROUP = "ixprobe.probes"
_VALID_NAME = re.compile(r"(?!report$)[a-z][a-z0-9_-]{0,63}")  # report.yaml is the report's own index


@dataclass(frozen=True)
class InstalledProbe:
    """A probe's entry point, with the loaded probe or the error that prevented loading it."""

    name: str
    package: str
    description: str
    requires: list[str]
    error: str | None
    _probe: Probe | None = None


def _entry_points() -> list[tuple[str, metadata.EntryPoint]]:
    """Return each probe's distribution name and entry point, sorted by name, with ixprobe's own first."""

    def built_in_first(pair: tuple[str, metadata.EntryPoint]) -> tuple[bool, str, str]:
        package, entry = pair
        return package != "ixprobe", package, entry.name

    entries = []
    for entry in metadata.entry_points(group=_GROUP):
        package = entry.dist.name if entry.dist else ""
        entries.append((package, entry))
    return sorted(entries, key=built_in_first)


def installed() -> list[InstalledProbe]:
    """Load every registered probe, the built-in ones first. Where two share a name, the later one gets an error."""
    probes: dict[str, InstalledProbe] = {}
    for package, entry in _entry_points():
        name = entry.name
        try:
            if entry.name in probes:
                name = f"{package}:{entry.name}"
                raise InputError(f"the name {entry.name} is taken by {probes[entry.name].package}")
            probe = _load(entry)
            probes[name] = InstalledProbe(name, package, probe.description, list(probe.requires), None, probe)
        except (Exception, SystemExit) as error:
            probes[name] = InstalledProbe(name, package, "", [], f"could not be loaded: {describe(error)}")
    return list(probes.values())


def _load(entry: metadata.EntryPoint) -> Probe:
    """Import an entry point's probe, and check its type, interface version and name."""
    probe = entry.load()
    if not isinstance(probe, Probe):
        raise InputError(f"{entry.value} is no ixprobe.Probe")
    if probe.interface != PROBE_INTERFACE:
        raise InputError(f"it needs probe interface {probe.interface}, and this ixprobe has {PROBE_INTERFACE}")
    if probe.name != entry.name or not _VALID_NAME.fullmatch(probe.name):
        raise InputError("its name must be the entry point's, in lower-case letters, digits, - and _")
    return probe


def plan(probes: Sequence[InstalledProbe], only: Sequence[str], skip: Sequence[str]) -> list[InstalledProbe]:
    """Return the chosen probes and those that they require, each placed after its `requires` and `after`."""
    by_name = {probe.name: probe for probe in probes}
    for name in (*only, *skip):
        if name not in by_name:
            raise InputError(f"no probe is named {name}{did_you_mean(name, by_name)} (see `ixprobe probes`)")
    chosen = list(only or by_name)
    for name in chosen:  # the list grows in the loop, so indirect requirements are added too
        chosen += [needed for needed in by_name[name].requires if needed in by_name and needed not in chosen]
    pending = {name for name in chosen if name not in skip}
    ordered: list[InstalledProbe] = []

    def visit(name: str) -> None:
        if name not in pending:
            return
        pending.remove(name)
        probe = by_name[name]._probe
        if probe:
            for earlier in (*probe.requires, *probe.after):
                visit(earlier)
        ordered.append(by_name[name])

    for name in by_name:
        visit(name)
    return ordered
