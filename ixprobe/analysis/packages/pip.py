"""Commands that change a package. None of them lets pip put a public torch in the place of a vendor's."""

import re
import shlex

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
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
        """Tell whether no public index has this torch: a vendor's wheel, or a local build for a device."""
        torch = self._inventory.torch
        if torch is None:
            return False
        is_local_build = "+" not in torch.version and torch.flavour not in (None, *profiles.tensor_library().on_pypi)
        return is_local_build or is_vendors_build(torch.version)

    def may_replace(self, installed: Installed) -> bool:
        if installed.name == self._torch:
            return not self.has_vendors_torch
        return not is_vendors_build(installed.version)

    def _is_uv(self) -> bool:
        """Tell whether uv made this environment, which then has no pip."""
        installed = self._inventory.by_name
        return "pip" not in installed and any(each.installer == "uv" for each in installed.values())

    def _command(self, verb: str, *words: str) -> str:
        """Name the interpreter, since a bare `pip` belongs to whichever environment the shell has."""
        python = self._inventory.python or "python3"
        if self._is_uv():
            return shlex.join(["uv", "pip", verb, *words, "--python", python])
        return shlex.join([python, "-m", "pip", verb, *words])

    def _keeping_torch(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """Add what stops pip from replacing this torch with PyPI's to satisfy a dependency."""
        listed = self._inventory.by_name.get(self._torch)
        names_torch = any(re.match(rf"{self._torch}([=<>!~]|$)", word) for word in words)
        if "--no-deps" in words or names_torch or listed is None:
            return words
        if self.has_vendors_torch:
            return ("--no-deps", *words)
        if "+" in listed.version:
            return (*words, f"{self._torch}=={listed.version}")
        return words

    def install(self, *words: str) -> str:
        return self._command("install", *self._keeping_torch(words))

    def uninstall(self, *names: str) -> str:
        if self._is_uv():
            return self._command("uninstall", *names)
        return self._command("uninstall", "-y", *names)

    def from_vendor(self, installed: Installed) -> str:
        local = self._inventory.version_of(installed).partition("+")[2]
        if not local:
            return f"your build of {installed.name}"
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
        """Return pip's flags for the index that has this build of torch, if the package is one of its companions."""
        torch, rules = self._inventory.torch, profiles.tensor_library()
        listed = self._inventory.by_name.get(self._torch)
        if torch is None or installed.name not in rules.companions or self.has_vendors_torch:
            return []
        is_from_pypi = listed is not None and "+" not in listed.version and torch.flavour in rules.on_pypi
        if is_from_pypi and not even_from_pypi:
            return []
        build = torch.version.partition("+")[2]
        if build:  # an index is named like its builds
            return ["--index-url", rules.index.format(build=build.partition(".cxx")[0])]
        vendor = self._inventory.vendor_of_torch
        if vendor and torch.runtime:
            return index_flags(vendor, torch.runtime)
        if torch.flavour == "cpu":
            return ["--index-url", rules.index.format(build="cpu")]
        return []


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
