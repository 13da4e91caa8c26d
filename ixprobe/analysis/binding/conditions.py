"""A candidate's `when:`, held against a report."""

from collections.abc import Iterator
from typing import Literal

from packaging.version import InvalidVersion, Version

from ixprobe.analysis.binding.manifest import Conditions
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def _facts(report: ReportReader) -> dict[str, list[str | None]]:
    """Each with one value for each device, or a single one. None, or no value, is unknown."""
    sdk, found = report.section(model.Sdk), report.section(model.Devices)
    devices = found.devices if found else []
    facts: dict[str, list[str | None]] = {
        "vendor": [device.vendor for device in devices] or [sdk.vendor if sdk else None],
        "architecture": [device.architecture for device in devices],
        "capability": [device.capability for device in devices],
        "sdk": [str(sdk.version.value)] if sdk and sdk.version.value else [],
    }
    return facts | {f"package {each.name}": [each.version] for each in (sdk.packages if sdk else ())}


def _outcomes(when: Conditions, report: ReportReader) -> Iterator[tuple[bool | None, str]]:
    facts = _facts(report)
    for name, allowed in (("vendor", when.vendors), ("architecture", when.architectures)):
        for value in (facts[name] or [None]) if allowed else ():
            holds = None if value is None else value in allowed
            yield holds, f"it needs {name} {' or '.join(allowed)}, which is {value or 'unknown'} here"
    for name, span in when.versions.items():
        for value in facts.get(name) or [None]:
            try:
                holds = span.contains(Version(value), prereleases=True) if value else None
            except InvalidVersion:
                holds = None
            yield holds, f"it needs {name} {span}, which is {value or 'unknown'} here"


def unmet(when: Conditions, report: ReportReader) -> tuple[Literal["excluded", "unknown"], str] | None:
    """A condition that fails outweighs one that cannot be told. Every device must meet it."""
    outcomes = list(_outcomes(when, report))
    if failed := [reason for holds, reason in outcomes if holds is False]:
        return "excluded", failed[0]
    return next((("unknown", reason) for holds, reason in outcomes if holds is None), None)
