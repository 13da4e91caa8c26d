"""Explain driver errors, and errors in which a package says that it does not fit the rest of the install."""

import functools
from collections.abc import Callable
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes import device_code, environment
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import Flavours, Wish
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.analysis.root_causes.version_fixes import VersionFixes
from ixprobe.findings.problem import Fault, Fix, Site, as_errors
from ixprobe.formats.logs import LoggedError
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key

_MOST_CANDIDATES = 10
SETTLE_IT = "run `ixprobe doctor` in the environment that failed"
# By the kind of driver error, as the vendor profiles name it.
_USUAL_MEANINGS = {
    "too-old": "the driver is older than the runtime that the code was built with",
    "ptx": "some code has only PTX for the device, from a newer toolkit than the driver's",
    "mismatch": "the driver's library does not fit the kernel module",
    "stub": "a link-time stub was loaded in place of the driver's library",
    "no-driver": "no driver is installed, or the container was started without it",
    "no-start": "the driver is there, and does not start",
    "no-device": "the process sees no device",
    "no-access": "this user is not in the group of the device's node, or the container was not given the node",
}


def _likeliest(faults: list[Fault], frames: list[Site], inventory: Inventory) -> list[Fault]:
    """Select the device-code faults that best explain a logged error.

    Errors come before warnings, and then packages in the traceback before others. A warning that is the only
    candidate becomes an error, since the log shows that something did fail.
    """
    certain = [fault for fault in faults if fault.severity == "error"]
    traceback_packages = {owner.name for frame in frames if (owner := inventory.owner(frame.path))}
    owners = {fault: inventory.owner(fault.to_change() or "") for fault in faults}
    in_traceback = [fault for fault, owner in owners.items() if owner and owner.name in traceback_packages]
    if certain:
        candidates = [fault for fault in certain if fault in in_traceback] or certain
    else:
        candidates = in_traceback or faults
    if len(candidates) == 1 and candidates[0].severity == "warning":
        return as_errors(candidates)
    return candidates[:_MOST_CANDIDATES]


class InstallErrors:
    """The rules that check an error against the host's devices and the installed distributions."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._torch = profiles.tensor_library().package
        self._inventory = Inventory.of(report)
        self._flavours = Flavours(report)
        self._devices = report.section(model.Devices)

    def _driver_faults(self, kind: str, frames: list[Site]) -> list[Fault]:
        """Return the faults in the report that confirm this kind of driver error; none if the report shows no cause."""
        if self._devices is None:
            return []
        driver = Driver(self._report, self._devices)
        if kind == "no-access":
            return []
        if kind in ("no-code", "ptx"):
            cause = "device-arch" if kind == "no-code" else "driver"
            faults = [fault for fault in device_code.of_device_code(self._report) if fault.cause == cause]
            return _likeliest(faults, frames, self._inventory)
        wrong_flavour = self._flavours.against_the_host()
        if wrong_flavour and wrong_flavour.severity == "error":
            return [wrong_flavour]
        faults = [*driver.why_it_offers_no_device(), *environment.invalid_overrides(self._report)]
        if kind == "too-old" and not faults:
            faults = list(driver.older_than_the_runtime(device_code.extensions(self._report)))
        if faults:
            return faults[:1]
        if kind in ("mismatch", "stub", "no-start"):
            return []
        return as_errors(list(driver.no_device()))

    def driver(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain a driver error. Its `name` is its kind, such as `too-old` or `no-code`."""
        unconfirmed = FromLog(
            cause="driver", subject="driver", observation=_USUAL_MEANINGS.get(error.name, ""), next_step=SETTLE_IT
        )
        if error.name == "no-code":
            unconfirmed = FromLog(
                cause="device-arch",
                subject="device code",
                observation="no scanned library lacks code for a device in the report",
                next_step="`ixprobe check` your own extension on the host with the device",
            )
        return self._driver_faults(error.name, frames) or [unconfirmed]

    def _calling_packages(self, frames: list[Site]) -> list[Installed]:
        """Return the distribution of each traceback frame, innermost first, leaving out torch."""
        owners = filter(None, (self._inventory.owner(frame.path) for frame in reversed(frames)))
        return [owner for owner in owners if owner.name != self._torch]

    def _mismatch_with_torch(self, user: Installed) -> Fault | None:
        """Return a fault if the package is built for another flavour of torch, or requires another version of it."""
        wanted_build = self._flavours.wish_of(user)
        unmet = Blame(self._report).unmet
        if wanted_build:
            wrong_flavour = self._flavours.of_wish(wanted_build, user)
            if wrong_flavour:
                return wrong_flavour
        for fault in unmet:
            if any((need.by, need.name) == (user.name, self._torch) for need in fault.needs):
                return fault
        return None

    def flavour(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain an error that says that torch is built for another kind of device or another CUDA version."""
        candidates: list[Fault | None]
        if error.name:  # the flavour that the code asked for
            candidates = [self._flavours.of_wish(Wish(error.name), user=None)]
        else:
            candidates = list(map(self._mismatch_with_torch, self._calling_packages(frames)))
        observation = "torch is built for another kind of device, or CUDA version, than the code that uses it"
        unconfirmed = FromLog(cause="flavour", subject=self._torch, observation=observation, next_step=SETTLE_IT)
        for fault in candidates:
            if fault:
                return as_errors([fault])
        return [unconfirmed]

    def backend(self, error: LoggedError) -> list[Fault]:
        """Explain an error that says that an op has no kernel for the tensor's device."""
        user = self._inventory.owner(error.owner)
        if user is None or user.name == self._torch:
            return []
        fault = self._mismatch_with_torch(user)
        return as_errors([fault]) if fault else []

    def toolchain(self, error: LoggedError) -> list[Fault]:
        """Explain a just-in-time build that found no compiler, other tool or Python.h. The log alone proves that."""
        makers: dict[str, Callable[[str], Fault]] = {
            "compiler": environment.no_compiler,
            "cxx": environment.no_cxx_compiler,
            "c++": functools.partial(environment.no_tool, "g++"),
            "header": environment.no_python_header,
        }
        make_fault = makers.get(error.name, functools.partial(environment.no_tool, error.name))
        from_the_log = make_fault("the log says so")
        found = [fault for fault in environment.missing_toolchain(self._report) if fault == from_the_log]
        return as_errors(found or [from_the_log])

    def requirement(self, error: LoggedError) -> list[Fault]:
        """Return an unconfirmed fault for a package's own check of the version of a dependency."""
        observation = f"a package refuses the version of {error.name} that it found, or finds none"
        return [
            FromLog(
                cause="requirement", subject=error.name, observation=observation, next_step=SETTLE_IT, about=error.name
            )
        ]

    def numpy(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain an error about numpy's binary interface. It is confirmed if numpy 2 or later is installed."""
        numpy = self._inventory.by_name.get(error.name)
        users = [package for package in self._calling_packages(frames) if package is not numpy]
        user = users[0] if users else self._inventory.by_name.get(self._torch)
        fault = FromLog(
            cause="requirement",
            subject=error.name,
            observation="a compiled module was built for another major version of numpy",
            next_step=SETTLE_IT,
            about=error.name,
        )
        if numpy is None or version_key(numpy.version) < (2,):
            return [fault]
        observation = f"{user.name if user else 'a module'} was built for numpy 1, and {numpy.version} is installed"
        go_back = VersionFixes(self._inventory).move(numpy, "<2")
        if go_back:
            step = Fix(f"upgrade {user.name if user else 'that module'}, or go back to numpy 1", (go_back,))
        elif user:
            step = Pip(self._inventory).upgrade_to_suit(user, numpy).after("numpy has to stay")
        else:
            step = Fix("numpy has to stay, so upgrade that module")
        return [replace(fault, severity="error", observation=observation, next_step=step)]
