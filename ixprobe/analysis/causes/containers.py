"""Checks whether a container image will run on a host: its CPU architecture, requirements and driver library."""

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

_CONDITION = re.compile(r"([a-z_-]+)([<>=!]{1,2})([\w.]+)")  # such as cuda>=12.4 or brand=tesla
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
    """A stack that is built for another CPU architecture than the host's."""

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
    """Return the first vendor profile that matches one of the devices."""
    present = {device.vendor for device in devices.devices}
    return next((vendor for vendor in profiles.vendors() if vendor.vendor in present), None)


def _has_card(devices: model.Devices, pattern: str) -> bool:
    """Tell whether the name of any device matches a regular expression."""
    return any(re.search(pattern, device.name or "") for device in devices.devices)


def _runtime_offered_by(vendor: Vendor, driver: str) -> str | None:
    """Return the newest runtime release that a driver of this major version supports."""
    major = version_key(driver)[:1]
    if all(version_key(release.driver)[:1] < major for release in vendor.driver.releases.values()):
        return None  # it is newer than the table
    supported = [name for name, release in vendor.driver.releases.items() if version_key(release.driver)[:1] <= major]
    return max(supported, key=version_key, default=None)


def _winning_copy(image: model.Image, kernel_driver: str) -> model.DriverCopy | None:
    """Return the image's own driver library if it loads instead of the host's."""
    for copy in image.driver_copies:
        if copy.is_on_library_path:  # a copy on LD_LIBRARY_PATH always wins
            return copy
    # The container runtime puts any other copy first only if its major version is above the host's.
    for copy in image.driver_copies:
        if version_key(copy.version)[:1] > version_key(kernel_driver)[:1]:
            return copy
    return None


def _init_status(rules: ForwardDriver, copy: model.DriverCopy, devices: model.Devices) -> int | None:
    """Predict the status code of initialising the image's driver library. Return None if the card is not known."""
    library_version = version_key(copy.version)
    kernel_version = version_key(str(devices.driver.value))
    if library_version < kernel_version:
        return rules.outdated_code
    if library_version == kernel_version or _has_card(devices, rules.cards):
        return 0
    if _has_card(devices, rules.refusing_cards):
        return rules.refusal_code
    return None


def devices_seen_from(stack: ReportReader, devices: model.Devices) -> model.Devices:
    """Return the host's devices, with the driver library that would load inside the stack's image."""
    image = stack.section(model.Image)
    vendor = _vendor_of(devices)
    if image is None or vendor is None:
        return devices
    devices = replace(devices, devices=[replace(card, hidden=False) for card in devices.devices], visibility={})
    if not vendor.container.mounts:  # the image has its own driver library, so the host's is irrelevant
        return replace(devices, driver_library=None)
    rules = vendor.container.forward_driver
    copy = _winning_copy(image, str(devices.driver.value))
    if rules is None or copy is None or devices.driver.value is None:
        return devices
    status = _init_status(rules, copy, devices)
    if status is None:
        return devices
    library = model.DriverLibrary(copy.path, _runtime_offered_by(vendor, copy.version), status)
    return replace(devices, driver_library=library)


def _has_brand(vendor: Vendor, devices: model.Devices, brand: str) -> bool | None:
    """Tell whether the host's card is of this brand. Return None if the profile does not know the card."""
    for pattern, brands in vendor.container.brands.items():
        if _has_card(devices, pattern):
            return brand.lower() in brands
    return None


def _holds(condition: str, vendor: Vendor, devices: model.Devices) -> bool | None:
    """Tell whether one condition, such as cuda>=12.4, holds on the host. Return None if that cannot be told."""
    parsed = _CONDITION.fullmatch(condition)
    if parsed is None or parsed[2] not in _COMPARISONS:
        return None
    key, sign, required = parsed.groups()
    if key == "brand":
        return _has_brand(vendor, devices, required) if sign == "=" else None
    capabilities = [device.capability for device in devices.devices if device.capability]
    host_values = {
        "cuda": devices.cuda.value,
        "driver": devices.driver.value,
        "arch": min(capabilities, key=version_key, default=None),
    }
    if host_values.get(key) is None:
        return None
    return _COMPARISONS[sign](version_key(str(host_values[key])), version_key(required))


def _is_met(requirement: str, vendor: Vendor, devices: model.Devices) -> bool | None:
    """Tell whether the host meets a requirement such as NVIDIA_REQUIRE_CUDA. Return None if that cannot be told."""
    # Spaces separate alternatives. Within an alternative, commas separate conditions that must all hold.
    alternatives = []
    for alternative in requirement.split():
        conditions = filter(None, alternative.split(","))
        alternatives.append([_holds(condition, vendor, devices) for condition in conditions])
    if any(all(results) for results in alternatives):
        return True
    if all(False in results for results in alternatives):
        return False
    return None


def _unmet_requirements(image: model.Image, vendor: Vendor, devices: model.Devices) -> Iterator[Fault]:
    """Yield a fault for each of the image's requirement variables that the host does not, or may not, meet."""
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


def _sdk_newer_than_driver(stack: ReportReader, vendor: Vendor, devices: model.Devices) -> Iterator[Fault]:
    """Yield a possible fault if the image's SDK is of a later major release than the host's driver.

    This applies to vendors with their own fork of torch. Their images bring their own driver library, and a kernel
    driver of an earlier major release has been seen to refuse it.
    """
    sdk = stack.index.summary.sdk_version
    driver = str(devices.driver.value or "")
    is_fork_stack = stack.index.summary.stack == vendor.name and vendor.builds.is_own_fork
    if is_fork_stack and sdk and driver and version_key(sdk)[:1] > version_key(driver)[:1]:
        yield DriverFault(
            kind="mismatch",
            severity="unknown",
            subject="driver",
            statement=f"the image has {vendor.title} {sdk}, and the host's driver is {driver}",
            remedy=vendor.driver.on_mismatch,
        )


def against_the_host(stack: ReportReader) -> Iterator[Fault]:
    """Yield the faults that keep the stack from running on its target host, if it has one."""
    if stack.target_host is None:
        return
    scanned = stack.section(model.Host)
    target = stack.target_host.section(model.Host)
    if scanned and target and scanned.machine.value and target.machine.value not in (None, scanned.machine.value):
        yield ForAnotherMachine(built_for=str(scanned.machine.value), host_is=str(target.machine.value))
    image = stack.section(model.Image)
    devices = stack.section(model.Devices)
    vendor = _vendor_of(devices) if devices else None
    if image and devices and vendor:
        yield from _unmet_requirements(image, vendor, devices)
        yield from _sdk_newer_than_driver(stack, vendor, devices)
