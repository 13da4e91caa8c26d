"""Chooses the devices of a host that the stack uses, and gives the architecture that the runtime sees for each."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


class ArchitectureOverride(NamedTuple):
    """An environment variable, such as HSA_OVERRIDE_GFX_VERSION, that gives a device another architecture."""

    variable: str
    value: str
    architecture: str


def _vendor_profiles(device: model.Device) -> list[Vendor]:
    return [vendor for vendor in profiles.vendors() if vendor.vendor == device.vendor]


def _is_integrated(device: model.Device) -> bool:
    """Tell whether the device is the graphics unit of a CPU."""
    return any(device.architecture in vendor.devices.built_in for vendor in _vendor_profiles(device))


def _of_preferred_vendor(
    report: ReportReader, devices: list[model.Device], vendors: Collection[str]
) -> list[model.Device]:
    """Return the devices of `vendors`, or else of torch's vendor, or else of the SDK's, or else all of them."""
    torch_vendor = Inventory.of(report).vendor_of_torch
    sdk = report.section(model.Sdk)
    preferences: list[Collection[str | None]] = [vendors]
    if torch_vendor:
        preferences.append([torch_vendor.vendor])
    if sdk:
        preferences.append([sdk.vendor])
    for preferred in preferences:
        matching = [device for device in devices if device.vendor in preferred]
        if matching:
            return matching
    return devices


def in_use(report: ReportReader, vendors: Collection[str] = ()) -> list[model.Device]:
    """Return the devices that the stack runs on.

    On a host with devices of several vendors, prefer those of `vendors`, then torch's vendor, then the SDK's.
    Integrated graphics count only if no other device is chosen.
    """
    section = report.section(model.Devices)
    if section is None or not section.devices:
        return []
    chosen = _of_preferred_vendor(report, section.devices, vendors)
    discrete = [device for device in chosen if not _is_integrated(device)]
    return discrete or chosen


def architecture_override(report: ReportReader, device: model.Device) -> ArchitectureOverride | None:
    """Return the override of the device's architecture, if the host's environment sets a valid one."""
    host = report.section(model.Host)
    for vendor in _vendor_profiles(device):
        override = vendor.devices.override
        if not override:
            continue
        value = host.environment.get(override.variable, "") if host else ""
        numbers = re.fullmatch(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})", value.strip())
        if numbers:
            return ArchitectureOverride(override.variable, value, override.form.format(*map(int, numbers.groups())))
    return None


def real_architecture(device: model.Device) -> str | None:
    """Return the device's own architecture with its features, such as gfx90a:xnack-."""
    if not device.architecture:
        return device.architecture
    return ":".join([device.architecture, *device.features])


def passes_for(report: ReportReader, device: model.Device) -> str | None:
    """Return the architecture that the runtime sees: the override if one changes it, or else the real one."""
    override = architecture_override(report, device)
    if override and override.architecture != device.architecture:
        return override.architecture
    return real_architecture(device)
