"""Let vllm choose its platform. It swallows the errors of its probes, and logs them only for debugging."""

import importlib
import importlib.util
import logging
from typing import Any

from . import NoDeviceError, NotTried, Passed


class _Notes(logging.Handler):
    """The messages in which vllm says why a platform is not available."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: Any = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if "Exception" in message or "because" in message:
            self.messages.append(message)


def _why_none_is_available(platforms: Any) -> str:
    """Run vllm's probes again, and return what they log."""
    notes = _Notes()
    logger = logging.getLogger("vllm.platforms")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(notes)
    if hasattr(platforms, "resolve_current_platform_cls_qualname"):
        platforms.resolve_current_platform_cls_qualname()
    return "; ".join(notes.messages[:2])


def run(expects_a_device: bool) -> Passed:
    platforms = importlib.util.find_spec("vllm.platforms") and importlib.import_module("vllm.platforms")
    chosen = getattr(platforms, "current_platform", None)
    if chosen is None:
        raise NotTried("this vllm has no current_platform")
    name = type(chosen).__name__
    if name != "UnspecifiedPlatform":
        return Passed(name)
    if not expects_a_device:
        raise NotTried("there is no device")
    raise NoDeviceError(f"vllm finds no platform for the device. {_why_none_is_available(platforms)}".strip())
