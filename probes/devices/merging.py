"""Merge the answers of several sources into one list of cards."""

from typing import Any

from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Device

from .smi import Answer, Values

_MOST_MIB_OF_AN_IDLE_CARD = 500


def _common_values(cards: list[Values]) -> Values:
    """Return the values on which all these cards agree."""
    if not cards:
        return {}
    common: Values = {}
    for key, value in cards[0].items():
        if all(card.get(key) == value for card in cards):
            common[key] = value
    return common


def _counterpart(device: Values, position: int, total: int, others: list[Values]) -> Values:
    """Return what another source says about the same card; empty if the card cannot be matched there.

    `device` is at `position` among `total` cards, and `others` are the other source's cards. Sources order cards
    differently, so the position is used only if all the cards have the same name.
    """
    if "pci_address" in device and all("pci_address" in other for other in others):
        return next((other for other in others if other["pci_address"] == device["pci_address"]), {})
    if "architecture" in device:
        return _common_values([other for other in others if other.get("architecture") == device["architecture"]])
    names = {card.get("name") for card in (device, *others)} - {None}
    if len(others) != total or len(names) > 1:
        return {}
    values = dict(others[position])
    if total != 1:  # the address may belong to another of the equal cards
        values.pop("pci_address", None)
    return values


def merge(listing: Answer, answers: list[Answer], vendor: Vendor, *, with_usage: bool = False) -> list[Device]:
    """Return the cards in `listing`, with the values that they lack taken from the first answer that has them."""
    merged = []
    devices = listing.devices or []
    for position, device in enumerate(devices):
        values: dict[str, Any] = dict(device)
        sources = dict.fromkeys(device, listing.source)
        for answer in answers:
            for key, value in _counterpart(device, position, len(devices), answer.devices or []).items():
                values.setdefault(key, value)
                sources.setdefault(key, answer.source)
        _add_architecture(values, sources, vendor)
        # A report says nothing of a card's passing state, unless trials need it.
        is_busy = values.pop("busy", values.get("used_mib", 0) > _MOST_MIB_OF_AN_IDLE_CARD)
        values.pop("used_mib", None)
        values["busy"] = with_usage and bool(is_busy)
        for key in ("index", "busy", "used_mib"):
            sources.pop(key, None)
        values["features"] = list(filter(None, values.get("features", "").split(":")))
        merged.append(Device(**{"index": position, **values}, vendor=vendor.vendor, sources=sources))
    return merged


def _add_architecture(values: dict[str, Any], sources: dict[str, str], vendor: Vendor) -> None:
    """Derive a card's architecture from its compute capability; without one, look both up by its name."""
    rules = vendor.devices
    capability = values.get("capability")
    if rules.architecture_prefix and capability:
        values["architecture"] = rules.architecture_prefix + capability.replace(".", "")
        sources["architecture"] = "its capability"
    for known in rules.architectures:
        named = not capability and any(name in values.get("name", "") for name in known.devices)
        if named or known.capability == capability:
            values["architecture"] = known.name
            values["capability"] = known.capability
            sources["architecture"] = f"the {vendor.name} profile, by {'name' if named else 'capability'}"
            sources.setdefault("capability", sources["architecture"])
