"""Models of the C and C++ runtime functions that allocate, copy and compare the strings of names."""

import re
from collections.abc import Callable

from ixprobe.formats.machine import values
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.processor import calculate
from ixprobe.formats.machine.values import ALL_BITS, Word

# These change nothing that a name depends on: releasing memory, destructors, allocators, exit handlers and locks.
_HARMLESS = re.compile(r"free|_Zd[la]Pv\w*|_ZNSaI\w+|_Z\w+D[012]Ev|__cxa_atexit|__cxa_guard_abort|pthread_mutex_\w+")


def _allocate(call: Call) -> Word:
    return call.memory.allocate(call.arguments[0])


def _allocate_zeroed(call: Call) -> Word:
    size = calculate("mul", call.arguments[0], call.arguments[1], 8)
    address = call.memory.allocate(size)
    call.memory.fill(address, 0, size)
    return address


def _copy(call: Call) -> Word:
    call.memory.copy(*call.arguments[:3])
    return call.arguments[0]


def _fill(call: Call) -> Word:
    target, byte, size = call.arguments[:3]
    call.memory.fill(target, values.join(values.split(byte)[:1] * 8), size)
    return target


def _length(call: Call) -> Word:
    text = call.memory.c_string(call.arguments[0])
    if text is None:
        return None
    return len(text)


def _duplicate(call: Call) -> Word:
    size = calculate("add", _length(call), 1, 8)
    address = call.memory.allocate(size)
    call.memory.copy(address, call.arguments[0], size)
    return address


def _comparison_model(read: Callable[[Call, Word], bytes | None]) -> Model:
    """Return a model of strcmp or memcmp, where `read` fetches the bytes of one operand."""

    def compare(call: Call) -> Word:
        left = read(call, call.arguments[0])
        right = read(call, call.arguments[1])
        if left is None or right is None:
            return None
        if left < right:
            return ALL_BITS  # -1
        return int(left > right)

    return compare


def _acquire_guard(call: Call) -> Word:
    """Model __cxa_guard_acquire: return 1 if a function's static variable still has to be initialised."""
    return int(call.memory.load(call.arguments[0], 1) != 1)


def _release_guard(call: Call) -> Word:
    """Model __cxa_guard_release: mark the static variable as initialised."""
    call.memory.store(call.arguments[0], 1, 1)
    return None


_MODELS: dict[str, Model] = {
    # The mangled names are operator new and operator new[].
    **dict.fromkeys(("malloc", "_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t"), _allocate),
    **dict.fromkeys(("memcpy", "memmove", "__memcpy_chk", "__memmove_chk"), _copy),
    **dict.fromkeys(("memset", "__memset_chk"), _fill),
    **dict.fromkeys(
        ("memcmp", "bcmp"), _comparison_model(lambda call, address: call.memory.known_bytes(address, call.arguments[2]))
    ),
    "strcmp": _comparison_model(lambda call, address: call.memory.c_string(address)),
    "calloc": _allocate_zeroed,
    "strlen": _length,
    "strdup": _duplicate,
    "__cxa_guard_acquire": _acquire_guard,
    "__cxa_guard_release": _release_guard,
}


def does_nothing(call: Call) -> Word:
    """Model a function that has no effect on names. Its result is unknown."""
    return None


def model_named(name: str, *, is_imported: bool) -> Model | None:
    """Return the model of the runtime function with this mangled name, if there is one."""
    if is_imported and _HARMLESS.fullmatch(name):
        return does_nothing
    return _MODELS.get(name)
