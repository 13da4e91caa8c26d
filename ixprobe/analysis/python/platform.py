"""The environment that the analysed code will run in: platform, compute capability, variables and packages."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.devices import selection
from ixprobe.formats.python import standard_modules
from ixprobe.profiles.model import Platform
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint

_ANY_PLUGIN = "plug-in"  # the profile for a plug-in's platform that has no profile of its own
_CPU = "cpu"
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


class Capability(NamedTuple):
    """A GPU's compute capability, with the same members as vllm's `DeviceCapability`."""

    major: int
    minor: int

    def to_int(self) -> int:
        return 10 * self.major + self.minor


class Variable(NamedTuple):
    """The known state of an environment variable."""

    value: str | None  # None if it is not set
    because: str  # the source of this knowledge, in words for the user


def as_value(text: str) -> object:
    """Parse the value in `--assume name=value` as an integer, a boolean, None or a string."""
    if re.fullmatch(r"-?\d{1,18}", text):
        return int(text)
    return _WORDS.get(text.lower(), text.strip("'\""))


class Setting:
    """The facts about the target environment, from a report and the user's assumptions."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._known_platforms = profiles.platforms().known
        self._python = report.section(model.Python) or model.Python(packages=[], replaced=[])
        self._used_assumptions: set[str] = set()
        group = profiles.platforms().plugin_group
        self._platform_plugins = [plugin for plugin in self._python.plugins if plugin.group == group]
        self._possible_plugins = [
            plugin for plugin in self._platform_plugins if plugin.is_active is not False or report.assumptions.platform
        ]
        self.platform = next(self._platform_candidates(), model.Fact(None, "nothing in the report tells it"))

    def _named_platform(self, name: str) -> model.Fact:
        """Return the platform given with `--platform`. Raise InputError if no profile or plug-in has that name."""
        names = [*(self._known_platforms.keys() - {_ANY_PLUGIN}), *(plugin.name for plugin in self._platform_plugins)]
        if name not in names:
            raise InputError(f"--platform {name}: no such platform{choices_hint(name, sorted(names))}")
        return model.Fact(name, "--platform")

    def _platforms_from_torch(self) -> Iterator[model.Fact]:
        """Yield the platforms that torch is built for, judging first by its version and then by its libraries."""
        package = profiles.tensor_library().package
        version = self.version_of(package) or ""
        for name, platform in self._known_platforms.items():
            if platform.torch_build and re.search(platform.torch_build, version):
                yield model.Fact(name, f"{package} is {version}")
        libraries = {library.name for library in self._report.libraries}
        for name, platform in self._known_platforms.items():
            if platform.torch_library in libraries and self._report.index.summary.source != "files":
                yield model.Fact(name, f"{package} is built for it")

    def _is_served_by_a_plugin(self, platform: str) -> bool:
        return platform in self._known_platforms and self._known_platforms[platform].is_served_by_a_plugin

    def _platform_candidates(self) -> Iterator[model.Fact]:
        """Yield the platforms that the evidence suggests, from the strongest evidence to the weakest."""
        report = self._report
        by_vendor = {vendor.vendor: vendor.platform for vendor in profiles.vendors() if vendor.platform}
        if report.assumptions.platform:
            yield self._named_platform(report.assumptions.platform)
        cpu_variable = profiles.platforms().cpu_variable
        if (self._python.switches or {}).get(cpu_variable) == _CPU:
            yield model.Fact(_CPU, f"{cpu_variable}={_CPU}")
        from_devices = [by_vendor[device.vendor] for device in self._devices if device.vendor in by_vendor]
        from_torch = next(self._platforms_from_torch(), None)
        suggested = [*from_devices, *([str(from_torch.value)] if from_torch else [])]
        # A plug-in wins over the framework's own platforms. Where a profile knows its platform, that name is used.
        plugin = None
        if len(self._possible_plugins) == 1 and not any(map(self._is_served_by_a_plugin, suggested)):
            plugin = self._possible_plugins[0]
        if plugin and plugin.is_active:
            yield model.Fact(plugin.name, f"the plug-in {plugin.distribution}")
        framework = profiles.platforms().base_class.partition(".")[0]
        if _CPU in (self.version_of(framework) or ""):
            yield model.Fact(_CPU, f"{framework} is {self.version_of(framework)}")
        for name in from_devices:
            yield model.Fact(name, "the devices")
        if plugin:
            yield model.Fact(plugin.name, f"the plug-in {plugin.distribution}")
        if from_torch:
            yield from_torch
        code_vendors: set[str] = set()
        for library in report.libraries:
            code_vendors.update(code.vendor for code in library.device_code)
        if len(code_vendors) == 1:
            vendor = code_vendors.pop()
            if vendor in by_vendor:
                yield model.Fact(by_vendor[vendor], "the device code")

    @cached_property
    def _devices(self) -> list[model.Device]:
        return selection.in_use(self._report)

    @cached_property
    def profile(self) -> Platform | None:
        """Return the profile of the platform, or None if the platform is unknown."""
        if self.platform.value is None:
            return None
        return self._known_platforms.get(str(self.platform.value), self._known_platforms[_ANY_PLUGIN])

    @cached_property
    def plugin(self) -> model.Plugin | None:
        """Return the active platform plug-in, if there is one."""
        if self.profile and self.profile.is_served_by_a_plugin and len(self._possible_plugins) == 1:
            return self._possible_plugins[0]
        return next((plugin for plugin in self._platform_plugins if plugin.name == self.platform.value), None)

    @property
    def because(self) -> str:
        """Return the reason to give for a conclusion that follows from the platform."""
        return f"the platform is {self.platform.value}"

    def is_plugin(self, package: str) -> bool:
        """Tell whether a package is a plug-in. A framework that declares plug-in entry points itself is not one."""
        has_entry_point = any(plugin.package == package for plugin in self._python.plugins)
        return has_entry_point and package not in profiles.packages().api

    def surely_loads(self, package: str) -> bool:
        """Tell whether the framework always loads this package: a general plug-in, or the active platform plug-in."""
        if any(plugin.package == package for plugin in self._platform_plugins):
            return self.plugin is not None and self.plugin.package == package
        return self.is_plugin(package)

    def excludes_package(self, package: str) -> str:
        """Return the reason why a package's patches and registrations do not apply here, or "" if they do."""
        is_inactive = any(plugin.package == package and plugin != self.plugin for plugin in self._platform_plugins)
        if self.profile and is_inactive and not (self.plugin and self.plugin.package == package):
            return f"{package} is another platform's plug-in, and {self.because}"
        return ""

    def excludes_class(self, dotted: str) -> str:
        """Return a reason if the dotted name of a class or function marks it as another platform's; otherwise ""."""
        package = dotted.partition(".")[0]
        if self.profile is None or self.is_plugin(package):
            return self.excludes_package(package)
        owners = []
        for name, platform in self._known_platforms.items():
            if platform.own_code and re.search(platform.own_code, dotted):
                owners.append(name)
        foreign = [name for name in owners if name not in (self.platform.value, *self.profile.shares_code_with)]
        if foreign and self.platform.value not in owners[1:]:
            return f"{dotted.rpartition('.')[2]} is for {foreign[0]}, and {self.because}"
        return ""

    def assumed(self, name: str) -> str | None:
        """Return the text that the user gave for this name with `--assume`, and record that it was used."""
        if name in self._report.assumptions.values:
            self._used_assumptions.add(name)
        return self._report.assumptions.values.get(name)

    def unused_assumptions(self) -> list[str]:
        """Return the names given with `--assume` that the analysis has not asked for."""
        return [name for name in self._report.assumptions.values if name not in self._used_assumptions]

    def capability(self) -> Capability | None:
        """Return the assumed compute capability, or else the one that all devices of this platform share, if any."""
        text = self.assumed("capability")
        vendors = [vendor.vendor for vendor in profiles.vendors() if vendor.platform == self.platform.value]
        capabilities = {device.capability for device in self._devices if device.vendor in vendors}
        if not text and len(capabilities) == 1:
            text = capabilities.pop()
        match = re.fullmatch(r"(\d{1,2})\.?(\d)", text or "")  # "8.9" or "89"
        if match is None:
            return None
        return Capability(int(match[1]), int(match[2]))

    def variable(self, name: str) -> Variable | None:
        """Return the assumed or recorded state of an environment variable, or None if it is unknown."""
        assumed = self.assumed(name)
        if assumed is not None:
            return Variable(assumed, f"{name}={assumed} is assumed")
        recorded = self._python.switches
        # A scan records only the variables that have a framework's prefix.
        if recorded is None or not name.startswith(tuple(switches.prefix for switches in profiles.switches())):
            return None
        if name not in recorded:
            return Variable(None, f"{name} is not set")
        if recorded[name] is None:  # it is set, but the scan did not keep its value
            return None
        return Variable(recorded[name], f"{name}={recorded[name]} on the host")

    @cached_property
    def python_version(self) -> str | None:
        """Return the version of the inspected interpreter, or None if the report has none."""
        host = self._report.section(model.Host)
        return host.python.version if host and host.python else None

    def is_standard(self, dotted: str) -> bool:
        """Tell whether a dotted name belongs to the standard library of the inspected Python."""
        return standard_modules.has(dotted.partition(".")[0], self.python_version)

    def is_installed(self, package: str) -> bool | None:
        """Tell whether a top-level package is installed; None if the report does not say."""
        if self.is_standard(package) or any(scanned.name == package for scanned in self._report.packages):
            return True
        if self._python.installed is None:
            return None
        if package not in self._python.installed and package == "distutils":
            return None  # setuptools supplies it through an import hook
        return package in self._python.installed

    def version_of(self, package: str) -> str | None:
        """Return the installed version of a package, if the report has it."""
        sdk = self._report.section(model.Sdk)
        if sdk is None:
            return None
        return next((installed.version for installed in sdk.packages if installed.name == package), None)
