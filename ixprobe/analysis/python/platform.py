"""What is known of where the code will run: the platform, its capability, its switches and its packages."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis.devices import selection
from ixprobe.profiles.model import Platform
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint

_ANY_PLUGIN = "plug-in"
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


class Capability(NamedTuple):
    major: int
    minor: int

    def to_int(self) -> int:
        return 10 * self.major + self.minor


class Variable(NamedTuple):
    value: str | None  # None if it is not set
    because: str


def as_value(text: str) -> object:
    """What a user means by the text after `=`."""
    if re.fullmatch(r"-?\d{1,18}", text):
        return int(text)
    return _WORDS.get(text.lower(), text.strip("'\""))


class Setting:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._known = profiles.platforms().known
        self._python = report.section(model.Python) or model.Python(packages=[], replaced=[])
        self._used: set[str] = set()
        group = profiles.platforms().plugin_group
        self._plugins = [plugin for plugin in self._python.plugins if plugin.group == group]
        self.platform = next(self._platforms(), model.Fact(None, "nothing in the report tells it"))

    def _named_platform(self, name: str) -> model.Fact:
        names = [*(self._known.keys() - {_ANY_PLUGIN}), *(plugin.name for plugin in self._plugins)]
        if name not in names:
            raise InputError(f"--platform {name}: no such platform{choices_hint(name, sorted(names))}")
        return model.Fact(name, "--platform")

    def _by_torch(self) -> Iterator[model.Fact]:
        package = profiles.tensor_library().package
        version = self.version_of(package) or ""
        for name, platform in self._known.items():
            if platform.torch_build and re.search(platform.torch_build, version):
                yield model.Fact(name, f"{package} is {version}")
        libraries = {library.name for library in self._report.libraries}
        for name, platform in self._known.items():
            if platform.torch_library in libraries and self._report.index.summary.source != "files":
                yield model.Fact(name, f"{package} is built for it")

    def _platforms(self) -> Iterator[model.Fact]:
        """The best evidence first."""
        report = self._report
        by_vendor = {vendor.vendor: vendor.platform for vendor in profiles.vendors() if vendor.platform}
        if report.assumptions.platform:
            yield self._named_platform(report.assumptions.platform)
        yield from (
            model.Fact(by_vendor[each.vendor], "the devices") for each in self._devices if each.vendor in by_vendor
        )
        by_torch = next(self._by_torch(), None)
        is_for_a_plugin = by_torch is not None and self._known[str(by_torch.value)].is_served_by_a_plugin
        if len(self._plugins) == 1 and not is_for_a_plugin:
            yield model.Fact(self._plugins[0].name, f"the plug-in {self._plugins[0].distribution}")
        if by_torch:
            yield by_torch
        vendors = {code.vendor for library in report.libraries for code in library.device_code}
        if len(vendors) == 1:
            yield from (model.Fact(by_vendor[each], "the device code") for each in vendors & by_vendor.keys())

    @cached_property
    def _devices(self) -> list[model.Device]:
        return selection.in_use(self._report)

    @cached_property
    def profile(self) -> Platform | None:
        if self.platform.value is None:
            return None
        return self._known.get(str(self.platform.value), self._known[_ANY_PLUGIN])

    @cached_property
    def plugin(self) -> model.Plugin | None:
        """The platform plug-in that is in charge."""
        named = [plugin for plugin in self._plugins if plugin.name == self.platform.value]
        if self.profile and self.profile.is_served_by_a_plugin and len(self._plugins) == 1:
            return self._plugins[0]
        return next(iter(named), None)

    @property
    def because(self) -> str:
        return f"the platform is {self.platform.value}"

    def is_plugin(self, package: str) -> bool:
        """A framework may have entry points of its own."""
        is_named = any(plugin.package == package for plugin in self._python.plugins)
        return is_named and package not in profiles.packages().api

    def surely_loads(self, package: str) -> bool:
        """A general plug-in always does, and a platform's when it is in charge."""
        if any(plugin.package == package for plugin in self._plugins):
            return self.plugin is not None and self.plugin.package == package
        return self.is_plugin(package)

    def excludes_package(self, package: str) -> str:
        """Why what a package patches or registers does not count; empty if it does."""
        is_another_platforms = any(plugin.package == package and plugin != self.plugin for plugin in self._plugins)
        if self.profile and is_another_platforms and not (self.plugin and self.plugin.package == package):
            return f"{package} is another platform's plug-in, and {self.because}"
        return ""

    def excludes_class(self, dotted: str) -> str:
        """Why a class that only might be chosen is not; empty if it may be."""
        package = dotted.partition(".")[0]
        if self.profile is None or self.is_plugin(package):
            return self.excludes_package(package)
        owners = [name for name, each in self._known.items() if each.own_code and re.search(each.own_code, dotted)]
        foreign = [name for name in owners if name not in (self.platform.value, *self.profile.shares_code_with)]
        if foreign and self.platform.value not in owners[1:]:
            return f"{dotted.rpartition('.')[2]} is for {foreign[0]}, and {self.because}"
        return ""

    def assumed(self, name: str) -> str | None:
        if name in self._report.assumptions.values:
            self._used.add(name)
        return self._report.assumptions.values.get(name)

    def unused_assumptions(self) -> list[str]:
        return [name for name in self._report.assumptions.values if name not in self._used]

    def capability(self) -> Capability | None:
        """None unless all devices have the same, and are of this platform."""
        assumed = self.assumed("capability")
        vendors = [vendor.vendor for vendor in profiles.vendors() if vendor.platform == self.platform.value]
        known = {device.capability for device in self._devices if device.vendor in vendors}
        text = assumed or (known.pop() if len(known) == 1 else None)
        found = re.fullmatch(r"(\d{1,2})\.?(\d)", text or "")
        if found is None:
            return None
        return Capability(int(found[1]), int(found[2]))

    def variable(self, name: str) -> Variable | None:
        """None where it is not known."""
        assumed, recorded = self.assumed(name), self._python.switches
        if assumed is not None:
            return Variable(assumed, f"{name}={assumed} is assumed")
        if recorded is None or not name.startswith(tuple(each.prefix for each in profiles.switches())):
            return None
        if name not in recorded:
            return Variable(None, f"{name} is not set")
        if recorded[name] is None:
            return None
        return Variable(recorded[name], f"{name}={recorded[name]} on the host")

    def is_installed(self, package: str) -> bool | None:
        if package in sys.stdlib_module_names or any(each.name == package for each in self._report.packages):
            return True
        if self._python.installed is None:
            return None
        return package in self._python.installed

    def version_of(self, package: str) -> str | None:
        sdk = self._report.section(model.Sdk)
        return next((each.version for each in (sdk.packages if sdk else ()) if each.name == package), None)
