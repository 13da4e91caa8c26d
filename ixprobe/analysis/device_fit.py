"""Whether a device can run the code that a library carries."""

import re

from ixprobe.formats.records import DeviceCode
from ixprobe.report.model import Device, Library
from ixprobe.support.text import version_key

_TARGET = re.compile(r"(sm|compute)_(\d+)(\d)([af]?)")


def _runs_on(target: str, architecture: str) -> bool:
    built, device = _TARGET.fullmatch(target), _TARGET.fullmatch(architecture)
    if not built or not device:
        return target == architecture
    wanted, offered = (int(built[2]), int(built[3])), (int(device[2]), int(device[3]))
    if built[4] == "a":
        return wanted == offered
    # Machine code, and PTX for one family, stay within a major version; other PTX is compiled for any later device.
    return wanted <= offered and (wanted[0] == offered[0] or (built[1] == "compute" and not built[4]))


def _serves(code: DeviceCode, architecture: str) -> bool:
    return any(_runs_on(target, architecture) for target in (*code.machine_code, *code.ptx))


def containers(library: Library) -> int:
    return sum(code.containers for code in library.device_code if not code.empty)


def containers_without_code(library: Library, architecture: str) -> int:
    return sum(code.containers for code in library.device_code if not code.empty and not _serves(code, architecture))


def targets(library: Library) -> list[str]:
    found = {target for code in library.device_code for target in (*code.machine_code, *code.ptx)}
    return sorted(found, key=lambda name: (name.startswith("compute"), version_key(name), name))


def architectures(devices: list[Device]) -> list[str]:
    return sorted({device.architecture for device in devices if device.architecture})
