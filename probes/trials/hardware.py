"""The host's cards as the trials need them: whether a framework should find one, and which it may use."""

import fnmatch

from ixprobe.analysis.devices import selection
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.profiles.model import TrialRule
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


class Hardware:
    """The cards in a report, and the environment that keeps a trial off those that a job holds."""

    def __init__(self, report: ReportReader) -> None:
        self._inventory = Inventory.of(report)
        section = report.section(model.Devices)
        self._cards = section.devices if section else []
        self.has_no_card = section is not None and section.count.value == 0
        some_are_busy = any(card.busy and not card.hidden for card in self._cards)
        self.all_are_busy = some_are_busy and not selection.free_cards(self._cards)

    def expects_a_device(self, rule: TrialRule) -> bool:
        """Tell whether the host has a card, and the framework is a build that must use it."""
        if rule.device_builds:
            installed = self._inventory.by_name
            return bool(self._cards) and any(fnmatch.filter(installed, glob) for glob in rule.device_builds)
        vendor = self._inventory.vendor_of_torch
        return vendor is not None and any(card.vendor == vendor.vendor for card in self._cards)

    def only_free_cards(self, environment: dict[str, str]) -> dict[str, str]:
        """Return the environment with the busy cards hidden."""
        return selection.hiding_busy_cards(self._cards, environment)
