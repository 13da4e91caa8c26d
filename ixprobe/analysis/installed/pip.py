"""Commands that change a package. None of them lets pip put a public torch in the place of a vendor's."""

import re
import shlex

from ixprobe import profiles
from ixprobe.analysis.installed.inventory import Inventory
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Installed
from ixprobe.support.text import version_key


def is_vendors_build(version: str) -> bool:
    """By its local part: +corex.4.4.0 or +metax3.8 is on no public index, as +cu128 and +cpu are."""
    local = version.partition("+")[2]
    return bool(local) and re.match(profiles.tensor_library().public_builds, local) is None


def public_part(version: str) -> str:
    return version.partition("+")[0]


class Pip:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._torch = profiles.tensor_library().package

    @property
    def has_vendors_torch(self) -> bool:
        return self._inventory.torch is not None and is_vendors_build(self._inventory.torch.version)

    def may_replace(self, installed: Installed) -> bool:
        return not is_vendors_build(self._inventory.version_of(installed))

    def install(self, *words: str) -> str:
        if self.has_vendors_torch and "--no-deps" not in words:
            words = ("--no-deps", *words)
        command = f"pip install {shlex.join(words)}"
        if all(each.installer == "uv" for each in self._inventory.by_name.values()):  # uv's environments have no pip
            return f"uv {command}"
        return command

    def from_vendor(self, installed: Installed) -> str:
        local = self._inventory.version_of(installed).partition("+")[2]
        return f"the vendor's wheel of {installed.name} (+{local})"

    def reinstall(self, installed: Installed) -> str:
        if installed.editable:
            return self.install("--no-deps", "--no-build-isolation", "-e", installed.editable)
        if not self.may_replace(installed):
            return f"reinstall {self.from_vendor(installed)}, with pip's --no-deps"
        pin = f"{installed.name}=={installed.version}"
        return self.install("--force-reinstall", "--no-deps", pin, *self.index_of_torch(installed))

    def rebuild(self, installed: Installed) -> str:
        if installed.editable or not self.may_replace(installed):
            return self.reinstall(installed)
        flags = ["--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
        return self.install(
            *flags, "--no-binary", installed.name, f"{installed.name}=={public_part(installed.version)}"
        )

    def index_of_torch(self, installed: Installed, *, even_from_pypi: bool = False) -> list[str]:
        """torch and its companions have a build for each runtime, which only that runtime's index holds."""
        torch, vendor = self._inventory.torch, self._inventory.vendor_of_torch
        is_companion = installed.name in profiles.tensor_library().companions
        listed = self._inventory.by_name.get(self._torch)
        is_from_an_index = listed is not None and "+" in listed.version
        if not (is_companion and torch and (is_from_an_index or even_from_pypi)) or self.has_vendors_torch:
            return []
        if vendor and torch.runtime:
            flags = index_flags(vendor, torch.runtime)
            # An index is named like its builds. HIP's number, which is the runtime here, need not be ROCm's.
            return flags if "".join(flags).endswith(torch.version.partition("+")[2]) else []
        return ["--index-url", profiles.tensor_library().cpu_index] if torch.flavour == "cpu" else []


def index_flags(vendor: Vendor, runtime: str) -> list[str]:
    if vendor.builds.index is None:
        return []
    major_and_minor = runtime.split(".")[:2]
    url = vendor.builds.index.format(runtime=".".join(major_and_minor), digits="".join(major_and_minor))
    return ["--index-url", url]


def newest_runtime(vendor: Vendor, *, major: str | None = None, at_most: str | None = None) -> str | None:
    """Of those that the vendor's index has builds for."""
    fitting = [each for each in vendor.builds.runtimes if major in (None, each.partition(".")[0])]
    within = [each for each in fitting if at_most is None or version_key(each) <= version_key(at_most)]
    # A driver also runs the later minor releases of its major one.
    same_major = [each for each in fitting if version_key(each)[:1] == version_key(at_most or "")[:1]]
    return max(within, key=version_key, default=None) or min(same_major, key=version_key, default=None)
