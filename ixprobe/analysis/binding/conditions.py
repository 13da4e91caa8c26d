"""A candidate's `when:`, held against a report."""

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
    holds: bool | None  # None where the report cannot tell
    reason: str


def _facts(report: ReportReader) -> dict[str, list[str | None]]:
    """Each with one value for each device, or a single one. None, or no value, is unknown."""
    sdk, devices = report.section(model.Sdk), in_use(report)
    facts: dict[str, list[str | None]] = {
        "vendor": [device.vendor for device in devices],
        "architecture": [(passes_for(report, device) or "").partition(":")[0] or None for device in devices],
        "capability": [device.capability for device in devices],
    }
    if sdk:
        facts["vendor"] = facts["vendor"] or [sdk.vendor]
        facts["sdk"] = [str(sdk.version.value or "") or None]
        facts |= {f"package {each.name}": [each.version] for each in sdk.packages}
    return facts


def _is_in_range(value: str | None, span: SpecifierSet) -> bool | None:
    try:
        return span.contains(Version(value or ""), prereleases=True)
    except InvalidVersion:
        return None


def _is_among(value: str | None, allowed: list[str]) -> bool | None:
    if value is None:
        return None
    return value in allowed


def _outcomes(when: Conditions, report: ReportReader) -> Iterator[Outcome]:
    facts = _facts(report)

    def outcome(holds: bool | None, name: str, wanted: object, value: str | None) -> Outcome:
        return Outcome(holds, f"it needs {name} {wanted}, which is {value or 'unknown'} here")

    for name, allowed in (("vendor", when.vendors), ("architecture", when.architectures)):
        if allowed:
            for value in facts[name] or [None]:
                yield outcome(_is_among(value, allowed), name, " or ".join(allowed), value)
    for name, span in when.versions.items():
        for value in facts.get(name) or [None]:
            yield outcome(_is_in_range(value, span), name, span, value)


def unmet(when: Conditions, report: ReportReader) -> Outcome | None:
    """Every device must meet each condition. One that fails outweighs one that cannot be told."""
    open_or_failed = [outcome for outcome in _outcomes(when, report) if not outcome.holds]
    return min(open_or_failed, key=lambda outcome: outcome.holds is None, default=None)
