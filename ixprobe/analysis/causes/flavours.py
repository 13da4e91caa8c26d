"""torch is built for one kind of device, and the host or another package for another."""

import re
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.built_for import title
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, version_key, with_article

CPU = "cpu"


@dataclass(frozen=True, kw_only=True)
class OtherFlavour(Fault):
    cause: str = "flavour"
    target: str  # the distribution to change
    statement: str = field(compare=False)
    remedy: str = field(compare=False)

    def name(self) -> str:
        return self.target

    def summary(self) -> str:
        return self.statement

    def fix(self) -> str:
        return self.remedy

    def to_change(self) -> str | None:
        return self.target


@dataclass(frozen=True)
class Wish:
    """The build of torch that a package is made for."""

    flavour: str
    runtime_major: str | None = None

    def __str__(self) -> str:
        return joined(" ", title(self.flavour), self.runtime_major)


def wish_in_version(version: str) -> Wish | None:
    """As in 0.20.1+cu121."""
    for name, platform in profiles.platforms().known.items():
        match = platform.torch_build and re.search(platform.torch_build, version)
        if match:
            return Wish(name, match[1] if match.groups() else None)
    return None


class Flavours:
    def __init__(self, report: ReportReader) -> None:
        self._report, self._devices = report, report.section(model.Devices)
        self._inventory = Inventory.of(report)
        self._pip = pip.Pip(self._inventory)
        self._torch, self._package = self._inventory.torch, profiles.tensor_library().package

    def _vendor_of_host(self) -> Vendor | None:
        """By its devices; without any, a fork's SDK still says what the host is for."""
        present = {device.vendor for device in self._devices.devices} if self._devices else set()
        having = [vendor for vendor in profiles.vendors() if vendor.vendor in present]
        suited = [vendor for vendor in having if vendor is self._inventory.vendor_of_torch]
        by_sdk = [each for each in profiles.vendors() if each.builds.is_own_fork and each.name == self._inventory.stack]
        return next(iter(suited + having + by_sdk), None)

    def _is_installed(self) -> str:
        assert self._torch and self._torch.flavour
        kind = joined(" ", title(self._torch.flavour), self._runtime())
        return f"{self._package} {self._torch.version} is a {kind} build"

    def _runtime(self) -> str | None:
        """A fork states the version of what it poses as, which says nothing."""
        vendor = self._inventory.vendor_of_torch
        if self._torch is None or (vendor and vendor.builds.is_own_fork):
            return None
        return self._torch.runtime

    def _wanted_release(self) -> str:
        assert self._torch
        needs = self._inventory.needs_below(self._inventory.section.stack)
        unmet = (need for need in needs if need.name == self._package and not self._inventory.is_met(need))
        return next(map(str, unmet), f"{self._package}=={pip.public_part(self._torch.version)}")

    def _runtime_of_host(self, vendor: Vendor) -> object:
        """The driver limits it where it has versions. Elsewhere the SDK that extensions are built with is the guide."""
        if vendor.driver.releases:
            return self._devices.cuda.value if self._devices else None
        sdk = self._report.section(model.Sdk)
        return next((root.version.value for root in (sdk.roots if sdk else ()) if root.stack == vendor.name), None)

    def _getting_torch_for(self, vendor: Vendor, major: str | None) -> str:
        name = title(vendor.platform or vendor.name)
        if vendor.builds.is_own_fork:
            return f"reinstall the vendor's {name} wheel of {self._package}, and add packages with pip's --no-deps"
        if vendor.builds.torch_flavour == CPU:
            index = ["--index-url", profiles.tensor_library().index.format(build=CPU)]
            return f"install a CPU build: {self._pip.install('--force-reinstall', self._wanted_release(), *index)}"
        offered = self._runtime_of_host(vendor)
        runtime = pip.newest_runtime(vendor, major=major, at_most=str(offered) if offered else None)
        runtime = runtime or pip.newest_runtime(vendor, major=major)
        if runtime is None or self._pip.has_vendors_torch:
            return f"install a {joined(' ', name, major)} build of {self._package}"
        command = self._pip.install("--force-reinstall", self._wanted_release(), *pip.index_flags(vendor, runtime))
        return f"install a {name} build: {command}"

    def against_the_host(self) -> OtherFlavour | None:
        vendor, torch = self._vendor_of_host(), self._torch
        if not (vendor and vendor.platform and torch and torch.flavour) or torch.flavour == vendor.platform:
            return None
        if vendor.builds.torch_flavour == torch.flavour or self._pip.has_vendors_torch:
            return None
        # A CPU build beside a GPU may be meant, and an SDK without its device may be a leftover.
        has_device = bool(self._devices and self._devices.devices)
        is_certain = has_device and (torch.flavour != CPU or vendor.builds.is_own_fork)
        if vendor.builds.torch_flavour:  # its adapter may get by on another build
            is_certain = False
        return OtherFlavour(
            target=self._package,
            severity="error" if is_certain else "warning",
            statement=f"{self._is_installed()}, and this is {with_article(title(vendor.platform))} host",
            remedy=self._getting_torch_for(vendor, major=None),
        )

    def suits(self, wish: Wish) -> bool:
        """Also where nothing is known of torch."""
        if self._torch is None or self._torch.flavour is None:
            return True
        if wish.flavour in profiles.platforms().known[self._torch.flavour].shares_code_with:
            return wish.runtime_major is None
        runtime = version_key(self._torch.runtime or "")[:1]
        is_other_major = bool(runtime and wish.runtime_major) and str(runtime[0]) != wish.runtime_major
        return wish.flavour == self._torch.flavour and not is_other_major

    def _is_torch_at_fault(self, wish: Wish) -> bool:
        """A CPU build is, unless another kind of device is served on top of it."""
        assert self._torch
        vendor = self._vendor_of_host()
        if self._pip.has_vendors_torch or wish.flavour in (CPU, self._torch.flavour):
            return False
        if vendor:
            return vendor.platform == wish.flavour
        serving = profiles.tensor_library().device_plugins
        return self._torch.flavour == CPU and self._inventory.by_name.keys().isdisjoint(serving)

    def _getting_a_build_of(self, user: Installed) -> str:
        assert self._torch
        wanted = f"{user.name} for {self._package} {self._torch.version}"
        index = self._pip.index_of_torch(user, even_from_pypi=True)
        if self._pip.has_vendors_torch:
            return f"install the vendor's build of {wanted}"
        if index:
            pin = f"{user.name}=={pip.public_part(user.version)}"
            return self._pip.install("--force-reinstall", "--no-deps", pin, *index)
        return f"install a wheel of {wanted}, or build one: {self._pip.rebuild(user)}"

    def of_wish(self, wish: Wish, user: Installed | None) -> OtherFlavour | None:
        if self.suits(wish):
            return None
        who = f"{user.name} {user.version} is built" if user else "the code asks"
        statement = f"{self._is_installed()}, and {who} for {wish}"
        vendor = next((each for each in profiles.vendors() if each.platform == wish.flavour), None)
        by_the_host = self.against_the_host()
        if vendor and (user is None or self._is_torch_at_fault(wish)):
            remedy = self._getting_torch_for(self._vendor_of_host() or vendor, wish.runtime_major)
            return OtherFlavour(target=self._package, statement=statement, remedy=remedy)
        if user is None or (by_the_host and by_the_host.severity == "error"):
            return by_the_host
        return OtherFlavour(target=user.name, statement=statement, remedy=self._getting_a_build_of(user))

    def wish_of(self, user: Installed) -> Wish | None:
        """By its version, or else by its binaries that link to torch."""
        extensions = [
            library
            for library in self._report.libraries
            if self._inventory.owner_of_path(library.path) is user and links_to_torch(library)
        ]
        found = [built_for.of_library(self._report, library) for library in extensions]
        wishes = [Wish(each.flavour, each.runtime_major) for each in found if each.flavour]
        if extensions and not wishes:
            wishes = [Wish(CPU)]
        return wish_in_version(user.version) or next(filter(self.suits, wishes), None) or next(iter(wishes), None)


def links_to_torch(library: model.Library) -> bool:
    return not set(library.needed).isdisjoint(profiles.tensor_library().linked_by_extensions)
