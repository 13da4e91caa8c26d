"""Changes in single facts: host, SDK, packages, devices, and the sections of other people's probes."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, absence_in, unread
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

PYTHON, MACHINE = "Python", "machine"
DEVICE_FACTS = ("device architecture", "warp size")
_STRING_ABI = "C++ string ABI"
_BREAKING = (_STRING_ABI, PYTHON, MACHINE, "stack", *DEVICE_FACTS)
_DEVICE_FIELDS = {
    "device": "name",
    "device architecture": "architecture",
    "warp size": "warp_size",
    "device memory (MiB)": "memory_mib",
}

Facts = dict[str, object]  # None is unknown


def _whether_found(fact: model.Fact) -> str:
    return "found" if fact.value else "not found"


def _sdk_facts(sdk: model.Sdk) -> Facts:
    facts: Facts = {
        "stack": sdk.stack,
        "SDK version": sdk.version.value,
        "compiler version": sdk.compiler_version.value,
        _STRING_ABI: sdk.cxx11_abi.value,
    }
    if sdk.root.value:
        facts["CUTLASS"] = _whether_found(sdk.cutlass)
        facts["compiler"] = _whether_found(sdk.compiler)
        facts["device flags"] = " ".join(sdk.toolchain.device_flags).replace(str(sdk.root.value), "{root}") or None
    return facts


def _host_facts(host: model.Host) -> Facts:
    return {
        "OS": host.os.value,
        MACHINE: host.machine.value,
        "glibc": host.glibc.value,
        "libstdc++": host.libstdcxx.value,
        PYTHON: host.python and ".".join(host.python.version.split(".")[:2]),
    }


def _device_facts(found: model.Devices) -> Facts:
    facts: Facts = {
        "devices": found.count.value,
        "driver": found.driver.value,
        "CUDA": found.cuda.value,
        "management library": found.management_library.value,
    }
    for label, name in _DEVICE_FIELDS.items():
        values = {getattr(device, name) for device in found.devices}
        facts[label] = None
        if values and None not in values:
            facts[label] = ", ".join(sorted(map(str, values)))
    return facts


def _facts(report: ReportReader) -> Facts:
    sdk, host, devices = report.section(model.Sdk), report.section(model.Host), report.section(model.Devices)
    facts: Facts = {}
    if sdk:
        facts |= _sdk_facts(sdk)
    if host:
        facts |= _host_facts(host)
    if devices:
        facts |= _device_facts(devices)
    return facts


def _by_name(items: list[dict[str, object]]) -> dict[str, object]:
    """List items go by their `name` where all have their own, so that an insertion does not shift the rest."""
    named: dict[str, object] = {str(item.get("name", place)): item for place, item in enumerate(items)}
    if len(named) == len(items):
        return named
    return {str(place): item for place, item in enumerate(items)}


def _flatten(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = _by_name(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{path}.{key}")
    else:
        yield path, str(value)


def _compare(comparison: Comparison, facts: Both[Facts], lack: Both[Absent | Unknown]) -> None:
    """`lack` is what it means, on each side, that a fact has no value."""
    for name in dict.fromkeys([*facts.old, *facts.new]):
        before, after = facts.old.get(name), facts.new.get(name)
        if before == after:
            continue
        if after is None:
            _one_sided(comparison, name, str(before), having=comparison.reports.old, lack=lack.new)
        elif before is None:
            _one_sided(comparison, name, str(after), having=comparison.reports.new, lack=lack.old)
        else:
            change = Change(
                kind="fact",
                change="changed",
                name=name,
                breaking=name in _BREAKING,
                old=[str(before)],
                new=[str(after)],
                detail=f"{before} -> {after}",
            )
            comparison.changes.append(change)


def _one_sided(comparison: Comparison, name: str, value: str, *, having: ReportReader, lack: Absent | Unknown) -> None:
    if isinstance(lack, Absent):
        comparison.only_in(having, Change("fact", "removed", name, old=[value], detail=value), proof=lack)
    else:
        comparison.skip("facts", name, lacking=comparison.other(having), why="it is unknown", could_break=False)


def _unknown_on_both_sides() -> Both[Absent | Unknown]:
    return Both(unread("it is unknown"), unread("it is unknown"))


def _compare_packages(comparison: Comparison) -> None:
    reports = comparison.reports
    old, new = reports.map(lambda report: report.section(model.Sdk))
    if old is None or new is None:
        return
    # One scan may have a package only because --package asked for it.
    requested = {canonicalize_name(each.name) for report in reports for each in report.packages if each.requested}

    def versions(sdk: model.Sdk, *, on_request: bool) -> Facts:
        return {f"package {each.name}": each.version for each in sdk.packages if (each.name in requested) == on_request}

    sdks = Both(old, new)
    _compare(comparison, sdks.map(lambda sdk: versions(sdk, on_request=True)), _unknown_on_both_sides())
    lack = reports.map(lambda report: absence_in(report, having=comparison.other(report)))
    _compare(comparison, sdks.map(lambda sdk: versions(sdk, on_request=False)), lack)


def _compare_section(comparison: Comparison, probe: str) -> None:
    reports = comparison.reports
    if not comparison.both_ran(probe) or not all(report.has(probe) for report in reports):
        return

    def lack(report: ReportReader) -> Absent | Unknown:
        return not_found(read_whole=[f"{probe}.yaml"], gaps=(gap for gap in report.index.gaps if gap.probe == probe))

    sections: Both[Facts] = reports.map(lambda report: dict(_flatten(report.raw_section(probe), probe)))
    _compare(comparison, sections, reports.map(lack))


def compare_facts(comparison: Comparison) -> None:
    _compare(comparison, comparison.reports.map(_facts), _unknown_on_both_sides())
    _compare_packages(comparison)
    probes = {probe for report in comparison.reports for probe in report.index.probes}
    for probe in sorted(probes - model.SECTIONS.keys()):
        _compare_section(comparison, probe)
