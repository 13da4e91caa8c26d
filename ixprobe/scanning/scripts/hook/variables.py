"""Read one local variable of a running frame, and leave the frame as it is.

Before Python 3.13, `frame.f_locals` copies every variable into a dict that the frame keeps. That would hold tensors
which the program has deleted, and would change the dict that `locals()` gave the program. So there we read the
frame's own array of variables. Its layout is fixed within each of those releases, and is checked before it is used.
"""

from __future__ import annotations

import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_POINTER = ctypes.sizeof(ctypes.c_void_p)
# Python 3.11 and 3.12: `f_frame` in struct _frame, and `localsplus` in _PyInterpreterFrame (pycore_frame.h).
_INTERPRETER_FRAME = object.__basicsize__ + _POINTER
_VARIABLES_IN_INTERPRETER_FRAME = 8 * _POINTER + 8


def _pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _address_of_variables(frame: FrameType) -> int:
    """Return the address of a frame's array of local variables."""
    if sys.version_info < (3, 11):  # `f_localsplus` is the last field of the frame object
        return id(frame) + type(frame).__basicsize__ - _POINTER
    return _pointer_at(id(frame) + _INTERPRETER_FRAME) + _VARIABLES_IN_INTERPRETER_FRAME


def _slot_of(frame: FrameType, name: str) -> int:
    """Return the variable's index in the frame. Python 3.10 keeps cells after all other variables."""
    code = frame.f_code
    if sys.version_info < (3, 11) and name in code.co_cellvars:
        return code.co_nlocals + code.co_cellvars.index(name)
    return code.co_varnames.index(name)


def read(frame: FrameType, name: str) -> Any:
    """Return the value of a parameter in one of this thread's running frames, or None if it has none."""
    if name not in frame.f_code.co_varnames:
        return None
    if sys.version_info >= (3, 13):  # f_locals is a view from here on (PEP 667)
        return frame.f_locals.get(name)
    slot = _address_of_variables(frame) + _slot_of(frame, name) * _POINTER
    try:
        value: Any = ctypes.py_object.from_address(slot).value
        if name in frame.f_code.co_cellvars:
            return value.cell_contents
    except ValueError:  # the variable was deleted
        return None
    return value


def is_layout_known(marker: object = _POINTER) -> bool:
    """Check the layout on this very frame, by comparing addresses. A wrong guess follows no pointer to an object."""
    if sys.version_info >= (3, 13):
        return True
    return _pointer_at(_address_of_variables(sys._getframe())) == id(marker)
