"""What the code needs of the driver, against what the driver offers."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.causes.libraries import MissingLibrary
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Site
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import count, joined, version_key

_VERSION_IN_NAME = re.compile(r"\.so\.(\d+\.\d[\d.]*)$")


@dataclass(frozen=True, kw_only=True)
class DriverFault(Fault):
    cause: str = "driver"
    kind: str  # as in a profile's errors
    subject: str
    statement: str = field(compare=False)
    remedy: str = field(compare=False)
    change: str | None = field(default=None, compare=False)

    def name(self) -> str:
        return self.subject

    def summary(self) -> str:
        return self.statement

    def fix(self) -> str:
        return self.remedy

    def to_change(self) -> str | None:
        return self.change

    def explains(self, other: Fault) -> bool:
        return self.kind != "no-device" and isinstance(other, DriverFault) and other.kind == "no-device"


def is_about_no_driver(fault: Fault) -> bool:
    return isinstance(fault, MissingLibrary) and fault.driver_of is not None


class Driver:
    def __init__(self, report: ReportReader, devices: model.Devices) -> None:
        self._report, self._devices = report, devices
        self._inventory = Inventory.of(report)
        self.vendor = self._vendor()

    def _vendor(self) -> Vendor | None:
        present = {device.vendor for device in self._devices.devices}
        by_device = [each for each in profiles.vendors() if each.vendor in present]
        suited = [each for each in by_device if each is self._inventory.vendor_of_torch]
        forks = [each for each in profiles.vendors() if each.builds.is_own_fork and each.name == self._inventory.stack]
        by_sdk = [each for each in profiles.vendors() if each.name == self._inventory.stack]
        return next(filter(None, (*suited, *by_device, *forks, self._inventory.vendor_of_torch, *by_sdk)), None)

    @property
    def _offered(self) -> str | None:
        """The library that loads decides, since a forward-compatible one offers more than the kernel's driver."""
        library = self._devices.driver_library
        if library and library.cuda and library.status == 0:
            return library.cuda
        return str(self._devices.cuda.value or "") or None

    def _the_driver(self, vendor: Vendor) -> str:
        runtime = built_for.title(vendor.platform or vendor.name)
        return joined(" ", "driver", str(self._devices.driver.value or ""), f"offers {runtime} {self._offered}")

    def no_device(self) -> Iterator[DriverFault]:
        """It is no fault of the install, and hosts that only build or test have none."""
        if self._devices.count.value == 0 and self.vendor:
            yield DriverFault(
                kind="no-device",
                severity="warning",
                subject="no device",
                statement=f"this host has no {self.vendor.title} device",
                remedy="to use one, install its driver, or start the container with the host's GPUs",
            )

    def _kernel_version(self) -> str | None:
        module = self._devices.kernel_module
        return str((module.value if module else None) or self._devices.driver.value or "") or None

    def _avoiding(self, library: model.DriverLibrary, vendor: Vendor) -> str:
        host, folder = self._report.section(model.Host), os.path.dirname(library.path)
        on_path = host is not None and any(os.path.normpath(each) == folder for each in host.loader.library_path)
        is_a_stand_in = re.search(r"/(compat|stubs)\b", folder) is not None
        if vendor.builds.is_own_fork or not (on_path or is_a_stand_in):
            return vendor.driver.on_mismatch
        if on_path:
            return f"take {shlex.quote(folder)} off LD_LIBRARY_PATH, so that the host driver's library loads"
        return f"take {shlex.quote(folder)} out of /etc/ld.so.conf.d and LD_LIBRARY_PATH, then run ldconfig"

    def refusal(self) -> Iterator[DriverFault]:
        """The library that loads does not start."""
        library, vendor = self._devices.driver_library, self.vendor
        if library is None or vendor is None:
            return
        kinds = [each.kind for each in vendor.driver.errors if library.status in each.codes]
        if not kinds or kinds[0] not in ("mismatch", "stub"):
            return
        own, kernel = _VERSION_IN_NAME.search(library.path), self._kernel_version()
        name = os.path.basename(library.path)
        statement = f"{name} is a link-time stub, and no driver"
        if kinds[0] == "mismatch":
            statement = joined(" ", f"{name} does not fit the kernel's driver", kernel)
        yield DriverFault(
            kind=kinds[0],
            subject=name.removesuffix(f".{own[1]}") if own else name,
            statement=f"{statement} (error {library.status})",
            remedy=self._avoiding(library, vendor),
            sites=(Site(library.path),),
            notes=(f"loads: {library.path}",),
        )

    def _too_old(self, vendor: Vendor, who: str, runtime: str, change: str) -> Iterator[DriverFault]:
        major = runtime.partition(".")[0]
        if not self._offered or major not in vendor.driver.least or version_key(self._offered)[0] >= int(major):
            return
        name = built_for.title(vendor.platform or vendor.name)
        older = pip.newest_runtime(vendor, at_most=self._offered)
        other_way = f"install a build of {who} for {name} {older or self._offered}"
        yield DriverFault(
            kind="too-old",
            subject="driver",
            statement=f"{who} is built for {name} {runtime}, and {self._the_driver(vendor)}",
            remedy=f"upgrade the {vendor.title} driver to {vendor.driver.least[major]} or later, or {other_way}",
            change=change,
        )

    def older_than_the_runtime(self, libraries: list[model.Library]) -> Iterator[DriverFault]:
        """A driver runs every minor release of its major one, so only the major counts."""
        vendor, torch, package = self.vendor, self._inventory.torch, profiles.tensor_library().package
        if vendor is None:
            return
        if torch and torch.runtime and vendor is self._inventory.vendor_of_torch:
            yield from self._too_old(vendor, package, torch.runtime, change=package)
        for library in libraries:
            platform, major = built_for.runtime_needed(library.needed) or (None, "")
            owner = self._inventory.owner_of_path(library.path)
            if platform == vendor.platform:
                yield from self._too_old(vendor, owner.name if owner else library.name, major, change=library.path)

    def _ptx_in(self, vendor: Vendor, library: model.Library, architecture: str, newest: str) -> Iterator[DriverFault]:
        needing = compatibility.needing_ptx(library, architecture)
        too_new = [code for code in needing if version_key(code.ptx_isa or "") > version_key(newest)]
        if not too_new:
            return
        isa = max((str(code.ptx_isa) for code in too_new), key=version_key)
        made_by = next((each for each in vendor.driver.releases.items() if each[1].ptx == isa), None)
        lacking, containers = sum(code.containers for code in too_new), compatibility.containers(library)
        owner = self._inventory.owner_of_path(library.path)
        upgrade = f"upgrade the {vendor.title} driver" + (f" to {made_by[1].driver} or later" if made_by else "")
        source = f" ({built_for.title(vendor.platform or vendor.name)} {made_by[0]})" if made_by else ""
        yield DriverFault(
            kind="ptx",
            severity="error" if lacking == containers else "warning",
            subject=library.name,
            statement=f"{library.name} needs its PTX {isa}{source} on {architecture}, and {self._the_driver(vendor)}",
            remedy=f"{upgrade}, or use a build of {owner.name if owner else library.name} with {architecture} code",
            change=library.path,
            sites=(Site(library.path),),
            notes=(f"{lacking} of {count(containers, 'container')} have no machine code for the device",),
        )

    def older_than_the_ptx(self, library: model.Library) -> Iterator[DriverFault]:
        release = self.vendor.driver.releases.get(self._offered or "") if self.vendor else None
        if self.vendor and release:
            for architecture in sorted({each.architecture for each in self._devices.devices if each.architecture}):
                yield from self._ptx_in(self.vendor, library, architecture, newest=release.ptx)
