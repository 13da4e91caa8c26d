"""Checks that torch's flavour fits the host and the other packages.

A flavour is the kind of device that a build of torch is for: CPU, CUDA, ROCm, CoreX and so on.
"""

import re
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.built_for import title
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Fix
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, version_key, with_article

CPU = "cpu"


@dataclass(frozen=True, kw_only=True)
class OtherFlavour(Fault):
    """A mismatch between torch's flavour and the host, or a package that is built for another flavour."""

    cause: str = "flavour"
    target: str  # the distribution to change
    statement: str = field(compare=False)
    remedy: Fix | str = field(compare=False)

    def name(self) -> str:
        return self.target

    def summary(self) -> str:
        return self.statement

    def fix(self) -> Fix | str:
        return self.remedy

    def to_change(self) -> str | None:
        return self.target


@dataclass(frozen=True)
class Wish:
    """The flavour of torch, and the major version of its runtime, that a package is built for."""

    flavour: str
    runtime_major: str | None = None

    def __str__(self) -> str:
        return joined(" ", title(self.flavour), self.runtime_major)


def wish_in_version(version: str) -> Wish | None:
    """Return the build of torch that a version's local part names, such as CUDA 12 for 0.20.1+cu121."""
    for name, platform in profiles.platforms().known.items():
        if not platform.torch_build:
            continue
        match = re.search(platform.torch_build, version)
        if match:
            return Wish(name, match[1] if match.groups() else None)
    return None


class Flavours:
    """The flavour checks for one report."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._devices = report.section(model.Devices)
        self._inventory = Inventory.of(report)
        self._pip = pip.Pip(self._inventory)
        self._torch = self._inventory.torch
        self._package = profiles.tensor_library().package

    def _vendor_of_host(self) -> Vendor | None:
        """Return the vendor of the host's devices, preferring torch's. Without devices, a fork's SDK decides."""
        present = {device.vendor for device in self._devices.devices} if self._devices else set()
        with_devices = [vendor for vendor in profiles.vendors() if vendor.vendor in present]
        for vendor in with_devices:
            if vendor is self._inventory.vendor_of_torch:
                return vendor
        if with_devices:
            return with_devices[0]
        for vendor in profiles.vendors():
            if vendor.builds.is_own_fork and vendor.name == self._inventory.stack:
                return vendor
        return None

    def _describe_torch(self) -> str:
        """Return a sentence such as "torch 2.8.0 is a CUDA 12.8 build"."""
        assert self._torch and self._torch.flavour
        kind = joined(" ", title(self._torch.flavour), self._torch_runtime())
        return f"{self._package} {self._torch.version} is a {kind} build"

    def _torch_runtime(self) -> str | None:
        """Return torch's runtime version. A fork gives None, since it reports the version that it imitates."""
        vendor = self._inventory.vendor_of_torch
        if self._torch is None or (vendor and vendor.builds.is_own_fork):
            return None
        return self._torch.runtime

    def _torch_requirement(self) -> str:
        """Return the requirement to install torch by: the stack's unmet one, or else a pin on the installed release."""
        assert self._torch
        for need in self._inventory.transitive_needs(self._inventory.section.stack):
            if need.name == self._package and not self._inventory.is_met(need):
                return str(need)
        return f"{self._package}=={pip.public_part(self._torch.version)}"

    def _runtime_of_host(self, vendor: Vendor) -> object:
        """Return the newest runtime version that suits the host, or None if that is not known.

        The driver sets the limit if the profile lists driver releases. Otherwise the installed SDK does, since
        extensions are built with it.
        """
        if vendor.driver.releases:
            return self._devices.cuda.value if self._devices else None
        sdk = self._report.section(model.Sdk)
        if sdk is None:
            return None
        return next((root.version.value for root in sdk.roots if root.stack == vendor.name), None)

    def _runtime_limit(self, vendor: Vendor) -> str | None:
        """Return the newest runtime that suits the host, and that the wanted release of torch was built for."""
        pinned = re.search(r"==(\d+\.\d+)", self._torch_requirement())
        limits = [self._runtime_of_host(vendor), vendor.builds.last_runtimes.get(pinned[1]) if pinned else None]
        return min((str(limit) for limit in limits if limit), key=version_key, default=None)

    def _torch_remedy(self, vendor: Vendor, major: str | None) -> Fix | str:
        """Return advice on installing a torch for this vendor, and for this major runtime version if given."""
        name = title(vendor.platform or vendor.name)
        if vendor.builds.is_own_fork:
            return f"reinstall the vendor's {name} wheel of {self._package}, and add packages with pip's --no-deps"
        if vendor.builds.torch_flavour == CPU:
            index = ["--index-url", profiles.tensor_library().index.format(build=CPU)]
            command = self._pip.install("--force-reinstall", self._torch_requirement(), *index)
            return Fix("install a CPU build", (command,))
        runtime = pip.newest_runtime(vendor, major=major, at_most=self._runtime_limit(vendor))
        if not runtime:
            runtime = pip.newest_runtime(vendor, major=major)
        if runtime is None or self._pip.has_vendors_torch:
            return f"install a {joined(' ', name, major)} build of {self._package}"
        command = self._pip.install("--force-reinstall", self._torch_requirement(), *pip.index_flags(vendor, runtime))
        return Fix(f"install a {name} build", (command,))

    def against_the_host(self) -> OtherFlavour | None:
        """Return a fault if torch is built for another kind of device than the host has."""
        vendor = self._vendor_of_host()
        torch = self._torch
        if not (vendor and vendor.platform and torch and torch.flavour):
            return None
        if torch.flavour in (vendor.platform, vendor.builds.torch_flavour) or self._pip.has_vendors_torch:
            return None
        # A CPU build beside a GPU may be intended, and an SDK without its device may be a leftover.
        has_device = bool(self._devices and self._devices.devices)
        is_certain = has_device and (torch.flavour != CPU or vendor.builds.is_own_fork)
        if vendor.builds.torch_flavour:  # this vendor's adapter may also work on top of another flavour
            is_certain = False
        return OtherFlavour(
            target=self._package,
            severity="error" if is_certain else "warning",
            statement=f"{self._describe_torch()}, and this is {with_article(title(vendor.platform))} host",
            remedy=self._torch_remedy(vendor, major=None),
        )

    def suits(self, wish: Wish) -> bool:
        """Tell whether the installed torch is the build that a package wants. Assume so if its flavour is unknown."""
        if self._torch is None or self._torch.flavour is None:
            return True
        if wish.flavour in profiles.platforms().known[self._torch.flavour].shares_code_with:
            return wish.runtime_major is None
        if wish.flavour != self._torch.flavour:
            return False
        runtime = version_key(self._torch.runtime or "")
        if not runtime or not wish.runtime_major:
            return True
        return str(runtime[0]) == wish.runtime_major

    def _is_torch_at_fault(self, wish: Wish, user: Installed) -> bool:
        """Tell whether torch should change, rather than the package that wants another build of it."""
        assert self._torch
        vendor = self._vendor_of_host()
        if self._pip.has_vendors_torch or wish.flavour in (CPU, self._torch.flavour):
            return False
        if vendor:
            return vendor.platform == wish.flavour
        has_no_card = self._devices is not None and self._devices.count.value == 0
        if self._lags_behind_torch(user) or (has_no_card and user.name in profiles.tensor_library().companions):
            return False
        # Without a known vendor, a CPU build is at fault unless a plug-in adds a device to it.
        device_plugins = profiles.tensor_library().device_plugins
        return self._torch.flavour == CPU and self._inventory.by_name.keys().isdisjoint(device_plugins)

    def _lags_behind_torch(self, user: Installed) -> bool:
        """Tell whether a package was released for an older torch. A framework's pin is what torch has to follow."""
        is_a_framework = not set(user.modules).isdisjoint(profiles.packages().api)
        return not is_a_framework and self._inventory.pins_an_older(user, self._package)

    def _package_remedy(self, user: Installed) -> Fix | str:
        """Return advice on installing a build of the package that fits the installed torch."""
        assert self._torch
        wanted = f"{user.name} for {self._package} {self._torch.version}"
        index = self._pip.index_of_torch(user, even_from_pypi=True)
        if self._pip.has_vendors_torch:
            return f"install the vendor's build of {wanted}"
        if self._lags_behind_torch(user):  # no build of this release would meet its own requirement
            return self._pip.upgrade_to_suit(user, self._inventory.by_name[self._package])
        if index:
            pin = f"{user.name}=={pip.public_part(user.version)}"
            return Fix.run(self._pip.install("--force-reinstall", "--no-deps", pin, *index))
        return self._pip.rebuild(user).after(f"install a wheel of {wanted}, or build one")

    def of_wish(self, wish: Wish, user: Installed | None) -> OtherFlavour | None:
        """Return a fault if the installed torch is not the wanted build. It names the package that should change.

        `user` is the distribution that wants the build, or None if that is not known.
        """
        if self.suits(wish):
            return None
        who = f"{user.name} {user.version} is built" if user else "the code asks"
        statement = f"{self._describe_torch()}, and {who} for {wish}"
        wanted_vendor = next((vendor for vendor in profiles.vendors() if vendor.platform == wish.flavour), None)
        host_fault = self.against_the_host()
        if wanted_vendor and (user is None or self._is_torch_at_fault(wish, user)):
            remedy = self._torch_remedy(self._vendor_of_host() or wanted_vendor, wish.runtime_major)
            return OtherFlavour(target=self._package, statement=statement, remedy=remedy)
        if user is None or (host_fault and host_fault.severity == "error"):
            return host_fault
        return OtherFlavour(target=user.name, statement=statement, remedy=self._package_remedy(user))

    def _wishes_in_binaries(self, user: Installed) -> list[Wish]:
        """Return the builds of torch that a distribution's extensions are for: the CPU if none shows a flavour."""
        has_extensions = False
        wishes = []
        for library in self._report.libraries:
            if self._inventory.owner_of_path(library.path) is not user or not links_to_torch(library):
                continue
            has_extensions = True
            build = built_for.of_library(self._report, library)
            if build.flavour:
                wishes.append(Wish(build.flavour, build.runtime_major))
        if has_extensions and not wishes:
            return [Wish(CPU)]
        return wishes

    def wish_of(self, user: Installed) -> Wish | None:
        """Return the build of torch that a distribution is for, by its version or else by its extensions.

        If its extensions are for several builds, prefer one that the installed torch suits.
        """
        wishes = self._wishes_in_binaries(user)
        from_version = wish_in_version(user.version)
        if from_version:
            return from_version
        for wish in wishes:
            if self.suits(wish):
                return wish
        return next(iter(wishes), None)


def links_to_torch(library: model.Library) -> bool:
    """Tell whether the library depends directly on one of the torch libraries that extensions link to."""
    return not set(library.needed).isdisjoint(profiles.tensor_library().linked_by_extensions)
