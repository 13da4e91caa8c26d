"""Which of a host's devices count, and what each passes for."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


class Disguise(NamedTuple):
    variable: str
    value: str
    architecture: str


def _profiles_of(device: model.Device) -> list[Vendor]:
    return [vendor for vendor in profiles.vendors() if vendor.vendor == device.vendor]


def _is_built_in(device: model.Device) -> bool:
    return any(device.architecture in vendor.devices.built_in for vendor in _profiles_of(device))


def in_use(report: ReportReader, vendors: Collection[str] = ()) -> list[model.Device]:
    """On a host with several vendors' devices: those of `vendors`, else those that torch uses, else the SDK's."""
    section = report.section(model.Devices)
    if section is None or not section.devices:
        return []
    of_torch, sdk = Inventory.of(report).vendor_of_torch, report.section(model.Sdk)
    choices = (vendors, [of_torch and of_torch.vendor], [sdk and sdk.vendor])
    groups = ([device for device in section.devices if device.vendor in choice] for choice in choices)
    chosen = next(filter(None, groups), section.devices)
    return [device for device in chosen if not _is_built_in(device)] or chosen


def disguise(report: ReportReader, device: model.Device) -> Disguise | None:
    host = report.section(model.Host)
    for override in filter(None, (vendor.devices.override for vendor in _profiles_of(device))):
        value = host.environment.get(override.variable, "") if host else ""
        numbers = re.fullmatch(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})", value.strip())
        if numbers:
            return Disguise(override.variable, value, override.form.format(*map(int, numbers.groups())))
    return None


def as_it_is(device: model.Device) -> str | None:
    return device.architecture and ":".join([device.architecture, *device.features])


def passes_for(report: ReportReader, device: model.Device) -> str | None:
    other = disguise(report, device)
    if other and other.architecture != device.architecture:
        return other.architecture
    return as_it_is(device)
