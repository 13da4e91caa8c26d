"""Check a candidate's `when:` conditions against a report."""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ixprobe.analysis.binding.manifest import Conditions
from ixprobe.analysis.devices.selection import in_use, passes_for
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


@dataclass(frozen=True)
class Outcome:
    """The result of testing one condition against one value."""

    holds: bool | None  # None where the report cannot tell
    reason: str


def _architecture(report: ReportReader, device: model.Device) -> str | None:
    """Return the architecture that the device presents to programs, without features such as `:xnack-`."""
    name = (passes_for(report, device) or "").partition(":")[0]
    return name or None


def _facts(report: ReportReader) -> dict[str, list[str | None]]:
    """Return the values that a condition can test, by name.

    A fact about devices has one value for each device. None, or an empty list, means unknown.
    """
    sdk = report.section(model.Sdk)
    devices = in_use(report)
    facts: dict[str, list[str | None]] = {
        "vendor": [device.vendor for device in devices],
        "architecture": [_architecture(report, device) for device in devices],
        "capability": [device.capability for device in devices],
    }
    if sdk:
        if not devices:
            facts["vendor"] = [sdk.vendor]
        facts["sdk"] = [str(sdk.version.value) if sdk.version.value else None]
        facts |= {f"package {package.name}": [package.version] for package in sdk.packages}
    return facts


def _is_in_range(value: str | None, version_range: SpecifierSet) -> bool | None:
    """Tell whether a version is in the range. Return None if it is unknown or does not parse."""
    try:
        return version_range.contains(Version(value or ""), prereleases=True)
    except InvalidVersion:
        return None


def _is_among(value: str | None, allowed: list[str]) -> bool | None:
    if value is None:
        return None
    return value in allowed


def _outcomes(when: Conditions, report: ReportReader) -> Iterator[Outcome]:
    """Yield the outcome of each condition, once for each value of the fact that it tests."""
    facts = _facts(report)

    def outcome(holds: bool | None, name: str, wanted: object, value: str | None) -> Outcome:
        return Outcome(holds, f"it needs {name} {wanted}, which is {value or 'unknown'} here")

    for name, allowed in (("vendor", when.vendors), ("architecture", when.architectures)):
        if allowed:
            for value in facts[name] or [None]:
                yield outcome(_is_among(value, allowed), name, " or ".join(allowed), value)
    for name, version_range in when.versions.items():
        for value in facts.get(name) or [None]:
            yield outcome(_is_in_range(value, version_range), name, version_range, value)


def unmet(when: Conditions, report: ReportReader) -> Outcome | None:
    """Return the first condition that fails, or else the first that cannot be decided; None if all hold.

    Every device must meet each condition.
    """
    not_met = [outcome for outcome in _outcomes(when, report) if not outcome.holds]
    return min(not_met, key=lambda outcome: outcome.holds is None, default=None)
