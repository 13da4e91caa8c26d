"""Whether a device can run the code that a library carries."""

import re

from ixprobe import profiles
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Lookup, Present, not_found
from ixprobe.formats.records import DeviceCode
from ixprobe.report.model import Devices, Library
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key

# How fatbins name targets. Any other name runs only on the device of that name.
_TARGET = re.compile(r"(?P<form>sm|compute)_(?P<major>\d+)(?P<minor>\d)(?P<suffix>[af]?)")


def is_ptx(target: str) -> bool:
    return target.startswith("compute_")


def _capability(target: re.Match[str]) -> tuple[int, int]:
    """Under its newest name."""
    number = target["major"] + target["minor"]
    for vendor in profiles.vendors():
        number = vendor.driver.renamed.get(number, number)
    return int(number[:-1]), int(number[-1])


def _takes_only_its_own_code(architecture: str) -> bool:
    return any(architecture in vendor.driver.own_code_only for vendor in profiles.vendors())


def _runs_on(target: str, architecture: str) -> bool:
    built, device = _TARGET.fullmatch(target), _TARGET.fullmatch(architecture)
    if not built or not device:
        return target == architecture
    wanted, offered = _capability(built), _capability(device)
    if built["suffix"] == "a" or (_takes_only_its_own_code(architecture) and not is_ptx(target)):
        return wanted == offered
    if is_ptx(target) and not built["suffix"]:  # the driver compiles it for any later device
        return wanted <= offered
    # Machine code, and PTX for one family, stay within a major version.
    return wanted <= offered and wanted[0] == offered[0]


def _serves(code: DeviceCode, architecture: str) -> bool:
    return any(_runs_on(target, architecture) for target in (*code.machine_code, *code.ptx))


def needing_ptx(library: Library, architecture: str) -> list[DeviceCode]:
    """The containers that a device runs only after the driver has compiled their PTX."""
    fitting = (code for code in library.device_code if not code.empty and _serves(code, architecture))
    return [code for code in fitting if not any(_runs_on(target, architecture) for target in code.machine_code)]


def look_up(report: ReportReader, library: Library, architecture: str) -> Lookup[list[DeviceCode]]:
    """The library's code for a device."""
    serving = [code for code in library.device_code if not code.empty and _serves(code, architecture)]
    if serving:
        return Present(serving)
    return not_found(read_whole=[library.path], gaps=unread_code(report, library))


def unread_code(report: ReportReader, library: Library) -> list[Gap]:
    """A dump has no device code to read, which its `partial` gap says."""
    return [gap for gap in report.gaps("device-code", "partial") if gap.subject == library.path]


def containers(library: Library) -> int:
    return sum(code.containers for code in library.device_code if not code.empty)


def containers_without_code(library: Library, architecture: str) -> int:
    return sum(code.containers for code in library.device_code if not code.empty and not _serves(code, architecture))


def targets(library: Library) -> list[str]:
    found = {target for code in library.device_code for target in (*code.machine_code, *code.ptx)}
    return sorted(found, key=lambda name: (is_ptx(name), version_key(name), name))


def architectures(report: ReportReader) -> list[str]:
    """Those of the scanned host's devices."""
    section = report.section(Devices)
    if section is None:
        return []
    return sorted({device.architecture for device in section.devices if device.architecture})
