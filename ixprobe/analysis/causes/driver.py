"""Checks the GPU driver: whether it starts and sees a device, and whether it is new enough for the stack's code."""

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.causes import environment
from ixprobe.analysis.causes.libraries import MissingLibrary
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Severity, Site
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import count, joined, version_key

_VERSION_IN_NAME = re.compile(r"\.so\.(\d+\.\d[\d.]*)$")  # as in libcuda.so.535.104.05
_NO_DEVICE = 100


@dataclass(frozen=True, kw_only=True)
class DriverFault(Fault):
    """A fault of the GPU driver, or of what it offers to the stack."""

    cause: str = "driver"
    kind: str  # a DriverError.kind from the profiles, or "requirement"
    subject: str
    statement: str = field(compare=False)
    remedy: str = field(compare=False)
    change: str | None = field(default=None, compare=False)  # the path or package that the user could replace

    def name(self) -> str:
        return self.subject

    def summary(self) -> str:
        return self.statement

    def fix(self) -> str:
        return self.remedy

    def to_change(self) -> str | None:
        return self.change

    def explains(self, other: Fault) -> bool:
        """Treat "no device" as a consequence of any other driver fault."""
        return self.kind != "no-device" and is_no_device(other)


def is_no_device(fault: Fault) -> bool:
    return isinstance(fault, DriverFault) and fault.kind == "no-device"


def is_about_no_driver(fault: Fault) -> bool:
    """Tell whether the fault is a missing library that a GPU driver installs."""
    return isinstance(fault, MissingLibrary) and fault.driver_of is not None


class Driver:
    """The checks of one host's GPU driver. Each yields nothing if the vendor is not known."""

    def __init__(self, report: ReportReader, devices: model.Devices) -> None:
        self._report = report
        self._devices = devices
        self._inventory = Inventory.of(report)
        self.vendor = self._find_vendor()

    def _find_vendor(self) -> Vendor | None:
        """Return the vendor whose driver matters, judging by the devices, a fork's SDK, torch, and then any SDK."""
        torch_vendor = self._inventory.vendor_of_torch
        present = {device.vendor for device in self._devices.devices}
        with_devices = [vendor for vendor in profiles.vendors() if vendor.vendor in present]
        if any(vendor is torch_vendor for vendor in with_devices):
            return torch_vendor
        if with_devices:
            return with_devices[0]
        with_sdk = [vendor for vendor in profiles.vendors() if vendor.name == self._inventory.stack]
        for vendor in with_sdk:
            if vendor.builds.is_own_fork:
                return vendor
        if torch_vendor:
            return torch_vendor
        return next(iter(with_sdk), None)

    @property
    def is_needed(self) -> bool:
        """Tell whether the stack computes on this vendor's devices. A toolkit beside a CPU-only torch does not."""
        vendor = self.vendor
        if vendor is None:
            return False
        if vendor.builds.is_own_fork or vendor is self._inventory.vendor_of_torch:
            return True
        has_its_wheels = any(fnmatch.filter(self._inventory.by_name, glob) for glob in vendor.builds.distributions)
        return self._inventory.torch is None and has_its_wheels

    @property
    def _max_runtime(self) -> str | None:
        """Return the newest runtime version that the driver supports.

        The driver library that loads decides, since a forward-compatible one supports more than the kernel's driver.
        """
        library = self._devices.driver_library
        if library and library.cuda and library.status == 0:
            return library.cuda
        if self._devices.cuda.value:
            return str(self._devices.cuda.value)
        return None

    def _describe(self, vendor: Vendor) -> str:
        """Return a phrase such as "driver 535.104 offers CUDA 12.2"."""
        runtime = built_for.title(vendor.platform or vendor.name)
        return joined(" ", "driver", str(self._devices.driver.value or ""), f"offers {runtime} {self._max_runtime}")

    def no_device(self) -> Iterator[DriverFault]:
        """Yield a warning if the host has no device. It is no error, since build and test hosts often have none."""
        if self._devices.count.value == 0 and self.vendor:
            yield DriverFault(
                kind="no-device",
                severity="warning",
                subject="no device",
                statement=f"this host has no {self.vendor.title} device",
                remedy="to use one, install its driver, or start the container with the host's GPUs",
            )

    def _kernel_version(self) -> str | None:
        """Return the version of the kernel module, or else the version that the driver reports."""
        module = self._devices.kernel_module
        if module and module.value:
            return str(module.value)
        if self._devices.driver.value:
            return str(self._devices.driver.value)
        return None

    def _wrong_library_remedy(self, library: model.DriverLibrary, vendor: Vendor) -> str:
        """Return advice on how to load the host driver's own library instead of this one."""
        host = self._report.section(model.Host)
        folder = os.path.dirname(library.path)
        on_path = host is not None and any(os.path.normpath(entry) == folder for entry in host.loader.library_path)
        is_compat_or_stub = re.search(r"/(compat|stubs)\b", folder) is not None
        if vendor.builds.is_own_fork or not (on_path or is_compat_or_stub):
            return vendor.driver.on_mismatch
        if on_path:
            return f"take {shlex.quote(folder)} off LD_LIBRARY_PATH, so that the host driver's library loads"
        return f"take {shlex.quote(folder)} out of /etc/ld.so.conf.d and LD_LIBRARY_PATH, then run ldconfig"

    def why_it_offers_no_device(self) -> Iterator[Fault]:
        """Yield a fault if programs do not get the host's cards: they are hidden, or the driver does not start."""
        hidden = list(environment.hidden_devices(self._devices, self.vendor)) if self.vendor else []
        refusals = list(self._refusal())
        is_only_empty = all(refusal.kind == "no-device" for refusal in refusals)
        yield from hidden if hidden and is_only_empty else refusals

    def _refusal(self) -> Iterator[DriverFault]:
        """Yield a fault if the driver library fails to start."""
        library = self._devices.driver_library
        vendor = self.vendor
        if library is None or vendor is None or not library.status:
            return
        known = next((error for error in vendor.driver.errors if library.status in error.codes), None)
        kind = known.kind if known else "no-start"
        if library.status == _NO_DEVICE:  # every library with the CUDA driver API answers so
            kind = "no-device"
        name = os.path.basename(library.path)
        remedy = self._wrong_library_remedy(library, vendor)
        if kind == "mismatch":
            statement = joined(" ", f"{name} does not fit the kernel's driver", self._kernel_version())
        elif kind == "stub":
            statement = f"{name} is a link-time stub, and no driver"
        elif kind == "no-device" and not self._devices.devices:
            return
        else:
            statement = f"the {vendor.title} driver does not start"
            remedy = (known and known.remedy) or "read `dmesg`, and see that this user may open the nodes in /dev"
        version = _VERSION_IN_NAME.search(library.path)
        yield DriverFault(
            kind=kind,
            subject=name.removesuffix(f".{version[1]}") if version else name,
            statement=f"{statement} (error {library.status})",
            remedy=remedy,
            sites=(Site(library.path),),
            notes=(f"loads: {library.path}",),
        )

    def _too_old_for(self, vendor: Vendor, user: str, runtime: str, change: str) -> Iterator[DriverFault]:
        """Yield a fault if `user`, a package or library, is built for a later major runtime than the driver's."""
        major = runtime.partition(".")[0]
        if not self._max_runtime or not vendor.driver.least or version_key(self._max_runtime)[:1] >= version_key(major):
            return
        least = vendor.driver.least.get(major)
        platform = built_for.title(vendor.platform or vendor.name)
        older_runtime = pip.newest_runtime(vendor, at_most=self._max_runtime)
        alternative = f"install a build of {user} for {platform} {older_runtime or self._max_runtime}"
        new_enough = f"{least} or later" if least else f"one that offers {platform} {major}"
        yield DriverFault(
            kind="too-old",
            subject="driver",
            statement=f"{user} is built for {platform} {runtime}, and {self._describe(vendor)}",
            remedy=f"upgrade the {vendor.title} driver to {new_enough}, or {alternative}",
            change=change,
        )

    def older_than_the_runtime(self, libraries: list[model.Library]) -> Iterator[DriverFault]:
        """Yield a fault for torch and for each of the libraries, if it needs a newer runtime than the driver supports.

        Only the major version counts, since a driver runs every minor release of its major version.
        """
        vendor = self.vendor
        if vendor is None:
            return
        torch = self._inventory.torch
        package = profiles.tensor_library().package
        if torch and torch.runtime and vendor is self._inventory.vendor_of_torch:
            yield from self._too_old_for(vendor, package, torch.runtime, change=package)
        for library in libraries:
            platform, major = built_for.runtime_needed(library.needed) or (None, "")
            if platform == vendor.platform:
                yield from self._too_old_for(vendor, self._owner_name(library), major, change=library.path)

    def _owner_name(self, library: model.Library) -> str:
        """Return the name of the library's distribution, or its own name if no distribution owns it."""
        owner = self._inventory.owner_of_path(library.path)
        return owner.name if owner else library.name

    def _ptx_too_new(
        self, vendor: Vendor, library: model.Library, architecture: str, newest: str, *, is_exact: bool
    ) -> Iterator[DriverFault]:
        """Yield a fault if the architecture depends on PTX of a later version than `newest`.

        That is the driver's limit if `is_exact`, and otherwise the limit of an earlier release.
        """
        needing_ptx = compatibility.needing_ptx(library, architecture)
        too_new = [code for code in needing_ptx if version_key(code.ptx_isa or "") > version_key(newest)]
        if not too_new:
            return
        isa = max((str(code.ptx_isa) for code in too_new), key=version_key)
        failing = sum(code.containers for code in too_new)
        total = compatibility.containers(library)
        upgrade = f"upgrade the {vendor.title} driver"
        source = ""
        is_sure = is_exact
        for runtime, release in vendor.driver.releases.items():
            if release.ptx == isa:
                upgrade += f" to {release.driver} or later"
                source = f" ({built_for.title(vendor.platform or vendor.name)} {runtime})"
                is_sure = version_key(runtime) > version_key(self._max_runtime or "")
                break
        severity: Severity = "error" if is_sure else "unknown"
        yield DriverFault(
            kind="ptx",
            severity=severity if failing == total else "warning",
            subject=library.name,
            statement=f"{library.name} needs its PTX {isa}{source} on {architecture}, and {self._describe(vendor)}",
            remedy=f"{upgrade}, or use a build of {self._owner_name(library)} with {architecture} code",
            change=library.path,
            sites=(Site(library.path),),
            notes=(f"{failing} of {count(total, 'container')} have no machine code for the device",),
        )

    def older_than_the_ptx(self, library: model.Library) -> Iterator[DriverFault]:
        """Yield a fault for each device architecture on which the library needs PTX that the driver cannot compile."""
        if self.vendor is None or self._max_runtime is None:
            return
        releases = self.vendor.driver.releases
        known = [runtime for runtime in releases if version_key(runtime) <= version_key(self._max_runtime)]
        if not known:
            return
        nearest = max(known, key=version_key)
        for architecture in compatibility.architectures(self._report, library):
            yield from self._ptx_too_new(
                self.vendor, library, architecture, releases[nearest].ptx, is_exact=nearest == self._max_runtime
            )
