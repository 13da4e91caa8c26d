"""Faults of the environment that a program starts in: a variable that is wrong or absent, or no compiler."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.devices import selection
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Fix, Severity
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import count

_SELECTS_NOTHING = ("", "-1", "none", "void")


@dataclass(frozen=True, kw_only=True)
class BadVariable(Fault):
    """An environment variable whose value keeps programs from the devices."""

    cause: str = "environment"
    variable: str
    value: str
    effect: str = field(compare=False)

    def name(self) -> str:
        return self.variable

    def summary(self) -> str:
        return f"{self.variable}={shlex.quote(self.value)} {self.effect}"

    def fix(self) -> Fix:
        return Fix("give it a right value, or none", (f"unset {self.variable}",))


@dataclass(frozen=True, kw_only=True)
class RefusedVariable(Fault):
    """An environment variable whose value a package does not accept, as a traceback shows."""

    cause: str = "environment"
    variable: str

    def name(self) -> str:
        return self.variable

    def summary(self) -> str:
        return f"the failing line reads {self.variable}, and its value is refused"

    def fix(self) -> Fix:
        return Fix("give it a right value, or none", (f"unset {self.variable}",))


@dataclass(frozen=True, kw_only=True)
class UnsetVariable(Fault):
    """An environment variable that a package requires, as a traceback shows."""

    cause: str = "environment"
    variable: str

    def name(self) -> str:
        return self.variable

    def summary(self) -> str:
        return f"the failing line reads {self.variable}, which is not set"

    def fix(self) -> str:
        return f"set {self.variable}, or start the program with the launcher that sets it"


def hidden_devices(devices: model.Devices, vendor: Vendor) -> Iterator[BadVariable]:
    """Yield a fault if a variable hides all of this vendor's cards."""
    cards = [card for card in devices.devices if card.vendor == vendor.vendor]
    driver_sees_none = devices.count.value is None and devices.driver_library is not None
    if not all(card.hidden for card in cards) or not (cards or driver_sees_none):
        return
    variables = [name for name in vendor.devices.visibility if name in devices.visibility]
    variables.sort(key=lambda name: devices.visibility[name] not in _SELECTS_NOTHING)
    hidden = f"the host's {count(len(cards), 'device')}" if cards else "every device"
    for name in variables[:1]:
        yield BadVariable(variable=name, value=devices.visibility[name], effect=f"hides {hidden}")


def invalid_overrides(report: ReportReader) -> Iterator[BadVariable]:
    """Yield a fault for each override of the architecture that the runtime cannot read. It then does not start."""
    for device in selection.in_use(report):
        for override in selection.overrides(report, device):
            if override.architecture is None:
                yield BadVariable(
                    variable=override.variable,
                    value=override.value,
                    effect="is not three numbers such as 11.0.0, so the runtime does not start",
                    severity="error" if override.is_sure else "unknown",
                )


@dataclass(frozen=True, kw_only=True)
class NoToolchain(Fault):
    """Something that a just-in-time build needs, and that the host lacks."""

    cause: str = "toolchain"
    severity: Severity = field(default="warning", compare=False)  # an error once a build has failed
    lacking: str
    why: str = field(compare=False)
    remedy: str = field(compare=False)
    builder: str = "Triton"

    def name(self) -> str:
        return self.lacking

    def summary(self) -> str:
        return f"{self.builder} cannot compile a kernel without {self.lacking}: {self.why}"

    def fix(self) -> str:
        return self.remedy


def no_compiler(why: str) -> NoToolchain:
    return NoToolchain(lacking="a C compiler", why=why, remedy="install gcc, or set CC to a C compiler")


def no_cxx_compiler(why: str) -> NoToolchain:
    remedy = "install g++, or set CXX to a C++ compiler"
    return NoToolchain(lacking="a C++ compiler", why=why, remedy=remedy, builder="torch.compile")


def no_tool(tool: str, why: str) -> NoToolchain:
    remedy = f"install {tool}, or add its folder to PATH"
    return NoToolchain(lacking=tool, why=why, remedy=remedy, builder="a just-in-time build")


def no_python_header(why: str) -> NoToolchain:
    remedy = "install this Python's development package, such as python3-dev or python3-devel"
    return NoToolchain(lacking="Python.h", why=why, remedy=remedy)


def missing_toolchain(report: ReportReader) -> Iterator[NoToolchain]:
    """Yield what Triton lacks to build the launcher of its first kernel."""
    host = report.section(model.Host)
    if host is None or Inventory.of(report).owner_of_module(profiles.tensor_library().triton.package) is None:
        return
    if host.c_compiler and host.c_compiler.value is None:
        yield no_compiler(host.c_compiler.source)
    if host.python_header and host.python_header.value is None:
        yield no_python_header(host.python_header.source)
