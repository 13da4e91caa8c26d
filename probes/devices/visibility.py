"""Mark the cards that a variable such as CUDA_VISIBLE_DEVICES hides from programs."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Device

from .smi import Answer, Values


def _may_be(device: Device, offered: Values) -> bool:
    """Tell whether a card that the driver offers may be this one."""
    if device.pci_address and "pci_address" in offered:
        return bool(device.pci_address == offered["pci_address"])
    return device.capability in (None, offered.get("capability"))


def _offered_by_driver(devices: list[Device], answers: list[Answer]) -> list[Device]:
    """Return the cards that the driver API offers; all of them if it gave no list."""
    for answer in answers:
        if answer.devices is not None:
            return [device for device in devices if any(_may_be(device, card) for card in answer.devices)]
    return devices


def _selected(devices: list[Device], value: str) -> list[Device]:
    """Return the cards that a list of numbers names. It ends at the first number that is no card's."""
    if not re.fullmatch(r"-?\d{1,9}(,-?\d{1,9})*", value):
        return devices  # it names cards in another way, such as by UUID
    selected = []
    for number in map(int, value.split(",")):
        if not 0 <= number < len(devices):
            break
        selected.append(devices[number])
    return selected


def mark_hidden(
    devices: list[Device], vendor: Vendor, from_driver: list[Answer], variables: Mapping[str, str]
) -> list[Device]:
    """Return one vendor's cards, with `hidden` set on those that programs do not get."""
    visible = devices
    api = vendor.devices.driver_api
    if api and api.hidden_by in variables:
        selects_nothing = variables[api.hidden_by].strip() in ("", "-1")
        visible = [] if selects_nothing else _offered_by_driver(devices, from_driver)
    for step in vendor.devices.selection_steps:
        values = [variables[name] for name in step if variables.get(name)]
        if values:
            visible = _selected(visible, values[0])
    return [replace(device, hidden=device not in visible) for device in devices]
