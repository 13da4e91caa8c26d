"""Checks the driver, the device code and the installed distributions, without loading or importing anything."""

from collections.abc import Iterator

from ixprobe.analysis.causes import adapters, device_code, environment, installs, records, requirements
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import Flavours, wish_in_version
from ixprobe.analysis.devices import compatibility, selection
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.findings.problem import Fault, as_warnings
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def of_the_driver(report: ReportReader) -> Iterator[Fault]:
    """Yield the driver's faults: it does not start, it sees no device, or it is too old for the stack."""
    devices = report.section(model.Devices)
    if devices is None:
        return
    driver = Driver(report, devices)
    if not driver.is_needed:
        return
    yield from driver.why_it_offers_no_device()
    yield from environment.invalid_overrides(report)
    yield from driver.no_device()
    if selection.in_use(report):
        yield from environment.missing_toolchain(report)
    too_old_for_torch = list(driver.older_than_the_runtime([]))
    if too_old_for_torch:
        yield from too_old_for_torch
    else:
        yield from as_warnings(driver.older_than_the_runtime(device_code.extensions(report)))


def of_device_code(report: ReportReader, needed: Needed) -> Iterator[Fault]:
    """Yield the faults of the stack's device code.

    A package may ship one library for each kind of device, so only a library that surely loads gives an error.
    """
    inventory = Inventory.of(report)
    for fault in device_code.of_device_code(report):
        if needed.library(str(fault.to_change())):
            yield fault
        elif not _has_code_elsewhere(report, inventory, fault):
            yield from as_warnings([fault])


def _has_code_elsewhere(report: ReportReader, inventory: Inventory, fault: Fault) -> bool:
    """Tell whether the distribution at fault has a library whose device code covers all the host's devices."""
    owner = inventory.owner_of_path(str(fault.to_change()))
    if owner is None:
        return False
    architectures = compatibility.architectures(report)
    for library in report.libraries:
        is_a_sibling = library.path != fault.to_change() and inventory.owner_of_path(library.path) is owner
        if not library.device_code or not is_a_sibling:
            continue
        if not any(compatibility.containers_without_code(library, architecture) for architecture in architectures):
            return True
    return False


def _flavour_faults(report: ReportReader, inventory: Inventory) -> Iterator[Fault]:
    """Yield torch's mismatch with the host, and a warning for each package whose version names another GPU build."""
    flavours = Flavours(report)
    host_mismatch = flavours.against_the_host()
    if host_mismatch:
        yield host_mismatch
    for name in inventory.section.stack:
        installed = inventory.by_name[name]
        wish = wish_in_version(installed.version)
        if wish is None or wish.flavour == "cpu":
            continue
        mismatch = flavours.of_wish(wish, installed)
        if mismatch:
            yield from as_warnings([mismatch])


def _matters(shadowed: installs.ShadowedPackage, inventory: Inventory, needed: Needed) -> bool:
    """Tell whether a shadowed module is worth a problem, although nothing was seen to fail from it."""
    shadow = shadowed.shadow
    if shadow.distribution not in inventory.by_name:  # a module of the standard library
        return True
    # A venv on top of the system's packages is meant to have its own releases of the dependencies.
    is_an_upgrade = shadow.winning_distribution == shadow.distribution and shadow.place == model.INTERPRETERS_PATH
    if is_an_upgrade and shadowed.severity == "warning":
        return shadow.distribution in needed.stack
    return shadow.distribution in needed.distributions


def of_packages(report: ReportReader, needed: Needed) -> Iterator[Fault]:
    """Yield the faults of the distributions that the stack needs: shadowed, mismatched, duplicated or incomplete."""
    inventory = Inventory.of(report)
    for shadowed in installs.shadowed(inventory):
        if _matters(shadowed, inventory, needed):
            yield shadowed
    yield from _flavour_faults(report, inventory)
    yield from Blame(report).unmet
    yield from requirements.for_other_platforms(inventory)
    yield from adapters.sdk_mismatches(report)
    yield from installs.orphans(inventory)
    for duplicate in installs.duplicates(inventory):
        if duplicate.winner.name in needed.distributions:
            yield duplicate
    yield from (fault for fault in records.faults(inventory) if not records.is_intended(inventory, fault))
