"""Finding the installed probes, and the order to run them in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata

from ixprobe.scanning.probe import PROBE_INTERFACE, Probe
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import did_you_mean

_GROUP = "ixprobe.probes"
_VALID_NAME = re.compile(r"(?!report$)[a-z][a-z0-9_-]{0,63}")


@dataclass(frozen=True)
class InstalledProbe:
    name: str
    package: str
    description: str
    requires: list[str]
    error: str | None
    _probe: Probe | None = None


def installed() -> list[InstalledProbe]:
    entries = [(entry.dist.name if entry.dist else "", entry) for entry in metadata.entry_points(group=_GROUP)]
    found: dict[str, InstalledProbe] = {}
    for package, entry in sorted(entries, key=lambda pair: (pair[0] != "ixprobe", pair[0], pair[1].name)):
        name = entry.name if entry.name not in found else f"{package}:{entry.name}"
        try:
            if entry.name in found:
                raise InputError(f"the name {entry.name} is taken by {found[entry.name].package}")
            probe = _load(entry)
            found[name] = InstalledProbe(name, package, probe.description, list(probe.requires), None, probe)
        except (Exception, SystemExit) as error:
            found[name] = InstalledProbe(name, package, "", [], f"could not be loaded: {describe(error)}")
    return list(found.values())


def _load(entry: metadata.EntryPoint) -> Probe:
    probe = entry.load()
    if not isinstance(probe, Probe):
        raise InputError(f"{entry.value} is no ixprobe.Probe")
    if probe.interface != PROBE_INTERFACE:
        raise InputError(f"it needs probe interface {probe.interface}, and this ixprobe has {PROBE_INTERFACE}")
    if probe.name != entry.name or not _VALID_NAME.fullmatch(probe.name):
        raise InputError("its name must be the entry point's, in lower-case letters, digits, - and _")
    return probe


def plan(probes: Sequence[InstalledProbe], only: Sequence[str], skip: Sequence[str]) -> list[InstalledProbe]:
    """The chosen probes and what they require, each after those it names."""
    by_name = {probe.name: probe for probe in probes}
    for name in (*only, *skip):
        if name not in by_name:
            raise InputError(f"no probe is named {name}{did_you_mean(name, by_name)} (see `ixprobe probes`)")
    chosen = list(only or by_name)
    for name in chosen:
        chosen += [needed for needed in by_name[name].requires if needed in by_name and needed not in chosen]
    pending = {name for name in chosen if name not in skip}
    ordered: list[InstalledProbe] = []

    def visit(name: str) -> None:
        if name in pending:
            pending.remove(name)
            probe = by_name[name]._probe
            for earlier in (*probe.requires, *probe.after) if probe else ():
                visit(earlier)
            ordered.append(by_name[name])

    for name in by_name:
        visit(name)
    return ordered
