"""Whether an image will run on a host: its machine, what it requires, and the driver library that it brings."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ixprobe import profiles
from ixprobe.analysis.causes.driver import DriverFault
from ixprobe.findings.problem import Fault
from ixprobe.profiles.model import ForwardDriver, Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key

_TEST = re.compile(r"([a-z_-]+)([<>=!]{1,2})([\w.]+)")
_COMPARISONS: dict[str, Callable[[tuple[int, ...], tuple[int, ...]], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True, kw_only=True)
class ForAnotherMachine(Fault):
    cause: str = "machine"
    built_for: str
    host_is: str

    def name(self) -> str:
        return self.built_for

    def summary(self) -> str:
        return f"the stack is built for {self.built_for}, and the host is {self.host_is}"

    def fix(self) -> str:
        return f"use the {self.host_is} build of the image"


def _vendor_of(devices: model.Devices) -> Vendor | None:
    present = {device.vendor for device in devices.devices}
    return next((vendor for vendor in profiles.vendors() if vendor.vendor in present), None)


def _has_card(devices: model.Devices, pattern: str) -> bool:
    return any(re.search(pattern, device.name or "") for device in devices.devices)


def _runtime_offered_by(vendor: Vendor, driver: str) -> str | None:
    releases = vendor.driver.releases.items()
    fitting = [name for name, release in releases if version_key(release.driver)[:1] <= version_key(driver)[:1]]
    return max(fitting, key=version_key, default=None)


def _winning_copy(image: model.Image, kernel: str) -> model.DriverCopy | None:
    """On LD_LIBRARY_PATH it always wins. The runtime puts it first only if its major number is above the host's."""
    on_path = [copy for copy in image.driver_copies if copy.is_on_library_path]
    newer = [copy for copy in image.driver_copies if version_key(copy.version)[:1] > version_key(kernel)[:1]]
    return next(iter(on_path + newer), None)


def _status(rules: ForwardDriver, copy: model.DriverCopy, devices: model.Devices) -> int | None:
    """What initialising the copy returns; None on a card of which that is not known."""
    own, kernel = version_key(copy.version), version_key(str(devices.driver.value))
    if own < kernel:
        return rules.outdated_code
    if own == kernel or _has_card(devices, rules.cards):
        return 0
    if _has_card(devices, rules.refusing_cards):
        return rules.refusal_code
    return None


def devices_seen_from(stack: ReportReader, devices: model.Devices) -> model.Devices:
    """The host's, with the driver library that would load in this stack."""
    image, vendor = stack.section(model.Image), _vendor_of(devices)
    if image is None or vendor is None:
        return devices
    if not vendor.container.mounts:  # the image has its own, so the host's says nothing
        return replace(devices, driver_library=None)
    rules, copy = vendor.container.forward_driver, _winning_copy(image, str(devices.driver.value))
    if rules is None or copy is None or devices.driver.value is None:
        return devices
    status = _status(rules, copy, devices)
    if status is None:
        return devices
    return replace(
        devices, driver_library=model.DriverLibrary(copy.path, _runtime_offered_by(vendor, copy.version), status)
    )


def _is_of_brand(vendor: Vendor, devices: model.Devices, brand: str) -> bool | None:
    known = [brands for pattern, brands in vendor.container.brands.items() if _has_card(devices, pattern)]
    return brand.lower() in known[0] if known else None


def _holds(test: str, vendor: Vendor, devices: model.Devices) -> bool | None:
    parsed = _TEST.fullmatch(test)
    if parsed is None or parsed[2] not in _COMPARISONS:
        return None
    key, sign, wanted = parsed.groups()
    if key == "brand":
        return _is_of_brand(vendor, devices, wanted) if sign == "=" else None
    capabilities = [device.capability for device in devices.devices if device.capability]
    offered = {
        "cuda": devices.cuda.value,
        "driver": devices.driver.value,
        "arch": min(capabilities, key=version_key, default=None),
    }
    if offered.get(key) is None:
        return None
    return _COMPARISONS[sign](version_key(str(offered[key])), version_key(wanted))


def _is_met(requirement: str, vendor: Vendor, devices: model.Devices) -> bool | None:
    """A space means or, and a comma means and."""
    ways = [[_holds(test, vendor, devices) for test in filter(None, way.split(","))] for way in requirement.split()]
    if any(all(way) for way in ways):
        return True
    return False if all(False in way for way in ways) else None


def _unmet_requirements(image: model.Image, vendor: Vendor, devices: model.Devices) -> Iterator[Fault]:
    prefix = vendor.container.requirement_prefix
    for variable, requirement in image.requirements.items():
        is_met = _is_met(requirement, vendor, devices)
        if prefix and variable.startswith(prefix) and not is_met:
            first, *others = requirement.split()
            wanted = f"{first}, or one of {len(others)} other conditions" if others else first
            yield DriverFault(
                kind="requirement",
                severity="unknown" if is_met is None else "error",
                subject=variable,
                statement=f"the container will not start: {variable} asks for {wanted}",
                remedy=f"upgrade the host's {vendor.title} driver, or use an image for its release",
                notes=(f"the host has driver {devices.driver.value}, which offers {devices.cuda.value}",),
            )


def _of_another_release(stack: ReportReader, vendor: Vendor, devices: model.Devices) -> Iterator[Fault]:
    """An image that brings its own driver library has been refused by a kernel driver of an earlier major release."""
    sdk, driver = stack.index.summary.sdk_version, str(devices.driver.value or "")
    is_own = stack.index.summary.stack == vendor.name and vendor.builds.is_own_fork
    if is_own and sdk and driver and version_key(sdk)[:1] > version_key(driver)[:1]:
        yield DriverFault(
            kind="mismatch",
            severity="unknown",
            subject="driver",
            statement=f"the image has {vendor.title} {sdk}, and the host's driver is {driver}",
            remedy=vendor.driver.on_mismatch,
        )


def against_the_host(stack: ReportReader) -> Iterator[Fault]:
    if stack.target_host is None:
        return
    own, other = stack.section(model.Host), stack.target_host.section(model.Host)
    if own and other and own.machine.value and other.machine.value not in (None, own.machine.value):
        yield ForAnotherMachine(built_for=str(own.machine.value), host_is=str(other.machine.value))
    image, devices = stack.section(model.Image), stack.section(model.Devices)
    vendor = _vendor_of(devices) if devices else None
    if image and devices and vendor:
        yield from _unmet_requirements(image, vendor, devices)
        yield from _of_another_release(stack, vendor, devices)
