"""Device kernels. The compiler's start-up code pairs each one's stub on the host with its name on the device."""

import re

from ixprobe.formats.extensions.c_library import does_nothing
from ixprobe.formats.machine import values
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.values import Word

REGISTERS = re.compile(r"__(cuda|hip)RegisterFunction")
_OTHER_REGISTRARS = re.compile(r"__(cuda|hip)(Register(FatBinary|Var|ManagedVar)\w*|InitModule)")
_STUB, _NAME, _NAME_AGAIN, _THREAD_LIMIT = 1, 2, 3, 4


class Kernels:
    def __init__(self, image: Image) -> None:
        self._image = image
        self.names: dict[int, str] = {}  # by the address of the stub
        self.unread = 0
        is_imported = any(map(REGISTERS.fullmatch, image.imports.values()))
        # nvcc links the runtime in by default, and then its functions have no names.
        self._has_own_runtime = not is_imported and bool(image.sections_named(".nvFatBinSegment"))

    def model_named(self, name: str) -> Model | None:
        if REGISTERS.fullmatch(name):
            return self._register
        if _OTHER_REGISTRARS.fullmatch(name):
            return does_nothing
        return None

    def model_of(self, call: Call) -> Model | None:
        arguments = call.arguments
        if not self._has_own_runtime or arguments[_NAME] != arguments[_NAME_AGAIN]:
            return None
        has_no_limit = values.low(arguments[_THREAD_LIMIT], 4) == values.mask(4)
        if has_no_limit and arguments[_STUB] in self._image.functions and call.text(_NAME):
            return self._register
        return None

    def _register(self, call: Call) -> Word:
        stub, name = call.arguments[_STUB], call.text(_NAME)
        if not isinstance(stub, int) or not name:
            self.unread += 1
            return None
        # For HIP, clang passes a variable that points to the stub.
        held = call.memory.load(stub)
        if not self._image.is_code(stub) and isinstance(held, int):
            stub = held
        self.names[stub] = name
        return None
