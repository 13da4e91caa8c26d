"""The devices probe: the host's GPUs and driver versions, merged from every source that answers.

`sources` asks each vendor's tools, the CUDA driver API and sysfs; each gives an `Answer`. `smi` parses the tools that
work like nvidia-smi. `listing` parses other tools by the patterns in their profile, and reads the kernel's topology.
The first answer with cards decides which cards exist, and `merging` adds the details from the other answers.
`visibility` marks the cards that a variable hides.
"""

import re

from ixprobe import profiles
from ixprobe.profiles.model import DriverApi, Vendor
from ixprobe.report.model import Device, Devices, Fact
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.text import without_uuids

from .listing import TOPOLOGY, of_topology
from .merging import merge
from .smi import Answer
from .sources import DRIVER, SYSFS, ask_driver, ask_tools, read_kernel_module, read_sysfs
from .visibility import mark_hidden


def _driver_vendor(context: StackContext, api: DriverApi, answers: list[Answer]) -> Vendor:
    """Choose among the vendors that ship a driver library: by the cards' names, or the active SDK, or the last one."""
    names = []
    for answer in answers:
        names += [str(device.get("name")) for device in answer.devices or []]
    candidates = [vendor for vendor in profiles.vendors() if vendor.devices.driver_api == api]
    for vendor in candidates:
        if vendor.devices.name and re.search(vendor.devices.name, " ".join(names)):
            return vendor
    for vendor in candidates:
        if vendor is context.stack.vendor:
            return vendor
    return candidates[-1]


def _driver_answers(context: StackContext) -> dict[str, list[Answer]]:
    """Ask each distinct driver library once, and return the answers by vendor name."""
    by_vendor = {}
    for api in dict.fromkeys(vendor.devices.driver_api for vendor in profiles.vendors()):
        if api is None:
            continue
        answers = ask_driver(context, api)
        by_vendor[_driver_vendor(context, api, answers).name] = answers
    return by_vendor


def _deciding_answer(answers: list[Answer]) -> Answer | None:
    """Return the first answer that says which cards exist, or None.

    An empty list from a tool is final. One from the driver is not, since a visibility variable can hide cards.
    """
    for answer in answers:
        if answer.devices or (answer.devices == [] and answer.source != DRIVER):
            return answer
    return None


def _failures_that_matter(answers: list[Answer], listing: Answer | None) -> list[Answer]:
    """Return the failed answers that deserve a gap.

    If a tool or the driver listed the cards, only a failure of the driver does. Otherwise the first failure does.
    """
    failed = [answer for answer in answers if answer.problem]
    if listing is None or listing.source in (SYSFS, TOPOLOGY):  # the kernel shows other containers' cards too
        return failed[:1]
    return [answer for answer in failed if answer.source == DRIVER]


def _hides_cards(vendor: Vendor, visibility: dict[str, str]) -> bool:
    """Tell whether the variable that hides cards from this vendor's driver is set."""
    api = vendor.devices.driver_api
    return api is not None and api.hidden_by in visibility


def _count_without_devices(context: StackContext, answers: list[Answer], visibility: dict[str, str]) -> Fact:
    """Return the device count when no card was found: 0 if that is certain, or else unknown with the reason."""
    hidden = any(_hides_cards(vendor, visibility) for vendor in profiles.vendors())
    empty = [answer for answer in answers if answer.devices == []]
    for answer in empty:
        if not (hidden and answer.source == DRIVER):
            return Fact(0, answer.source)
    problems = [f"{answer.source} {answer.problem}" for answer in answers if answer.problem]
    if empty:
        problems.append("the driver sees no device, but a visibility variable is set")
    for vendor in profiles.vendors():
        if vendor.devices.nodes:
            nodes = context.glob("/dev", vendor.devices.nodes)
            problems += [f"{node} exists, but there is no SMI tool or driver library to ask" for node in nodes]
    if problems:
        return Fact(None, f"could not ask: {problems[0]}")
    return Fact(0, "no SMI tool, driver library, device node or PCI device of a known vendor")


def _visibility_variables(context: StackContext) -> dict[str, str]:
    """Return the variables such as CUDA_VISIBLE_DEVICES that are set, with UUIDs removed from their values."""
    environment = context.environment
    names: set[str] = set()
    for vendor in profiles.vendors():
        names.update(vendor.devices.visibility)
    return {name: without_uuids(environment[name]) for name in sorted(names) if name in environment}


def _version(answers: list[Answer], key: str) -> Fact:
    """Return a version from the first answer that has it."""
    for answer in answers:
        if key in answer.versions:
            return answer.versions[key]
    return Fact(None, "no source gave it")


def _vendors_active_first(context: StackContext) -> list[Vendor]:
    return sorted(profiles.vendors(), key=lambda vendor: vendor is not context.stack.vendor)


def _kernel_module(context: StackContext, devices: list[Device]) -> Fact | None:
    """Return the version of the kernel module of the cards' vendor; without cards, that of any vendor."""
    present = {device.vendor for device in devices}
    for vendor in _vendors_active_first(context):
        if present and vendor.vendor not in present:
            continue
        version = read_kernel_module(context, vendor)
        if version:
            return version
    return None


def run(context: StackContext) -> Devices | None:
    """Describe the host's devices and drivers, or return None if this is not a host scan."""
    if context.source != "host":
        return None
    from_driver = _driver_answers(context)
    devices: list[Device] = []
    sources: list[str] = []
    with_cards: list[Answer] = []
    without_cards: list[Answer] = []
    for vendor in _vendors_active_first(context):
        vendor_answers = [
            *of_topology(context, vendor.devices),
            *ask_tools(context, vendor),
            *from_driver.get(vendor.name, []),
            read_sysfs(context, vendor),
        ]
        listing = _deciding_answer(vendor_answers)
        if listing and listing.devices:
            cards = merge(listing, vendor_answers, vendor, with_usage=context.options.trials)
            devices += mark_hidden(cards, vendor, from_driver.get(vendor.name, []), context.environment)
            sources.append(listing.source)
            with_cards += vendor_answers
        else:
            without_cards += vendor_answers
        for failure in _failures_that_matter(vendor_answers, listing):
            context.gap("devices", f"{failure.source} {failure.problem}")
    answers = with_cards + without_cards  # versions are taken from a vendor with cards first
    visibility = _visibility_variables(context)
    count = Fact(len(devices), ", ".join(sources))
    if not devices:
        count = _count_without_devices(context, answers, visibility)
    kernel_module = _kernel_module(context, devices)
    driver = _version(answers, "driver")
    if driver.value is None and kernel_module and devices:
        driver = kernel_module
    return Devices(
        count=count,
        driver=driver,
        management_library=_version(answers, "management_library"),
        cuda=_version(answers, "cuda"),
        visibility=visibility,
        devices=devices,
        driver_library=next((answer.library for answer in answers if answer.library), None),
        kernel_module=kernel_module,
    )


probe = Probe("devices", run, "GPUs, their architecture and warp size, and driver versions")
