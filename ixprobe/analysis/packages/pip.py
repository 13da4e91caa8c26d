"""Writes the pip or uv commands that change a package. None lets pip replace a vendor's torch with a public one."""

import os
import re
import shlex

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fix
from ixprobe.profiles.model import Vendor
from ixprobe.report.model import Installed
from ixprobe.support.text import joined, version_key

_COMMIT = re.compile(r"(g|git)?[0-9a-f]{7,40}(\.d\d{8})?(\.(cu|rocm)\d+|\.cpu|\.precompiled)?")


def is_built_from_git(version: str) -> bool:
    """Tell whether a version's local part is a commit, as in +g1a2b3c4d5.d20250901 or +git1a2b3c4."""
    return _COMMIT.fullmatch(version.partition("+")[2]) is not None


def is_vendors_build(version: str) -> bool:
    """Tell whether a version is a vendor's own build, by its local part.

    No public index has +corex.4.4.0 or +metax3.8, whereas +cu128 and +cpu are public.
    """
    local = version.partition("+")[2]
    return (
        bool(local)
        and not is_built_from_git(version)
        and re.match(profiles.tensor_library().public_builds, local) is None
    )


def public_part(version: str) -> str:
    """Return a version without its local part: 2.8.0 for 2.8.0+cu128."""
    return version.partition("+")[0]


class Pip:
    """The installer commands for one environment. They are returned as text and never run."""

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
        return is_local_build or is_built_from_git(torch.version) or is_vendors_build(torch.version)

    def may_replace(self, installed: Installed) -> bool:
        """Tell whether pip may replace a distribution from a public index. It must not replace a vendor's build."""
        if installed.name == self._torch:
            return not self.has_vendors_torch
        if is_built_from_git(installed.version):  # PyPI's wheel would be for PyPI's torch
            torch = self._inventory.torch
            return torch is None or (torch.flavour in profiles.tensor_library().on_pypi and not self.has_vendors_torch)
        return not is_vendors_build(installed.version)

    def _is_uv(self) -> bool:
        """Tell whether uv made this environment, which then has no pip."""
        installed = self._inventory.by_name
        return "pip" not in installed and any(distribution.installer == "uv" for distribution in installed.values())

    def _command(self, verb: str, *words: str) -> str:
        """Return a pip or uv command. It names the interpreter, since a bare `pip` may be another environment's."""
        python = self._inventory.python or "python3"
        if self._is_uv():
            return shlex.join(["uv", "pip", verb, *words, "--python", python])
        return shlex.join([python, "-m", "pip", verb, *words])

    def _protect_torch(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """Add the arguments that stop pip from replacing this torch with PyPI's to satisfy a dependency."""
        torch_metadata = self._inventory.by_name.get(self._torch)
        names_torch = any(re.match(rf"{self._torch}([=<>!~]|$)", word) for word in words)
        if "--no-deps" in words or names_torch or torch_metadata is None:
            return words
        if self.has_vendors_torch:
            return ("--no-deps", *words)
        if "+" in torch_metadata.version:
            return (*words, f"{self._torch}=={torch_metadata.version}")
        return words

    def install(self, *words: str) -> str:
        """Return an install command with these arguments. It keeps the installed torch unless they name torch."""
        return self._command("install", *self._protect_torch(words))

    def uninstall(self, *names: str) -> str:
        """Return a command that uninstalls the distributions without asking."""
        if self._is_uv():
            return self._command("uninstall", *names)
        return self._command("uninstall", "-y", *names)

    def from_vendor(self, installed: Installed) -> str:
        """Describe in words a build that no public index has: the vendor's wheel, or the user's own build."""
        local = self._inventory.version_of(installed).partition("+")[2]
        if not is_vendors_build(self._inventory.version_of(installed)):
            return f"your build of {installed.name}"
        return f"the vendor's wheel of {installed.name} (+{local})"

    def reinstall(self, installed: Installed) -> Fix:
        """Return the command that reinstalls the same version, or advice in words if no public index has it."""
        if installed.editable:
            return Fix.run(self.install("--no-deps", "--no-build-isolation", "-e", installed.editable))
        if installed.installer == "conda":
            prefix = os.path.dirname(os.path.dirname(self._inventory.python or ""))
            return Fix(f"reinstall {installed.name} {installed.version} with conda's --force-reinstall, in {prefix}")
        if not self.may_replace(installed) or is_built_from_git(installed.version):
            return Fix(f"reinstall {self.from_vendor(installed)}, with pip's --no-deps")
        pin = f"{installed.name}=={installed.version}"
        return Fix.run(self.install("--force-reinstall", "--no-deps", pin, *self.index_of_torch(installed)))

    def reinstall_with_requirements(self, installed: Installed) -> Fix:
        """Return the command that reinstalls the same version, and all that it requires."""
        if installed.editable or not self.reinstall(installed).commands:
            return self.reinstall(installed)
        pin = f"{installed.name}=={installed.version}"
        return Fix.run(self.install("--force-reinstall", pin, *self.index_of_torch(installed)))

    def rebuild(self, installed: Installed) -> Fix:
        """Return the command that builds the same version from source against the installed torch.

        An editable install or a vendor's build is reinstalled instead.
        """
        if installed.editable or is_built_from_git(installed.version) or not self.may_replace(installed):
            return self.reinstall(installed)
        flags = ["--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
        pin = f"{installed.name}=={public_part(installed.version)}"
        command = self.install(*flags, "--no-binary", installed.name, pin)
        return Fix.run(joined(" ", profiles.tensor_library().forces_a_build.get(installed.name), command))

    def upgrade_to_suit(self, user: Installed, kept: Installed) -> Fix:
        """Return the command that upgrades one package. With the other pinned, pip finds the release that fits it."""
        if not self.may_replace(user) or user.editable or self.has_vendors_torch:
            version = self._inventory.version_of(kept)
            return Fix(f"install a {user.name} that was made for {kept.name} {version}, with pip's --no-deps")
        pin = f"{kept.name}=={public_part(kept.version)}"
        return Fix.run(self.install("--upgrade", user.name, pin, *self.index_of_torch(user)))

    def index_of_torch(self, installed: Installed, *, even_from_pypi: bool = False) -> list[str]:
        """Return pip's flags for the index that has this build of torch, if the package is one of its companions."""
        torch = self._inventory.torch
        rules = profiles.tensor_library()
        torch_metadata = self._inventory.by_name.get(self._torch)
        if torch is None or installed.name not in rules.companions or self.has_vendors_torch:
            return []
        is_from_pypi = (
            torch_metadata is not None and "+" not in torch_metadata.version and torch.flavour in rules.on_pypi
        )
        if is_from_pypi and not even_from_pypi:
            return []
        build = torch.version.partition("+")[2]
        if build:  # an index is named like the local part of its builds, without an ABI suffix such as .cxx11.abi
            return ["--index-url", rules.index.format(build=build.partition(".cxx")[0])]
        vendor = self._inventory.vendor_of_torch
        if vendor and torch.runtime:
            return index_flags(vendor, torch.runtime)
        if torch.flavour == "cpu":
            return ["--index-url", rules.index.format(build="cpu")]
        return []


def index_flags(vendor: Vendor, runtime: str) -> list[str]:
    """Return pip's flags for the vendor's index of builds for this runtime version, if it has an index."""
    if vendor.builds.index is None:
        return []
    major_and_minor = runtime.split(".")[:2]
    url = vendor.builds.index.format(runtime=".".join(major_and_minor), digits="".join(major_and_minor))
    return ["--index-url", url]


def newest_runtime(vendor: Vendor, *, major: str | None = None, at_most: str | None = None) -> str | None:
    """Return the newest runtime version up to `at_most` that the vendor's index has builds for.

    If there is none, return the oldest with the same major version as `at_most`, since a driver also runs the later
    minor releases of its major version. With `major`, consider only that major version.
    """
    runtimes = list(vendor.builds.runtimes)
    if major is not None:
        runtimes = [runtime for runtime in runtimes if runtime.partition(".")[0] == major]
    if at_most is None:
        return max(runtimes, key=version_key, default=None)
    limit = version_key(at_most)
    within_limit = [runtime for runtime in runtimes if version_key(runtime) <= limit]
    if within_limit:
        return max(within_limit, key=version_key)
    same_major = [runtime for runtime in runtimes if version_key(runtime)[:1] == limit[:1]]
    return min(same_major, key=version_key, default=None)
