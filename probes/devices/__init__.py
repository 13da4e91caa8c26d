"""The devices probe: what the SMI tool, the driver and sysfs say, merged card by card."""

import re

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Device, Devices, Fact
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.text import without_uuids

from .listing import TOPOLOGY, of_topology
from .merging import merge
from .smi import Answer
from .sources import DRIVER, SYSFS, ask_driver, ask_tools, read_kernel_module, read_sysfs


def _driver_answers(context: StackContext) -> dict[str, list[Answer]]:
    """By vendor. Several may offer the same library, so the cards' names tell whose it is."""
    found = {}
    for api in dict.fromkeys(vendor.devices.driver_api for vendor in profiles.vendors()):
        if api is None:
            continue
        answers = ask_driver(context, api)
        names = " ".join(str(device.get("name")) for answer in answers for device in answer.devices or [])
        offering = [vendor for vendor in profiles.vendors() if vendor.devices.driver_api == api]
        by_name = [vendor for vendor in offering if vendor.devices.name and re.search(vendor.devices.name, names)]
        active = [vendor for vendor in offering if vendor is context.stack.vendor]
        found[[*by_name, *active, offering[-1]][0].name] = answers
    return found


def _listing(answers: list[Answer]) -> Answer | None:
    """The answer that says which cards there are. Only an SMI's "none" is final, since the driver hides cards."""
    for answer in answers:
        if answer.devices or (answer.devices == [] and answer.source != DRIVER):
            return answer
    return None


def _failures_that_matter(answers: list[Answer], listing: Answer | None) -> list[Answer]:
    failed = [answer for answer in answers if answer.problem]
    if listing is None or listing.source in (SYSFS, TOPOLOGY):  # the kernel shows other containers' cards too
        return failed[:1]
    return [answer for answer in failed if answer.source == DRIVER]


def _hides_cards(vendor: Vendor, visibility: dict[str, str]) -> bool:
    api = vendor.devices.driver_api
    return api is not None and api.hidden_by in visibility


def _no_devices(context: StackContext, answers: list[Answer], visibility: dict[str, str]) -> Fact:
    hidden = any(_hides_cards(vendor, visibility) for vendor in profiles.vendors())
    empty = [answer for answer in answers if answer.devices == []]
    for answer in empty:
        if not (hidden and answer.source == DRIVER):
            return Fact(0, answer.source)
    problems = [f"{answer.source} {answer.problem}" for answer in answers if answer.problem]
    if empty:
        problems.append("the driver sees no device, but a visibility variable is set")
    for vendor in profiles.vendors():
        nodes = context.glob("/dev", vendor.devices.nodes) if vendor.devices.nodes else []
        problems += [f"{node} exists, but there is no SMI tool or driver library to ask" for node in nodes]
    if problems:
        return Fact(None, f"could not ask: {problems[0]}")
    return Fact(0, "no SMI tool, driver library, device node or PCI device of a known vendor")


def _visibility(context: StackContext) -> dict[str, str]:
    environment = context.environment
    names = sorted({name for vendor in profiles.vendors() for name in vendor.devices.visibility})
    return {name: without_uuids(environment[name]) for name in names if name in environment}


def _version(answers: list[Answer], key: str) -> Fact:
    return next((each.versions[key] for each in answers if key in each.versions), Fact(None, "no source gave it"))


def _in_use_first(context: StackContext) -> list[Vendor]:
    return sorted(profiles.vendors(), key=lambda vendor: vendor is not context.stack.vendor)


def _kernel_module(context: StackContext, devices: list[Device]) -> Fact | None:
    present = {device.vendor for device in devices}
    vendors = [vendor for vendor in _in_use_first(context) if vendor.vendor in present or not present]
    return next(filter(None, (read_kernel_module(context, each) for each in vendors)), None)


def run(context: StackContext) -> Devices | None:
    if context.source != "host":
        return None
    from_driver = _driver_answers(context)
    devices: list[Device] = []
    sources: list[str] = []
    with_cards: list[Answer] = []
    without_cards: list[Answer] = []
    for vendor in _in_use_first(context):
        asked = [
            *of_topology(context, vendor.devices),
            *ask_tools(context, vendor),
            *from_driver.get(vendor.name, []),
            read_sysfs(context, vendor),
        ]
        listing = _listing(asked)
        if listing and listing.devices:
            devices += merge(listing, asked, vendor)
            sources.append(listing.source)
            with_cards += asked
        else:
            without_cards += asked
        for failure in _failures_that_matter(asked, listing):
            context.gap("devices", f"{failure.source} {failure.problem}")
    answers, visibility = with_cards + without_cards, _visibility(context)
    count = Fact(len(devices), ", ".join(sources))
    if not devices:
        count = _no_devices(context, answers, visibility)
    kernel_module, driver = _kernel_module(context, devices), _version(answers, "driver")
    if driver.value is None and kernel_module and devices:
        driver = kernel_module
    return Devices(
        count=count,
        driver=driver,
        management_library=_version(answers, "management_library"),
        cuda=_version(answers, "cuda"),
        visibility=visibility,
        devices=devices,
        driver_library=next((each.library for each in answers if each.library), None),
        kernel_module=kernel_module,
    )


probe = Probe("devices", run, "GPUs, their architecture and warp size, and driver versions")
