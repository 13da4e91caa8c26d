"""Reducing a report to its traits: the named values that two hosts must share to count as alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ixprobe.analysis.packages import fingerprint
from ixprobe.analysis.packages.fingerprint import Places
from ixprobe.commands.scan import brief
from ixprobe.findings.problem import Problem
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Part
from ixprobe.support.text import joined

UNKNOWN = "unknown"
# The prefixes of trait names. A trait without one is a fact.
LIBRARY = "library "
PACKAGE = "package "
PROBLEM = "problem "
GAP = "gap "
_FACTS_OF_THE_DRIVER = ("management library", "CUDA", "kernel module")


class Trait(NamedTuple):
    """One named value of a host."""

    name: str
    value: str
    belongs_to: str = ""  # the trait whose difference explains a difference in this one


@dataclass(frozen=True)
class Host:
    """One host's traits and problems."""

    traits: list[Trait]
    problems: list[Problem]


def _describe_device(device: model.Device) -> str:
    memory = f"{device.memory_mib} MiB" if device.memory_mib else None
    return joined(" ", device.name or device.vendor, device.architecture, memory)


def _device_facts(devices: model.Devices) -> dict[str, object]:
    """Return the device and driver facts, without the order and addresses, which differ among equal hosts."""
    cards = sorted(Counter(map(_describe_device, devices.devices)).items())
    listed = ", ".join(f"{number} x {card}" for card, number in cards)
    if not listed and devices.count.value == 0:
        listed = "none"
    return {
        "devices": listed or None,
        fingerprint.DRIVER: devices.driver.value,
        "management library": devices.management_library.value,
        "CUDA": devices.cuda.value,
        "kernel module": devices.kernel_module.value if devices.kernel_module else None,
        **devices.visibility,
    }


def _sdk_facts(sdk: model.Sdk) -> dict[str, object]:
    return {
        fingerprint.SDK: joined(" ", sdk.stack, str(sdk.version.value or "")) or "none",
        "compiler": sdk.compiler_version.value,
        "C++ string ABI": sdk.cxx11_abi.value,
    }


def _host_facts(host: model.Host) -> dict[str, object]:
    return {
        "machine": host.machine.value,
        "OS": host.os.value,
        "glibc": host.glibc.value,
        "libstdc++": host.libstdcxx.value,
        "Python": host.python.version if host.python else None,
        **host.environment,
    }


def _fact_traits(report: ReportReader, places: Places) -> Iterator[Trait]:
    """Yield a trait for each device, SDK and host fact. Install folders in the values are replaced by placeholders."""
    host = report.section(model.Host)
    sdk = report.section(model.Sdk)
    devices = report.section(model.Devices)
    facts = _device_facts(devices) if devices else {}
    if sdk:
        facts |= _sdk_facts(sdk)
    if host:
        facts |= _host_facts(host)
    for name, value in facts.items():
        text = UNKNOWN if value is None else places.without(str(value))
        belongs_to = fingerprint.DRIVER if name in _FACTS_OF_THE_DRIVER else ""
        yield Trait(name, text, belongs_to)


def _part_traits(part: Part) -> Iterator[Trait]:
    """Yield the traits in one row of a fingerprint: a package, a whole folder's digest, or each library."""
    folder = f"{part.name}/".removeprefix("{site}/")
    if part.kind == "package":
        yield Trait(PACKAGE + part.name, part.value)
    elif part.kind == "folder":
        yield Trait(f"{LIBRARY}{folder}*", part.value, part.belongs_to)
    else:
        words = part.value.split("/")  # name/checksum/name/checksum/...
        for name, checksum in zip(words[::2], words[1::2], strict=False):
            yield Trait(f"{LIBRARY}{folder}{name}", checksum, part.belongs_to)


def _gap_traits(report: ReportReader, summary: model.Brief, places: Places) -> Iterator[Trait]:
    """Yield a trait for each gap and each skipped probe."""
    gaps = report.index.gaps
    if not report.has("brief"):  # keep only the gaps that a brief report would, so that the two forms compare equal
        gaps = brief.first_gaps(gaps)
    for gap in gaps:
        yield Trait(GAP + places.without(gap.subject), places.without(gap.reason))
    for probe, state in summary.probes.items():
        if state == "skipped":
            yield Trait(GAP + probe, f"the {probe} probe was not run")


def _merge_by_name(traits: list[Trait]) -> list[Trait]:
    """Merge the traits that share a name into one, with their distinct values joined."""
    by_name = defaultdict(list)
    for trait in traits:
        by_name[trait.name].append(trait)
    merged = []
    for group in by_name.values():
        values = sorted({trait.value for trait in group})
        merged.append(group[0]._replace(value="; ".join(values)))
    return merged


def of_report(report: ReportReader) -> Host:
    """Return the traits and problems of the host that a brief or full report describes."""
    summary = report.section(model.Brief)
    if summary is None:
        summary = brief.section(report)
    places = Places(report)
    traits = list(_fact_traits(report, places))
    for part in fingerprint.parts(report):
        traits += _part_traits(part)
    if any(trait.value.startswith(fingerprint.WITHOUT_CHECKSUM) for trait in traits if trait.name.startswith(LIBRARY)):
        traits.append(Trait(f"{GAP}checksums", "its report has none, so libraries go by their build IDs; scan again"))
    for problem in summary.problems:
        traits.append(Trait(f"{PROBLEM}{problem.cause} {places.without(problem.name)}", problem.severity))
    traits += _gap_traits(report, summary, places)
    return Host(_merge_by_name(traits), summary.problems)
