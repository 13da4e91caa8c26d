"""Whether a device can run the code that a library carries."""

import fnmatch
import re

from ixprobe import profiles
from ixprobe.analysis.devices import selection
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Lookup, Present, not_found
from ixprobe.formats.records import DeviceCode
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key

# How fatbins name targets. Any other is a processor, and after colons the features that it asks for.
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


def _is_for_processor(built: str, processor: str) -> bool:
    globs = [glob for vendor in profiles.vendors() for glob in vendor.devices.generic_targets.get(built, ())]
    return built == processor or any(fnmatch.fnmatchcase(processor, glob) for glob in globs)


def _has_processor_and_features(target: str, architecture: str) -> bool:
    """A feature that either leaves out fits both of its settings."""
    (built, *wanted), (processor, *offered) = target.split(":"), architecture.split(":")
    clashes = any(one[:-1] == other[:-1] and one != other for one in wanted for other in offered)
    return _is_for_processor(built, processor) and not clashes


def _runs_on(target: str, architecture: str) -> bool:
    built, device = _TARGET.fullmatch(target), _TARGET.fullmatch(architecture)
    if not built or not device:
        return _has_processor_and_features(target, architecture)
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


def architectures(report: ReportReader, library: Library | None = None) -> list[str]:
    """Those of the devices that a library is meant for, each with its features."""
    vendors = {code.vendor for code in library.device_code} if library else set()
    return sorted(set(filter(None, (selection.passes_for(report, each) for each in selection.in_use(report, vendors)))))


def processors(report: ReportReader) -> list[str]:
    """What to compile for."""
    return sorted({architecture.partition(":")[0] for architecture in architectures(report)})
