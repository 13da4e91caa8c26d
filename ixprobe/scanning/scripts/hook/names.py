"""The names of what runs, found without calling any of the program's code."""

from __future__ import annotations

import opcode
import sys

from . import variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_IS_FUNCTION = 0x1  # CO_OPTIMIZED, which the body of a module or class lacks
_COMPILED_TYPES = ("builtin_function_or_method", "cython_function_or_method", "nb_func", "nb_method")
_BOUND_TYPES = ("method", "instancemethod")
_COMPILED_SOURCES = (".cpp", ".cc", ".cu", ".cxx", ".h", ".hip")
IMPORTING = (opcode.opmap["IMPORT_NAME"], opcode.opmap["IMPORT_FROM"])


class Stack:
    """The packages whose functions are recorded."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self._names = {name for name in packages if not name.endswith("*")}
        self._starts = tuple(name[:-1] for name in packages if name.endswith("*"))

    def has(self, module: object) -> bool:
        if not isinstance(module, str):
            return False
        top = module.partition(".")[0].lower()
        return top in self._names or top.startswith(self._starts)


def of_function(frame: FrameType) -> str | None:
    """None for code without a name of its own. Python 3.10 has no qualified name, so the line stands for it."""
    code = frame.f_code
    is_generated = code.co_filename.startswith("<") or code.co_name.startswith(("<", "torch_dynamo_resume"))
    if is_generated or not code.co_flags & _IS_FUNCTION:
        return None
    if sys.version_info < (3, 11):
        return f"{frame.f_globals['__name__']}:{code.co_firstlineno}:{code.co_name}"
    return f"{frame.f_globals['__name__']}.{code.co_qualname.replace('.<locals>', '')}"


def of_class(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__.replace('.<locals>', '')}"


def receiver(frame: FrameType) -> Any:
    return variables.read(frame, frame.f_code.co_varnames[0])


def unbound(target: Any) -> Any:
    return target.__func__ if type(target).__name__ in _BOUND_TYPES else target


def is_routine(target: Any) -> bool:
    """Then it has a name that can be read without side effects."""
    return type(target).__name__ in ("function", "method_descriptor", "type", *_COMPILED_TYPES)


def of_compiled(target: Any, stack: Stack) -> str | None:
    """For a function of one of the stack's compiled modules."""
    if type(target).__name__ not in _COMPILED_TYPES:
        return None
    module = getattr(target, "__module__", None)
    return f"{module}.{target.__name__}" if stack.has(module) else None


def of_op(op: Any) -> str:
    """Without its overload."""
    attributes = vars(op)
    return str(attributes.get("_qualified_op_name") or attributes["_name"]).partition(".")[0]


def is_defined_by_compiled_code(op: str) -> bool:
    """torch tells the source file of each registration."""
    dump = getattr(sys.modules["torch._C"], "_dispatch_dump", None)
    places = [part.partition(":")[0] for part in dump(op).split("registered at ")[1:]] if dump else []
    return any(place.endswith(_COMPILED_SOURCES) for place in places)


def of_triton(kernel: Any) -> str:
    return f"{kernel.fn.__module__}.{kernel.fn.__name__}"


def being_imported(code: CodeType, offset: int) -> str | None:
    """Return the name that the instruction at this offset imports, or None if it is no import."""
    instructions = code.co_code
    if instructions[offset] not in IMPORTING:
        return None
    index = instructions[offset + 1]
    if offset and instructions[offset - 2] == opcode.EXTENDED_ARG:
        index += instructions[offset - 1] << 8
    return code.co_names[index]
