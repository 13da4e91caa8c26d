"""The devices probe: what the SMI tool, the driver and sysfs say, merged card by card."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from ixprobe import Probe
from ixprobe.profiles import Profile, profiles
from ixprobe.report.model import Device, Devices, Fact
from ixprobe.scanning import children, scripts
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import discovery as stacks
from ixprobe.support.text import without_uuids

from . import smi
from .smi import Answer, Values

_MOST_SECONDS = 20
_DRIVER = "the CUDA driver API"


def _ask_smi(scan: Scan, profile: Profile) -> list[Answer]:
    stack, name = scan.once(stacks.find), profile.devices.smi
    roots = [root.path for root in stack.roots if root.profile is profile]
    places = [f"{root}/bin/{name}" for root in roots] + list(filter(None, [shutil.which(name)]))
    program = next((place for place in places if os.path.isfile(place)), None)
    if not program:
        folders = list(filter(os.path.isdir, places))
        return [Answer(name, problem=f"cannot be run: {folders[0]} is a folder")] if folders else []
    environment = stack.child_environment()
    own = stacks.existing(scan.source, os.path.dirname(os.path.dirname(os.path.realpath(program))), ["lib64"])
    environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [environment["LD_LIBRARY_PATH"], *own]))

    def run(arguments: Sequence[str]) -> children.Outcome:
        return children.run([program, *arguments], min(scan.options.timeout, _MOST_SECONDS), environment)

    return smi.ask(profile.devices, run)


def _ask_driver(scan: Scan) -> list[Answer]:
    command = [sys.executable, "-I", "-S", scripts.path_of("ask_driver")]
    outcome = children.run(
        command, min(scan.options.timeout, _MOST_SECONDS), scan.once(stacks.find).child_environment()
    )
    if outcome.failure:
        return [Answer(_DRIVER, problem=outcome.why())]
    reply = json.loads(next(line for line in reversed(outcome.stdout.splitlines()) if line.startswith('{"')))
    if reply.get("absent"):
        return []
    answer = Answer(_DRIVER, problem=reply.get("problem"))
    if version := reply.get("version"):
        answer.versions["cuda"] = Fact(f"{version // 1000}.{version % 1000 // 10}", _DRIVER)
    if "devices" in reply:
        answer.devices = [_driver_values(device) for device in reply["devices"]]
    return [answer]


def _driver_values(device: dict[str, Any]) -> Values:
    major, minor, size = device.pop("major"), device.pop("minor"), device.pop("bytes")
    values = smi.known({key: device.pop(key) for key in ("name", "pci_address")})
    values |= {key: value for key, value in device.items() if value}
    values |= {"capability": f"{major}.{minor}"} if major and minor is not None else {}
    return values | ({"memory_mib": size >> 20} if size else {})


def read_sysfs(source: Source, profile: Profile) -> Answer:
    rules, devices = profile.devices, []
    for folder in source.glob("/sys/bus/pci/devices", "*"):
        try:
            vendor, kind, model = (
                source.read_text(f"{folder}/{name}").strip() for name in ("vendor", "class", "device")
            )
        except OSError:
            continue
        if vendor == rules.pci_vendor and kind.startswith(tuple(rules.pci_classes)):
            devices.append(smi.known({"pci_address": os.path.basename(folder), "name": rules.pci_names.get(model)}))
    return Answer("sysfs", devices or None)  # a pod may see no PCI device and still have GPUs


def _counterpart(device: Values, position: int, total: int, others: list[Values]) -> Values:
    """The same card in another source. Sources number cards differently, so order counts only among equal cards."""
    if "pci_address" in device and all("pci_address" in other for other in others):
        return next((other for other in others if other["pci_address"] == device["pci_address"]), {})
    if len(others) == total and all(other.get("name") == device.get("name") for other in others):
        return {key: value for key, value in others[position].items() if key != "pci_address" or total == 1}
    return {}


def _merge(listing: Answer, answers: list[Answer], profile: Profile) -> list[Device]:
    merged = []
    for position, device in enumerate(listing.devices or []):
        values: dict[str, Any] = dict(device)
        sources = dict.fromkeys(device, listing.source)
        for answer in answers:
            for key, value in _counterpart(device, position, len(listing.devices or []), answer.devices or []).items():
                values.setdefault(key, value)
                sources.setdefault(key, answer.source)
        _add_architecture(values, sources, profile)
        sources.pop("index", None)
        merged.append(Device(**{"index": position, **values}, vendor=profile.vendor, sources=sources))
    return merged


def _add_architecture(values: dict[str, Any], sources: dict[str, str], profile: Profile) -> None:
    rules, capability = profile.devices, values.get("capability")
    if rules.architecture_prefix and capability:
        values["architecture"] = rules.architecture_prefix + capability.replace(".", "")
        sources["architecture"] = "its capability"
    for known in rules.architectures:
        named = not capability and any(name in values.get("name", "") for name in known.devices)
        if named or known.capability == capability:
            values["architecture"], values["capability"] = known.name, known.capability
            sources["architecture"] = f"the {profile.name} profile, by {'name' if named else 'capability'}"
            sources.setdefault("capability", sources["architecture"])


def _owner(driver: list[Answer], active: Profile | None) -> Profile | None:
    """Both vendors offer libcuda.so.1, so the cards' names tell whose it is."""
    names = " ".join(str(device.get("name")) for answer in driver for device in answer.devices or [])
    return next((profile for profile in profiles() if re.search(profile.devices.name, names)), active)


def _no_devices(scan: Scan, answers: list[Answer], hidden: bool) -> Fact:
    for answer in answers:
        if answer.devices == [] and not (hidden and answer.source == _DRIVER):
            return Fact(0, answer.source)
    problems = [f"{answer.source} {answer.problem}" for answer in answers if answer.problem]
    nodes = [node for profile in profiles() for node in scan.source.glob("/dev", profile.devices.nodes)]
    if hidden and any(answer.devices == [] for answer in answers):
        problems.append("the driver sees no device, but a visibility variable is set")
    if nodes and not problems:
        problems.append(f"{nodes[0]} exists, but there is no SMI tool or driver library to ask")
    if not problems:
        return Fact(0, "no SMI tool, driver library, device node or PCI device of a known vendor")
    return Fact(None, f"could not ask: {problems[0]}")


def run(scan: Scan) -> Devices | None:
    if scan.source.kind != "host":
        return None
    driver = _ask_driver(scan)
    owner = _owner(driver, scan.once(stacks.find).profile or profiles()[-1])
    devices: list[Device] = []
    listings: list[str] = []
    answers: list[Answer] = []
    for profile in profiles():
        asked = _ask_smi(scan, profile) + driver * (profile is owner)
        # Only an SMI's "none" is final: the driver hides cards, and sysfs shows other containers' too.
        asked.append(read_sysfs(scan.source, profile))
        listing = next((each for each in asked if each.devices or (each.devices == [] and each not in driver)), None)
        if listing and listing.devices:
            devices += _merge(listing, asked, profile)
            listings.append(listing.source)
        answers = asked + answers if listing and listing.devices else answers + asked
        failed = [each for each in asked if each.problem]
        for answer in failed[:1] if not listing or listing.source == "sysfs" else [x for x in failed if x in driver]:
            scan.gap("fact", "devices", f"{answer.source} {answer.problem}")

    names = sorted({name for profile in profiles() for name in profile.devices.visibility})
    visibility = {name: without_uuids(os.environ[name]) for name in names if name in os.environ}
    hidden = "CUDA_VISIBLE_DEVICES" in visibility
    count = Fact(len(devices), ", ".join(listings)) if devices else _no_devices(scan, answers, hidden)

    def version(key: str) -> Fact:
        return next((each.versions[key] for each in answers if key in each.versions), Fact(None, "no source gave it"))

    return Devices(count, version("driver"), version("management_library"), version("cuda"), visibility, devices)


probe = Probe("devices", with_scan(run), "GPUs, their architecture and warp size, and driver versions")
