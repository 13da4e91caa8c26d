"""Ask the sources of device facts: the vendor's tools, the driver API, sysfs and the kernel module's version file."""

import functools
import itertools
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
from ixprobe.scanning.stack.discovery import existing_folders
from ixprobe.scanning.stack_context import StackContext

from . import listing, smi
from .smi import Answer, Values

DRIVER = "the CUDA driver API"
SYSFS = "sysfs"
_MOST_SECONDS = 20


def _program_paths(context: StackContext, vendor: Vendor, name: str) -> list[str]:
    """Return the possible paths of a vendor's program: in its SDK roots, and then on PATH."""
    roots = [root.path for root in context.stack.roots if root.vendor is vendor]
    folders: list[str] = []
    for root in roots:
        folders += [f"{root}/{folder}" for folder in vendor.roots.program_dirs]
    folders += filter(os.path.isabs, context.environment.get("PATH", "").split(":"))
    return [f"{folder}/{name}" for folder in folders]


def _tool_environment(context: StackContext, vendor: Vendor, program: str) -> dict[str, str]:
    """Return the environment for a vendor's program, with the library folder of its own SDK added last."""
    environment = context.stack.child_environment()
    sdk_root = os.path.dirname(os.path.dirname(context.files.resolve(program)))
    sdk_libraries = existing_folders(context.files, sdk_root, vendor.roots.library_dirs[:1])
    environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [environment["LD_LIBRARY_PATH"], *sdk_libraries]))
    # These variables would make the tool leave out a card, or report another architecture for it.
    unwanted = tuple(itertools.chain.from_iterable(vendor.devices.selection_steps))
    if vendor.devices.override:
        unwanted += (vendor.devices.override.variable,)
    return {name: value for name, value in environment.items() if not name.startswith(unwanted)}


def _ask_program(
    context: StackContext, vendor: Vendor, name: str, ask: Callable[[smi.Run], list[Answer]]
) -> list[Answer]:
    """Find a vendor's program, and call `ask` with a function that runs it. A missing program gives no answer."""
    places = _program_paths(context, vendor, name)
    program = next(filter(context.files.is_file, places), "")
    if not program:
        mounts = list(filter(context.files.is_dir, places))  # a failed container mount leaves a folder
        return [Answer(name, problem=f"cannot be run: {folder} is a folder") for folder in mounts[:1]]
    environment = _tool_environment(context, vendor, program)

    def run(arguments: Sequence[str]) -> Outcome:
        return context.attempt([program, *arguments], seconds=_MOST_SECONDS, environment=environment)

    return ask(run)


def _run_profile_tool(tool: DeviceTool, run: smi.Run) -> list[Answer]:
    """Run a tool that a profile describes, and parse its output."""
    return [listing.of_tool(tool, run(tool.arguments))]


def ask_tools(context: StackContext, vendor: Vendor) -> Iterator[Answer]:
    """Yield the answers of the vendor's SMI tool, and then those of its other tools."""
    rules = vendor.devices
    if rules.smi:
        ask = functools.partial(smi.ask, rules.smi, rules, with_usage=context.options.trials)
        yield from _ask_program(context, vendor, rules.smi, ask)
    for tool in rules.tools:
        yield from _ask_program(context, vendor, tool.program, functools.partial(_run_profile_tool, tool))


def ask_driver(context: StackContext, api: DriverApi) -> list[Answer]:
    """Query the driver library in a child process. Return one answer, or none if the library is not installed."""
    command = [sys.executable, "-I", "-S", scripts.path_of("ask_driver"), api.library]
    environment = context.stack.child_environment()
    outcome = context.attempt(command, seconds=_MOST_SECONDS, environment=environment)
    if outcome.failure:
        return [Answer(DRIVER, problem=outcome.why())]
    # The driver may print too, so take the last line of JSON.
    reply = json.loads(next(line for line in reversed(outcome.stdout.splitlines()) if line.startswith('{"')))
    if reply.get("absent"):
        return []
    answer = Answer(DRIVER, problem=reply.get("problem"))
    number = reply.get("version")
    cuda = None
    if number:  # the driver encodes its version as 1000 * major + 10 * minor
        cuda = f"{number // 1000}.{number % 1000 // 10}"
        answer.versions["cuda"] = Fact(cuda, DRIVER)
    if "status" in reply:
        answer.library = DriverLibrary(path=reply["file"], cuda=cuda, status=reply["status"])
    if "devices" in reply:
        answer.devices = [_driver_values(device) for device in reply["devices"]]
    return [answer]


def _driver_values(device: dict[str, Any]) -> Values:
    """Convert one device from the reply of `scripts/ask_driver.py` to the fields that all sources share."""
    major = device.pop("major")
    minor = device.pop("minor")
    size = device.pop("bytes")
    values = smi.normalise({key: device.pop(key) for key in ("name", "pci_address")})
    values |= {key: value for key, value in device.items() if value}
    if major and minor is not None:
        values["capability"] = f"{major}.{minor}"
    if size:
        values["memory_mib"] = size >> 20
    return values


def read_sysfs(context: StackContext, vendor: Vendor) -> Answer:
    """List the PCI devices that have the vendor's id and one of its device classes."""
    rules = vendor.devices
    devices = []
    for folder in context.glob("/sys/bus/pci/devices", "*"):
        try:
            card = {name: context.files.read_text(f"{folder}/{name}").strip() for name in ("vendor", "class", "device")}
        except OSError:
            continue
        classes = tuple(map(str.lower, rules.pci_classes))
        if card["vendor"] == (rules.pci_vendor or "").lower() and card["class"].startswith(classes):
            name = rules.pci_names.get(card["device"])
            devices.append(smi.normalise({"pci_address": os.path.basename(folder), "name": name}))
    return Answer(SYSFS, devices or None)  # a pod may see no PCI device and still have GPUs


def read_kernel_module(context: StackContext, vendor: Vendor) -> Fact | None:
    """Return the version of the vendor's kernel module, or None. A relative file name starts at its SDK roots."""
    roots = [root.path for root in context.stack.roots if root.vendor is vendor] or ["/"]
    for name, pattern in vendor.driver.kernel_module.items():
        files = [os.path.join(root, name) for root in roots]
        for file in filter(context.files.is_file, files):
            version = re.search(pattern, context.files.read_text(file))
            if version:
                return Fact(version[1], os.path.normpath(file))
    return None
