"""Chooses the devices of a host that the stack uses, and gives the architecture that the runtime sees for each."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.profiles.model import Override, Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key


class ArchitectureOverride(NamedTuple):
    """An environment variable, such as HSA_OVERRIDE_GFX_VERSION, that gives a device another architecture."""

    variable: str
    value: str
    architecture: str | None  # None if the value is invalid
    is_sure: bool  # False if it may be for another node than this device


class RunsItsFamily(str):
    """The architecture of a Jetson, under a runtime with which it also runs the machine code of server cards."""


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
    Hidden devices never count, and integrated graphics only if no other device is chosen.
    """
    section = report.section(model.Devices)
    if section is None or not section.devices:
        return []
    chosen = [device for device in _of_preferred_vendor(report, section.devices, vendors) if not device.hidden]
    discrete = [device for device in chosen if not _is_integrated(device)]
    return discrete or chosen


def _overridden_as(rule: Override, value: str) -> str | None:
    """Return the architecture that a variable's value names, or None if ROCm's own parser refuses the value."""
    numbers = re.fullmatch(r"\s*(\d{1,9})\.(\d{1,9})\.(\d{1,9})", value)
    if numbers is None:
        return None
    major, minor, stepping = map(int, numbers.groups())
    if major > 63 or minor > 255 or stepping > 255:
        return None
    return rule.form.format(major, minor, stepping)


def overrides(report: ReportReader, device: model.Device) -> list[ArchitectureOverride]:
    """Return the overrides that may apply to a device. There are several only if its node's number is unknown."""
    host = report.section(model.Host)
    rule = next((vendor.devices.override for vendor in _vendor_profiles(device) if vendor.devices.override), None)
    if host is None or rule is None:
        return []
    names = [name for name in host.environment if name.startswith(rule.variable)]
    if device.node is not None:
        names = [name for name in (f"{rule.variable}_{device.node}", rule.variable) if name in names][:1]
    return [
        ArchitectureOverride(
            variable=name,
            value=host.environment[name],
            architecture=_overridden_as(rule, host.environment[name]),
            is_sure=device.node is not None or names == [rule.variable],
        )
        for name in names
    ]


def architecture_override(report: ReportReader, device: model.Device) -> ArchitectureOverride | None:
    """Return the override of the device's architecture, if the host's environment surely sets a valid one."""
    sure = [override for override in overrides(report, device) if override.is_sure and override.architecture]
    return next(iter(sure), None)


def real_architecture(device: model.Device) -> str | None:
    """Return the device's own architecture with its features, such as gfx90a:xnack-."""
    if not device.architecture:
        return device.architecture
    return ":".join([device.architecture, *device.features])


def _has_joined_its_family(report: ReportReader, device: model.Device) -> bool:
    """Tell whether the runtime is new enough to run other cards' machine code on a device that once took none."""
    torch = Inventory.of(report).torch
    section = report.section(model.Devices)
    runtime = (torch and torch.runtime) or (section and section.cuda.value) or "0"
    for vendor in _vendor_profiles(device):
        since = vendor.driver.runs_its_family_from.get(device.architecture or "")
        if since and version_key(str(runtime)) >= version_key(since):
            return True
    return False


def passes_for(report: ReportReader, device: model.Device) -> str | None:
    """Return the architecture that the runtime sees: the override if one changes it, or else the real one."""
    override = architecture_override(report, device)
    if override and override.architecture != device.architecture:
        return override.architecture
    if device.architecture and _has_joined_its_family(report, device):
        return RunsItsFamily(device.architecture)
    return real_architecture(device)


def free_cards(cards: list[model.Device]) -> list[model.Device]:
    """Return the visible cards that no job holds."""
    return [card for card in cards if not card.hidden and not card.busy]


def hiding_busy_cards(cards: list[model.Device], environment: dict[str, str]) -> dict[str, str]:
    """Return the environment in which a child sees only the free cards."""
    if not any(card.busy and not card.hidden for card in cards):
        return environment
    for vendor in profiles.vendors():
        variables = vendor.devices.visibility
        if not variables or all(card.vendor != vendor.vendor for card in cards):
            continue
        numbers = ",".join(str(card.index) for card in free_cards(cards) if card.vendor == vendor.vendor)
        environment = {name: value for name, value in environment.items() if name not in variables}
        environment |= {variables[0]: numbers or "-1", **vendor.devices.in_listed_order}
    return environment
