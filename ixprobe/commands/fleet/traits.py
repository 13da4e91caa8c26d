"""All that two hosts must share to be alike."""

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
LIBRARY, PACKAGE, PROBLEM, GAP = "library ", "package ", "problem ", "gap "


class Trait(NamedTuple):
    name: str
    value: str
    belongs_to: str = ""


@dataclass(frozen=True)
class Host:
    traits: list[Trait]
    problems: list[Problem]


def _card(device: model.Device) -> str:
    memory = f"{device.memory_mib} MiB" if device.memory_mib else None
    return joined(" ", device.name or device.vendor, device.architecture, memory)


def _of_devices(devices: model.Devices) -> dict[str, object]:
    """Not their order or addresses, which differ among equal hosts."""
    cards = sorted(Counter(map(_card, devices.devices)).items())
    listed = ", ".join(f"{number} x {card}" for card, number in cards)
    return {
        "devices": listed or ("none" if devices.count.value == 0 else None),
        fingerprint.DRIVER: devices.driver.value,
        "management library": devices.management_library.value,
        "CUDA": devices.cuda.value,
        "kernel module": devices.kernel_module and devices.kernel_module.value,
        **devices.visibility,
    }


def _of_sdk(sdk: model.Sdk) -> dict[str, object]:
    return {
        fingerprint.SDK: joined(" ", sdk.stack, str(sdk.version.value or "")) or "none",
        "compiler": sdk.compiler_version.value,
        "C++ string ABI": sdk.cxx11_abi.value,
    }


def _of_host(host: model.Host) -> dict[str, object]:
    return {
        "machine": host.machine.value,
        "OS": host.os.value,
        "glibc": host.glibc.value,
        "libstdc++": host.libstdcxx.value,
        "Python": host.python and host.python.version,
        **host.environment,
    }


def _facts(report: ReportReader, places: Places) -> Iterator[Trait]:
    host, sdk, devices = report.section(model.Host), report.section(model.Sdk), report.section(model.Devices)
    facts = _of_devices(devices) if devices else {}
    if sdk:
        facts |= _of_sdk(sdk)
    if host:
        facts |= _of_host(host)
    following = {
        "management library": fingerprint.DRIVER,
        "CUDA": fingerprint.DRIVER,
        "kernel module": fingerprint.DRIVER,
    }
    for name, value in facts.items():
        yield Trait(name, UNKNOWN if value is None else places.without(str(value)), following.get(name, ""))


def _of_part(part: Part) -> Iterator[Trait]:
    folder = f"{part.name}/".removeprefix("{site}/")
    if part.kind == "package":
        yield Trait(PACKAGE + part.name, part.value)
    elif part.kind == "folder":
        yield Trait(f"{LIBRARY}{folder}*", part.value, part.belongs_to)
    else:
        words = part.value.split("/")
        for name, checksum in zip(words[::2], words[1::2], strict=False):
            yield Trait(f"{LIBRARY}{folder}{name}", checksum, part.belongs_to)


def _gaps(report: ReportReader, summary: model.Brief, places: Places) -> Iterator[Trait]:
    for gap in report.index.gaps if report.has("brief") else brief.first_gaps(report.index.gaps):
        yield Trait(GAP + places.without(gap.subject), places.without(gap.reason))
    for probe, state in summary.probes.items():
        if state == "skipped":
            yield Trait(GAP + probe, f"the {probe} probe was not run")


def _each_name_once(traits: list[Trait]) -> list[Trait]:
    by_name = defaultdict(list)
    for trait in traits:
        by_name[trait.name].append(trait)
    return [same[0]._replace(value="; ".join(sorted({each.value for each in same}))) for same in by_name.values()]


def of_report(report: ReportReader) -> Host:
    summary, places = report.section(model.Brief) or brief.section(report), Places(report)
    traits = [*_facts(report, places), *(trait for part in fingerprint.parts(report) for trait in _of_part(part))]
    if any(trait.value.startswith(fingerprint.WITHOUT_CHECKSUM) for trait in traits if trait.name.startswith(LIBRARY)):
        traits.append(Trait(f"{GAP}checksums", "its report has none, so libraries go by their build IDs; scan again"))
    traits += [Trait(f"{PROBLEM}{each.cause} {places.without(each.name)}", each.severity) for each in summary.problems]
    return Host(_each_name_once([*traits, *_gaps(report, summary, places)]), summary.problems)
