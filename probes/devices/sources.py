"""The three sources of device facts: the vendor's SMI tool, the driver API and sysfs."""

import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ixprobe.profiles.model import DeviceTool, DriverApi, Vendor
from ixprobe.report.model import DriverLibrary, Fact
from ixprobe.scanning import scripts
from ixprobe.scanning.probe_context import Outcome
from ixprobe.scanning.stack.discovery import existing
from ixprobe.scanning.stack_context import StackContext

from . import listing, smi
from .smi import Answer, Values

DRIVER = "the CUDA driver API"
SYSFS = "sysfs"
_MOST_SECONDS = 20


def _places_of(context: StackContext, vendor: Vendor, name: str) -> list[str]:
    roots = [root.path for root in context.stack.roots if root.vendor is vendor]
    folders = [f"{root}/{folder}" for root in roots for folder in vendor.roots.program_dirs]
    folders += filter(os.path.isabs, context.environment.get("PATH", "").split(":"))
    return [f"{folder}/{name}" for folder in folders]


def _environment_of(context: StackContext, vendor: Vendor, program: str) -> dict[str, str]:
    environment = context.stack.child_environment()
    its_root = os.path.dirname(os.path.dirname(context.files.resolve(program)))
    its_libraries = existing(context.files, its_root, vendor.roots.library_dirs[:1])
    environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [environment["LD_LIBRARY_PATH"], *its_libraries]))
    if vendor.devices.override:  # we ask what the card is, and not what it passes for
        environment.pop(vendor.devices.override.variable, None)
    return environment


def _ask(context: StackContext, vendor: Vendor, name: str, ask: Callable[[smi.Run], list[Answer]]) -> list[Answer]:
    places = _places_of(context, vendor, name)
    program = next(filter(context.files.is_file, places), "")
    if not program:
        mounts = list(filter(context.files.is_dir, places))  # a failed container mount leaves a folder
        return [Answer(name, problem=f"cannot be run: {folder} is a folder") for folder in mounts[:1]]
    environment = _environment_of(context, vendor, program)

    def run(arguments: Sequence[str]) -> Outcome:
        return context.attempt([program, *arguments], seconds=_MOST_SECONDS, environment=environment)

    return ask(run)


def _with_tool(tool: DeviceTool, run: smi.Run) -> list[Answer]:
    return [listing.of_tool(tool, run(tool.arguments))]


def ask_tools(context: StackContext, vendor: Vendor) -> Iterator[Answer]:
    rules = vendor.devices
    if rules.smi:
        yield from _ask(context, vendor, rules.smi, functools.partial(smi.ask, rules.smi, rules))
    for tool in rules.tools:
        yield from _ask(context, vendor, tool.program, functools.partial(_with_tool, tool))


def ask_driver(context: StackContext, api: DriverApi) -> list[Answer]:
    command = [sys.executable, "-I", "-S", scripts.path_of("ask_driver"), api.library]
    environment = context.stack.child_environment()
    outcome = context.attempt(command, seconds=_MOST_SECONDS, environment=environment)
    if outcome.failure:
        return [Answer(DRIVER, problem=outcome.why())]
    reply = json.loads(next(line for line in reversed(outcome.stdout.splitlines()) if line.startswith('{"')))
    if reply.get("absent"):
        return []
    answer = Answer(DRIVER, problem=reply.get("problem"))
    number, cuda = reply.get("version"), None
    if number:
        cuda = f"{number // 1000}.{number % 1000 // 10}"
        answer.versions["cuda"] = Fact(cuda, DRIVER)
    if "status" in reply:
        answer.library = DriverLibrary(path=reply["file"], cuda=cuda, status=reply["status"])
    if "devices" in reply:
        answer.devices = [_driver_values(device) for device in reply["devices"]]
    return [answer]


def _driver_values(device: dict[str, Any]) -> Values:
    major, minor, size = device.pop("major"), device.pop("minor"), device.pop("bytes")
    values = smi.known({key: device.pop(key) for key in ("name", "pci_address")})
    values |= {key: value for key, value in device.items() if value}
    if major and minor is not None:
        values["capability"] = f"{major}.{minor}"
    if size:
        values["memory_mib"] = size >> 20
    return values


def read_sysfs(context: StackContext, vendor: Vendor) -> Answer:
    rules, devices = vendor.devices, []
    for folder in context.glob("/sys/bus/pci/devices", "*"):
        try:
            card = {name: context.files.read_text(f"{folder}/{name}").strip() for name in ("vendor", "class", "device")}
        except OSError:
            continue
        classes = tuple(map(str.lower, rules.pci_classes))
        if card["vendor"] == (rules.pci_vendor or "").lower() and card["class"].startswith(classes):
            name = rules.pci_names.get(card["device"])
            devices.append(smi.known({"pci_address": os.path.basename(folder), "name": name}))
    return Answer(SYSFS, devices or None)  # a pod may see no PCI device and still have GPUs


def read_kernel_module(context: StackContext, vendor: Vendor) -> Fact | None:
    """A relative file lies by one of the vendor's roots."""
    roots = [root.path for root in context.stack.roots if root.vendor is vendor] or ["/"]
    for name, pattern in vendor.driver.kernel_module.items():
        for file in filter(context.files.is_file, (os.path.join(root, name) for root in roots)):
            version = re.search(pattern, context.files.read_text(file))
            if version:
                return Fact(version[1], os.path.normpath(file))
    return None
