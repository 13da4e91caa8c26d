"""The facts about a stack that a bug report needs: the host, the devices, the SDK and the package versions."""

import fnmatch
from collections import Counter

from ixprobe import profiles
from ixprobe.analysis.packages.built_for import title
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Problem
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined
from ixprobe.support.version import VERSION


def _device_summary(devices: model.Devices) -> str:
    """Describe the devices as a count of each model, such as `8 x NAME ARCHITECTURE`."""
    names = Counter(joined(" ", device.name or device.vendor, device.architecture) for device in devices.devices)
    if not names:
        return "no device" if devices.count.value == 0 else "devices unknown"
    return ", ".join(f"{number} x {name}" for name, number in names.items())


def _host_facts(host: model.Host) -> dict[str, object]:
    python = f"{host.python.version} ({host.python.path})" if host.python else None
    return {
        "OS": host.os.value,
        "machine": host.machine.value,
        "glibc": host.glibc.value,
        "libstdc++": host.libstdcxx.value,
        "container": host.container.value,
        "Python": python,
        **host.environment,
    }


def _device_facts(devices: model.Devices) -> dict[str, object]:
    library = devices.driver_library
    return {
        "devices": _device_summary(devices),
        "driver": devices.driver.value,
        "management library": devices.management_library.value,
        "CUDA of the driver": devices.cuda.value,
        "driver library": library.path if library else None,
        **devices.visibility,
    }


def environment(report: ReportReader) -> dict[str, str]:
    """Return the rows of a bug report's environment table. Facts that are unknown are left out."""
    host = report.section(model.Host)
    devices = report.section(model.Devices)
    sdk = report.section(model.Sdk)
    python = report.section(model.Python)
    torch = Inventory.of(report).torch

    facts = _host_facts(host) if host else {}
    if devices:
        facts |= _device_facts(devices)
    if sdk and sdk.stack:
        root = f"({sdk.root.value})" if sdk.root.value else None
        facts["SDK"] = joined(" ", sdk.stack, str(sdk.version.value or ""), root)
        facts["compiler"] = sdk.compiler_version.value
    if torch:
        flavour = title(torch.flavour) if torch.flavour else None
        facts["torch build"] = joined(" ", torch.version, flavour, torch.runtime)
    if sdk:
        facts["C++11 string ABI"] = sdk.cxx11_abi.value
    if python and python.switches:
        facts |= python.switches
    facts["ixprobe"] = VERSION
    return {name: str(value) for name, value in facts.items() if value is not None}


def versions(report: ReportReader, problems: list[Problem]) -> dict[str, str]:
    """Return the version of each distribution that is part of the stack, has a problem, or is listed by a profile."""
    inventory = Inventory.of(report)
    sdk = report.section(model.Sdk)
    named = {*inventory.section.stack, *(problem.package for problem in problems)}
    globs = [*profiles.packages().versions, *profiles.packages().reported]
    by_name: dict[str, str] = {}
    if sdk:
        by_name = {package.name: package.version for package in sdk.packages}
    for name, installed in inventory.by_name.items():
        if name in named or any(fnmatch.fnmatchcase(name, glob) for glob in globs):
            by_name[name] = inventory.version_of(installed)
    return dict(sorted(by_name.items()))


def headline(report: ReportReader, package_versions: dict[str, str]) -> str:
    """Return one line that names the stack's main packages, with their versions, and the devices."""
    devices = report.section(model.Devices)
    parts = []
    for name in reversed(profiles.packages().marks_a_stack):
        if name in package_versions:
            parts.append(f"{name} {package_versions[name]}")
    if devices:
        parts.append(_device_summary(devices))
    return joined(", ", *parts)
