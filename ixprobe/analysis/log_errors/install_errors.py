"""Errors of the driver, and those in which a package says that the install is wrong."""

from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes import device_code
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import Flavours, Wish
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.findings.problem import Fault, Site, as_errors
from ixprobe.formats.logs import LoggedError
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key

_MOST_CANDIDATES = 10
SETTLE_IT = "run `ixprobe doctor` in the environment that failed"
_USUAL = {
    "too-old": "the driver is older than the runtime that the code was built with",
    "ptx": "some code has only PTX for the device, from a newer toolkit than the driver's",
    "mismatch": "the driver's library does not fit the kernel module",
    "stub": "a link-time stub was loaded in place of the driver's library",
    "no-driver": "no driver is installed, or the container was started without it",
    "no-device": "the process sees no device",
    "no-access": "this user is not in the group of the device's node, or the container was not given the node",
}


def _likeliest(faults: list[Fault], frames: list[Site], inventory: Inventory) -> list[Fault]:
    """A library without any fitting code surely fails. Of those with some, the log singles out the only one."""
    certain = [fault for fault in faults if fault.severity == "error"]
    on_the_way = {owner.name for frame in frames if (owner := inventory.owner(frame.path))}
    owners = {fault: inventory.owner(fault.to_change() or "") for fault in faults}
    named = [fault for fault, owner in owners.items() if owner and owner.name in on_the_way]
    candidates = [fault for fault in certain if fault in named] or certain or named or faults
    if len(candidates) == 1 and candidates[0].severity == "warning":
        return as_errors(candidates)
    return candidates[:_MOST_CANDIDATES]


class InstallErrors:
    def __init__(self, report: ReportReader) -> None:
        self._report, self._torch = report, profiles.tensor_library().package
        self._inventory, self._flavours = Inventory.of(report), Flavours(report)
        self._devices = report.section(model.Devices)

    def _without_a_device(self, driver: Driver) -> list[Fault]:
        assert self._devices
        hidden = [f"{name}={value}" for name, value in self._devices.visibility.items() if value in ("", "-1", "none")]
        if hidden:
            blocking_gaps = FromLog(
                cause="driver",
                subject=hidden[0],
                observation=f"{hidden[0]} hides every device",
                next_step=f"unset {hidden[0].partition('=')[0]}",
            )
            return as_errors([blocking_gaps])
        return as_errors(list(driver.no_device()))

    def _of_the_driver(self, kind: str, frames: list[Site]) -> list[Fault]:
        if self._devices is None:
            return []
        driver = Driver(self._report, self._devices)
        if kind == "no-access":
            return []
        if kind in ("no-code", "ptx"):
            cause = "device-arch" if kind == "no-code" else "driver"
            found = [each for each in device_code.of_device_code(self._report) if each.cause == cause]
            return _likeliest(found, frames, self._inventory)
        by_the_host = self._flavours.against_the_host()
        if by_the_host and by_the_host.severity == "error":
            return [by_the_host]
        found = list(driver.refusal())
        if kind == "too-old" and not found:
            found = list(driver.older_than_the_runtime(device_code.extensions(self._report)))
        return found[:1] or ([] if kind in ("mismatch", "stub") else self._without_a_device(driver))

    def driver(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        unconfirmed = FromLog(
            cause="driver", subject="driver", observation=_USUAL.get(error.name, ""), next_step=SETTLE_IT
        )
        if error.name == "no-code":
            unconfirmed = FromLog(
                cause="device-arch",
                subject="device code",
                observation="no scanned library lacks code for a device in the report",
                next_step="`ixprobe check` your own extension on the host with the device",
            )
        return self._of_the_driver(error.name, frames) or [unconfirmed]

    def _users(self, frames: list[Site]) -> list[Installed]:
        owners = filter(None, (self._inventory.owner(frame.path) for frame in reversed(frames)))
        return [each for each in owners if each.name != self._torch]

    def _of_package(self, user: Installed) -> Fault | None:
        """It says that it does not fit torch."""
        wish = self._flavours.wish_of(user)
        unmet = Blame(self._report).unmet([user.name])
        on_torch = (each for each in unmet for need in each.needs if (need.by, need.name) == (user.name, self._torch))
        return (wish and self._flavours.of_wish(wish, user)) or next(on_torch, None)

    def flavour(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        found: list[Fault | None]
        if error.name:
            found = [self._flavours.of_wish(Wish(error.name), user=None)]
        else:
            found = list(map(self._of_package, self._users(frames)))
        observation = "torch is built for another kind of device, or CUDA version, than the code that uses it"
        unconfirmed = FromLog(cause="flavour", subject=self._torch, observation=observation, next_step=SETTLE_IT)
        return as_errors(list(filter(None, found))[:1]) or [unconfirmed]

    def backend(self, error: LoggedError) -> list[Fault]:
        """An op has no kernel for the tensor's device."""
        user = self._inventory.owner(error.owner)
        if user is None or user.name == self._torch:
            return []
        return as_errors(list(filter(None, [self._of_package(user)])))

    def requirement(self, error: LoggedError) -> list[Fault]:
        observation = f"a package refuses the version of {error.name} that it found, or finds none"
        return [
            FromLog(
                cause="requirement", subject=error.name, observation=observation, next_step=SETTLE_IT, about=error.name
            )
        ]

    def numpy(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        numpy, users = self._inventory.by_name.get(error.name), self._users(frames)
        user = next((each for each in users if each is not numpy), None) or self._inventory.by_name.get(self._torch)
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
        step = f"{Pip(self._inventory).install('numpy<2')}, or upgrade {user.name if user else 'that module'}"
        return [replace(fault, severity="error", observation=observation, next_step=step)]
