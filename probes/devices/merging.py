"""One list of cards, from several sources' answers."""

from typing import Any

from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Device

from .smi import Answer, Values


def _in_common(alike: list[Values]) -> Values:
    return {key: value for each in alike[:1] for key, value in each.items() if all(o.get(key) == value for o in alike)}


def _counterpart(device: Values, position: int, total: int, others: list[Values]) -> Values:
    """The same card in another source. Sources number cards differently, so order counts only among equal cards."""
    if "pci_address" in device and all("pci_address" in other for other in others):
        return next((other for other in others if other["pci_address"] == device["pci_address"]), {})
    if "architecture" in device:
        return _in_common([other for other in others if other.get("architecture") == device["architecture"]])
    if len(others) == total and len({each.get("name") for each in (device, *others)} - {None}) <= 1:
        return {key: value for key, value in others[position].items() if key != "pci_address" or total == 1}
    return {}


def merge(listing: Answer, answers: list[Answer], vendor: Vendor) -> list[Device]:
    merged = []
    for position, device in enumerate(listing.devices or []):
        values: dict[str, Any] = dict(device)
        sources = dict.fromkeys(device, listing.source)
        for answer in answers:
            for key, value in _counterpart(device, position, len(listing.devices or []), answer.devices or []).items():
                values.setdefault(key, value)
                sources.setdefault(key, answer.source)
        _add_architecture(values, sources, vendor)
        sources.pop("index", None)
        values["features"] = list(filter(None, values.get("features", "").split(":")))
        merged.append(Device(**{"index": position, **values}, vendor=vendor.vendor, sources=sources))
    return merged


def _add_architecture(values: dict[str, Any], sources: dict[str, str], vendor: Vendor) -> None:
    rules, capability = vendor.devices, values.get("capability")
    if rules.architecture_prefix and capability:
        values["architecture"] = rules.architecture_prefix + capability.replace(".", "")
        sources["architecture"] = "its capability"
    for known in rules.architectures:
        named = not capability and any(name in values.get("name", "") for name in known.devices)
        if named or known.capability == capability:
            values["architecture"], values["capability"] = known.name, known.capability
            sources["architecture"] = f"the {vendor.name} profile, by {'name' if named else 'capability'}"
            sources.setdefault("capability", sources["architecture"])
