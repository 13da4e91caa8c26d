"""What a bug report needs to say of a stack."""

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


def _cards(devices: model.Devices) -> str:
    names = Counter(joined(" ", each.name or each.vendor, each.architecture) for each in devices.devices)
    if not names:
        return "no device" if devices.count.value == 0 else "devices unknown"
    return ", ".join(f"{number} x {name}" for name, number in names.items())


def _of_host(host: model.Host) -> dict[str, object]:
    python = f"{host.python.version} ({host.python.path})" if host.python else None
    system = {"OS": host.os.value, "machine": host.machine.value, "glibc": host.glibc.value}
    return {
        **system,
        "libstdc++": host.libstdcxx.value,
        "container": host.container.value,
        "Python": python,
        **host.environment,
    }


def _of_devices(devices: model.Devices) -> dict[str, object]:
    library = devices.driver_library
    return {
        "devices": _cards(devices),
        "driver": devices.driver.value,
        "management library": devices.management_library.value,
        "CUDA of the driver": devices.cuda.value,
        "driver library": library and library.path,
        **devices.visibility,
    }


def environment(report: ReportReader) -> dict[str, str]:
    host, devices, sdk = report.section(model.Host), report.section(model.Devices), report.section(model.Sdk)
    python, torch = report.section(model.Python), Inventory.of(report).torch
    facts = _of_host(host) if host else {}
    if devices:
        facts |= _of_devices(devices)
    if sdk and sdk.stack:
        facts["SDK"] = joined(
            " ", sdk.stack, str(sdk.version.value or ""), (sdk.root.value and f"({sdk.root.value})") or None
        )
        facts["compiler"] = sdk.compiler_version.value
    if torch:
        facts["torch build"] = joined(" ", torch.version, torch.flavour and title(torch.flavour), torch.runtime)
    if sdk:
        facts["C++11 string ABI"] = sdk.cxx11_abi.value
    facts |= (python and python.switches) or {}
    return {name: str(value) for name, value in {**facts, "ixprobe": VERSION}.items() if value is not None}


def versions(report: ReportReader, problems: list[Problem]) -> dict[str, str]:
    inventory, sdk = Inventory.of(report), report.section(model.Sdk)
    named = {*inventory.section.stack, *(problem.package for problem in problems)}
    globs = [*profiles.packages().versions, *profiles.packages().reported]
    found = {each.name: each.version for each in (sdk.packages if sdk else ())}
    for name, installed in inventory.by_name.items():
        if name in named or any(fnmatch.fnmatchcase(name, glob) for glob in globs):
            found[name] = inventory.version_of(installed)
    return dict(sorted(found.items()))


def headline(report: ReportReader, found: dict[str, str]) -> str:
    devices = report.section(model.Devices)
    marks = [f"{name} {found[name]}" for name in reversed(profiles.packages().marks_a_stack) if name in found]
    return joined(", ", *marks, _cards(devices) if devices else None)
