"""The trials that do more than import. A framework's profile names each by its module.

Each module has a function `run(expects_a_device)`, which returns `Passed`, raises `NotTried`, or fails by raising
anything else. `expects_a_device` says that the host has a card for this stack, so that finding none is a failure.
"""

from typing import Any, NamedTuple


class Passed(NamedTuple):
    """The result of a trial that worked."""

    shown: Any = None  # what it showed, in a few words
    on_a_device: bool = False


class NotTried(Exception):
    """The trial does not apply here. That is neither a fault nor a gap."""


class WrongResultError(Exception):
    """A computation ran, and gave another result than it must."""


class NoDeviceError(Exception):
    """The host has a card, and the framework does not use it."""
