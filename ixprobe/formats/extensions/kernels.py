"""Collect the CUDA and HIP kernels that a library registers.

The compiler's start-up code calls __cudaRegisterFunction or __hipRegisterFunction once for each kernel, to pair its
stub on the host with its name on the device.
"""

import re

from ixprobe.formats.extensions.c_library import does_nothing
from ixprobe.formats.machine import values
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.values import Word

REGISTERS = re.compile(r"__(cuda|hip)RegisterFunction")
_OTHER_REGISTRARS = re.compile(r"__(cuda|hip)(Register(FatBinary|Var|ManagedVar)\w*|InitModule)")
# The positions of __cudaRegisterFunction's arguments.
_STUB, _NAME, _NAME_AGAIN, _THREAD_LIMIT = 1, 2, 3, 4


class Kernels:
    """The kernel registrations seen during a walk, and the models that record them."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self.names: dict[int, str] = {}  # by the address of the stub
        self.unread = 0  # the registrations whose stub or name was unknown
        is_imported = any(map(REGISTERS.fullmatch, image.imports.values()))
        # nvcc links the runtime statically by default, and then its functions have no names.
        self._has_static_runtime = not is_imported and bool(image.sections_named(".nvFatBinSegment"))

    def model_named(self, name: str) -> Model | None:
        """Return the model of the CUDA or HIP runtime function with this name, if there is one."""
        if REGISTERS.fullmatch(name):
            return self._register
        if _OTHER_REGISTRARS.fullmatch(name):
            return does_nothing
        return None

    def model_of(self, call: Call) -> Model | None:
        """Recognise a call of a statically linked __cudaRegisterFunction by its arguments, and return its model."""
        arguments = call.arguments
        if not self._has_static_runtime or arguments[_NAME] != arguments[_NAME_AGAIN]:
            return None
        has_no_limit = values.low(arguments[_THREAD_LIMIT], 4) == values.mask(4)  # nvcc passes -1
        if has_no_limit and arguments[_STUB] in self._image.functions and call.text(_NAME):
            return self._register
        return None

    def _register(self, call: Call) -> Word:
        stub = call.arguments[_STUB]
        name = call.text(_NAME)
        if not isinstance(stub, int) or not name:
            self.unread += 1
            return None
        # For HIP, clang passes a variable that points to the stub.
        pointee = call.memory.load(stub)
        if not self._image.is_code(stub) and isinstance(pointee, int):
            stub = pointee
        self.names[stub] = name
        return None
