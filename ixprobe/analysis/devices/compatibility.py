"""Decides whether a device can run the device code in a library.

A container is one bundle of device code, such as a fatbin. It holds the same kernels for one or more targets.
"""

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

# A CUDA target: sm_90 is machine code, and compute_90 is PTX. The suffix "a" ties it to one architecture, and "f" to
# one family. Any other target is a processor name with optional features after colons, such as gfx90a:xnack-.
_CUDA_TARGET = re.compile(r"(?P<form>sm|compute)_(?P<major>\d+)(?P<minor>\d)(?P<suffix>[af]?)")
_GENERIC_TARGET = re.compile(r"(?P<generation>gfx\d+)(-\w+)?-generic")


def is_ptx(target: str) -> bool:
    """Tell whether the target is PTX, which the driver compiles at load time, rather than machine code."""
    return target.startswith("compute_")


def _capability(target: re.Match[str]) -> tuple[int, int]:
    """Return the major and minor compute capability. An architecture that was renumbered gets its new number."""
    number = target["major"] + target["minor"]
    for vendor in profiles.vendors():
        number = vendor.driver.renamed.get(number, number)
    return int(number[:-1]), int(number[-1])


def _must_match_exactly(machine_code: str, architecture: str) -> bool:
    """Tell whether the code or the device is of an architecture that shares machine code with no other."""
    sides = [machine_code]
    if not isinstance(architecture, selection.RunsItsFamily):
        sides.append(architecture)
    return any(side in vendor.driver.own_code_only for vendor in profiles.vendors() for side in sides)


def _is_for_processor(built_for: str, processor: str) -> bool:
    """Tell whether a target names this processor, or is a generic target that covers it."""
    if built_for == processor:
        return True
    for vendor in profiles.vendors():
        globs = vendor.devices.generic_targets.get(built_for, ())
        if any(fnmatch.fnmatchcase(processor, glob) for glob in globs):
            return True
    return False


def _matches_processor_and_features(target: str, architecture: str) -> bool:
    """Tell whether a target such as gfx90a:xnack- fits a device.

    A feature ends in + or -. If either side leaves a feature out, both settings fit.
    """
    built_for, *required_features = target.split(":")
    processor, *device_features = architecture.split(":")
    for required in required_features:
        for feature in device_features:
            if required[:-1] == feature[:-1] and required != feature:
                return False
    return _is_for_processor(built_for, processor)


def _runs_on(target: str, architecture: str) -> bool:
    """Tell whether code that was built for the target runs on a device of this architecture."""
    cuda_target = _CUDA_TARGET.fullmatch(target)
    cuda_device = _CUDA_TARGET.fullmatch(architecture)
    if not cuda_target or not cuda_device:
        return _matches_processor_and_features(target, architecture)
    required = _capability(cuda_target)
    available = _capability(cuda_device)
    if cuda_target["suffix"] == "a" or (not is_ptx(target) and _must_match_exactly(target, architecture)):
        return required == available
    if is_ptx(target) and not cuda_target["suffix"]:  # the driver compiles plain PTX for any later device
        return required <= available
    # Machine code, and PTX for one family, run on later devices only within the same major version.
    return required <= available and required[0] == available[0]


def _has_code_for(code: DeviceCode, architecture: str) -> bool:
    return any(_runs_on(target, architecture) for target in (*code.machine_code, *code.ptx))


def _has_machine_code_for(code: DeviceCode, architecture: str) -> bool:
    return any(_runs_on(target, architecture) for target in code.machine_code)


def _nonempty_code(library: Library) -> list[DeviceCode]:
    return [code for code in library.device_code if not code.empty]


def _runnable_code(library: Library, architecture: str) -> list[DeviceCode]:
    return [code for code in _nonempty_code(library) if _has_code_for(code, architecture)]


def needing_ptx(library: Library, architecture: str) -> list[DeviceCode]:
    """Return the containers that run on the architecture only after the driver has compiled their PTX."""
    return [code for code in _runnable_code(library, architecture) if not _has_machine_code_for(code, architecture)]


def look_up(report: ReportReader, library: Library, architecture: str) -> Lookup[list[DeviceCode]]:
    """Look up the library's device code that runs on the architecture."""
    runnable = _runnable_code(library, architecture)
    if runnable:
        return Present(runnable)
    unlisted = [target for target in targets(library) if _may_cover(target, architecture)]
    gaps = [Gap("devices", "fact", target, f"whether it covers {architecture} is not known") for target in unlisted]
    return not_found(read_whole=[library.path], gaps=[*unread_code(report, library), *gaps])


def _may_cover(target: str, architecture: str) -> bool:
    """Tell whether a generic target is of the device's generation, while the profile lacks one of the two."""
    generic = _GENERIC_TARGET.match(target)
    processor = architecture.partition(":")[0]
    if generic is None or not processor.startswith(generic["generation"]):
        return False
    for vendor in profiles.vendors():
        listed = vendor.devices.generic_targets
        is_placed = processor in vendor.devices.without_generic_target or any(
            _is_for_processor(other, processor) for other in listed if _GENERIC_TARGET.match(other)
        )
        if generic[0] in listed and is_placed:
            return False
    return True


def unread_code(report: ReportReader, library: Library) -> list[Gap]:
    """Return the gaps that show that some of the library's device code was not read.

    A `partial` gap counts too: it marks a dump, which has no device code to read.
    """
    return [gap for gap in report.gaps("device-code", "partial") if gap.subject == library.path]


def containers(library: Library) -> int:
    """Count the library's containers that hold any code."""
    return sum(code.containers for code in _nonempty_code(library))


def containers_without_code(library: Library, architecture: str) -> int:
    """Count the library's containers that hold code, but none that runs on the architecture."""
    return sum(code.containers for code in _nonempty_code(library) if not _has_code_for(code, architecture))


def targets(library: Library) -> list[str]:
    """Return every target that the library has code for: machine code, then PTX, each in order of version."""
    names: set[str] = set()
    for code in library.device_code:
        names.update(code.machine_code, code.ptx)
    return sorted(names, key=lambda name: (is_ptx(name), version_key(name), name))


def architectures(report: ReportReader, library: Library | None = None) -> list[str]:
    """Return the architectures of the devices in use, with their features.

    With a library, prefer the devices of the vendors that it has code for.
    """
    vendors = {code.vendor for code in library.device_code} if library else set()
    names = {selection.passes_for(report, device) for device in selection.in_use(report, vendors)}
    return sorted(name for name in names if name)


def processors(report: ReportReader) -> list[str]:
    """Return the targets to compile for: the architectures of the devices in use, without their features."""
    return sorted({architecture.partition(":")[0] for architecture in architectures(report)})
