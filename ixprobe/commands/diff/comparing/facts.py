"""Changes in single facts: host, SDK, package versions, devices, and the sections of third-party probes."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name

from ixprobe.analysis.lookups.changes import Both, Change, Comparison, absence_in, unread
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

PYTHON = "Python"
MACHINE = "machine"
DEVICE_FACTS = ("device architecture", "warp size")
_STRING_ABI = "C++ string ABI"
_BREAKING = (_STRING_ABI, PYTHON, MACHINE, "stack", *DEVICE_FACTS)
_DEVICE_FIELDS = {
    "device": "name",
    "device architecture": "architecture",
    "warp size": "warp_size",
    "device memory (MiB)": "memory_mib",
}

Facts = dict[str, object]  # values by their label; None means that the value was not found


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
        # The root's path often holds the SDK's version, and a change of that is no change of the flags.
        flags = " ".join(sdk.toolchain.device_flags).replace(str(sdk.root.value), "{root}")
        facts["device flags"] = flags or None
    return facts


def _host_facts(host: model.Host) -> Facts:
    python = None
    if host.python:  # only major.minor, since a patch release keeps the ABI
        python = ".".join(host.python.version.split(".")[:2])
    return {
        "OS": host.os.value,
        MACHINE: host.machine.value,
        "glibc": host.glibc.value,
        "libstdc++": host.libstdcxx.value,
        PYTHON: python,
    }


def _device_facts(section: model.Devices) -> Facts:
    """Return the driver's and the devices' facts. A device property is unknown unless every device states it."""
    facts: Facts = {
        "devices": section.count.value,
        "driver": section.driver.value,
        "CUDA": section.cuda.value,
        "management library": section.management_library.value,
    }
    for label, name in _DEVICE_FIELDS.items():
        values = {getattr(device, name) for device in section.devices}
        facts[label] = None
        if values and None not in values:
            facts[label] = ", ".join(sorted(map(str, values)))
    return facts


def _facts(report: ReportReader) -> Facts:
    sdk = report.section(model.Sdk)
    host = report.section(model.Host)
    devices = report.section(model.Devices)
    facts: Facts = {}
    if sdk:
        facts |= _sdk_facts(sdk)
    if host:
        facts |= _host_facts(host)
    if devices:
        facts |= _device_facts(devices)
    return facts


def _key_list_items(items: list[dict[str, object]]) -> dict[str, object]:
    """Key list items by `name`, so that an insertion does not shift the rest. If names repeat, use the index."""
    named: dict[str, object] = {str(item.get("name", index)): item for index, item in enumerate(items)}
    if len(named) == len(items):
        return named
    return {str(index): item for index, item in enumerate(items)}


def _flatten(value: object, path: str) -> Iterator[tuple[str, str]]:
    """Yield the dotted path and the text of each leaf in nested data."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = _key_list_items(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{path}.{key}")
    else:
        yield path, str(value)


def _compare_values(comparison: Comparison, facts: Both[Facts], if_missing: Both[Absent | Unknown]) -> None:
    """Record the facts that differ. `if_missing` says for each side whether no value means absent or unknown."""
    for name in dict.fromkeys([*facts.old, *facts.new]):
        before, after = facts.old.get(name), facts.new.get(name)
        if before == after:
            continue
        if after is None:
            _record_one_sided(comparison, name, str(before), having=comparison.reports.old, if_missing=if_missing.new)
        elif before is None:
            _record_one_sided(comparison, name, str(after), having=comparison.reports.new, if_missing=if_missing.old)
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


def _record_one_sided(
    comparison: Comparison, name: str, value: str, *, having: ReportReader, if_missing: Absent | Unknown
) -> None:
    """Record a fact that one side has: as removed or added if the other is proved to lack it, else as skipped."""
    if isinstance(if_missing, Absent):
        comparison.only_in(having, Change("fact", "removed", name, old=[value], detail=value), proof=if_missing)
    else:
        comparison.skip("facts", name, lacking=comparison.other(having), why="it is unknown", could_break=False)


def _unknown_on_both_sides() -> Both[Absent | Unknown]:
    return Both(unread("it is unknown"), unread("it is unknown"))


def _compare_packages(comparison: Comparison) -> None:
    """Record the changes in the versions of installed distributions."""
    reports = comparison.reports
    old, new = reports.map(lambda report: report.section(model.Sdk))
    if old is None or new is None:
        return
    # A scan may have a package only because --package asked for it. That the other scan lacks it proves nothing.
    requested: set[str] = set()
    for report in reports:
        requested.update(canonicalize_name(package.name) for package in report.packages if package.requested)

    def versions(sdk: model.Sdk, *, on_request: bool) -> Facts:
        packages = [package for package in sdk.packages if (package.name in requested) == on_request]
        return {f"package {package.name}": package.version for package in packages}

    sdks = Both(old, new)
    _compare_values(comparison, sdks.map(lambda sdk: versions(sdk, on_request=True)), _unknown_on_both_sides())
    if_missing = reports.map(lambda report: absence_in(report, having=comparison.other(report)))
    _compare_values(comparison, sdks.map(lambda sdk: versions(sdk, on_request=False)), if_missing)


def _compare_section(comparison: Comparison, probe: str) -> None:
    """Compare the section of a third-party probe, value by value."""
    reports = comparison.reports
    if not comparison.both_ran(probe) or not all(report.has(probe) for report in reports):
        return

    def if_missing(report: ReportReader) -> Absent | Unknown:
        return not_found(read_whole=[f"{probe}.yaml"], gaps=(gap for gap in report.index.gaps if gap.probe == probe))

    sections: Both[Facts] = reports.map(lambda report: dict(_flatten(report.raw_section(probe), probe)))
    _compare_values(comparison, sections, reports.map(if_missing))


def compare_facts(comparison: Comparison) -> None:
    """Record the changes in the built-in facts, the package versions and every third-party section."""
    _compare_values(comparison, comparison.reports.map(_facts), _unknown_on_both_sides())
    _compare_packages(comparison)
    probes = {probe for report in comparison.reports for probe in report.index.probes}
    for probe in sorted(probes - model.SECTIONS.keys()):
        _compare_section(comparison, probe)
