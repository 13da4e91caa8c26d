"""The driver and the installed packages, before any file of theirs is looked into."""

from collections.abc import Iterator

from ixprobe.analysis.causes import adapters, device_code, installs
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import Flavours, wish_in_version
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.findings.problem import Fault, as_warnings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def of_the_driver(report: ReportReader) -> Iterator[Fault]:
    devices = report.section(model.Devices)
    if devices is None:
        return
    driver = Driver(report, devices)
    yield from driver.refusal()
    yield from driver.no_device()
    of_torch = list(driver.older_than_the_runtime([]))
    yield from of_torch or as_warnings(driver.older_than_the_runtime(device_code.extensions(report)))


def of_device_code(report: ReportReader, needed: Needed) -> Iterator[Fault]:
    """A package may keep a library for each kind of device, so only one that surely loads makes an error."""
    inventory = Inventory.of(report)
    for fault in device_code.of_device_code(report):
        if needed.library(str(fault.to_change())):
            yield fault
        elif not _has_code_elsewhere(report, inventory, fault):
            yield from as_warnings([fault])


def _has_code_elsewhere(report: ReportReader, inventory: Inventory, fault: Fault) -> bool:
    owner = inventory.owner_of_path(str(fault.to_change()))
    if owner is None:
        return False
    own = (each for each in report.libraries if each.device_code and inventory.owner_of_path(each.path) is owner)
    architectures = compatibility.architectures(report)
    return any(not any(compatibility.containers_without_code(each, name) for name in architectures) for each in own)


def _of_flavours(report: ReportReader, inventory: Inventory) -> Iterator[Fault]:
    flavours = Flavours(report)
    yield from filter(None, [flavours.against_the_host()])
    for installed in map(inventory.by_name.__getitem__, inventory.section.stack):
        wish = wish_in_version(installed.version)
        if wish and wish.flavour != "cpu":
            yield from as_warnings(filter(None, [flavours.of_wish(wish, installed)]))


def of_packages(report: ReportReader, needed: Needed) -> Iterator[Fault]:
    inventory = Inventory.of(report)
    for shadowed in installs.shadowed(inventory):
        distribution = shadowed.shadow.distribution
        if distribution in needed.distributions or distribution not in inventory.by_name:
            yield shadowed
    yield from _of_flavours(report, inventory)
    yield from Blame(report).unmet()
    yield from adapters.against_the_sdk(report)
    yield from (each for each in installs.duplicates(inventory) if each.winner.name in needed.distributions)
    for name in sorted(needed.distributions & inventory.by_name.keys()):
        if inventory.by_name[name].lost:
            yield installs.lost_files(inventory, inventory.by_name[name])
