"""Name the functions, classes, ops and kernels that run, without calling any of the program's code."""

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
IMPORT_OPCODES = (opcode.opmap["IMPORT_NAME"], opcode.opmap["IMPORT_FROM"])


class Stack:
    """The packages whose functions are recorded."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self._names = {name for name in packages if not name.endswith("*")}
        self._prefixes = tuple(name[:-1] for name in packages if name.endswith("*"))

    def has(self, module: object) -> bool:
        """Tell whether a dotted name lies in one of the packages. Anything but a string does not."""
        if not isinstance(module, str):
            return False
        top = module.partition(".")[0].lower()
        return top in self._names or top.startswith(self._prefixes)


def of_function(frame: FrameType) -> str | None:
    """Return the dotted name of a frame's function; None for generated code, lambdas, and module or class bodies.

    Python 3.10 has no qualified names in code, so there it returns `module:line:name`, which ixprobe resolves later.
    """
    code = frame.f_code
    is_generated = code.co_filename.startswith("<") or code.co_name.startswith(("<", "torch_dynamo_resume"))
    if is_generated or not code.co_flags & _IS_FUNCTION:
        return None
    if sys.version_info < (3, 11):
        return f"{frame.f_globals['__name__']}:{code.co_firstlineno}:{code.co_name}"
    return f"{frame.f_globals['__name__']}.{code.co_qualname.replace('.<locals>', '')}"


def of_class(kind: type) -> str:
    """Return a class's dotted name."""
    return f"{kind.__module__}.{kind.__qualname__.replace('.<locals>', '')}"


def receiver(frame: FrameType) -> Any:
    """Return the first argument of a frame's function, which is `self` in a method."""
    return variables.read(frame, frame.f_code.co_varnames[0])


def unbound(target: Any) -> Any:
    """Return the function behind a bound method, or else the target itself."""
    return target.__func__ if type(target).__name__ in _BOUND_TYPES else target


def is_routine(target: Any) -> bool:
    """Tell whether a target is a function or a plain class, whose `__name__` can be read without side effects."""
    return type(target).__name__ in ("function", "method_descriptor", "type", *_COMPILED_TYPES)


def of_compiled(target: Any, stack: Stack) -> str | None:
    """Return the dotted name of a compiled function of the stack, or None for any other target."""
    if type(target).__name__ not in _COMPILED_TYPES:
        return None
    module = getattr(target, "__module__", None)
    return f"{module}.{target.__name__}" if stack.has(module) else None


def of_op(op: Any) -> str:
    """Return a torch op's name as `namespace::name`, without its overload."""
    attributes = vars(op)
    return str(attributes.get("_qualified_op_name") or attributes["_name"]).partition(".")[0]


def is_defined_by_compiled_code(op: str) -> bool:
    """Tell whether an op was registered from C++, CUDA or HIP, by the source files that torch's dispatcher lists."""
    dump = getattr(sys.modules["torch._C"], "_dispatch_dump", None)
    if not dump:
        return False
    files = [part.partition(":")[0] for part in dump(op).split("registered at ")[1:]]
    return any(file.endswith(_COMPILED_SOURCES) for file in files)


def of_triton(kernel: Any) -> str:
    """Return the dotted name of a Triton kernel's Python function."""
    return f"{kernel.fn.__module__}.{kernel.fn.__name__}"


def being_imported(code: CodeType, offset: int) -> str | None:
    """Return the name that the instruction at this offset imports, or None if it is no import."""
    instructions = code.co_code
    if instructions[offset] not in IMPORT_OPCODES:
        return None
    # An instruction is two bytes: opcode and argument. An EXTENDED_ARG before it holds the argument's high byte.
    index = instructions[offset + 1]
    if offset and instructions[offset - 2] == opcode.EXTENDED_ARG:
        index += instructions[offset - 1] << 8
    return code.co_names[index]


def module_that_raised(error: BaseException, importer: FrameType) -> str | None:
    """Return the outermost module that an error came out of on its way to a frame, as from `import_module`."""
    entry = error.__traceback__
    while entry and entry.tb_frame is not importer:
        entry = entry.tb_next
    while entry:
        if entry.tb_frame is not importer and entry.tb_frame.f_code.co_name == "<module>":
            return str(entry.tb_frame.f_globals.get("__name__"))
        entry = entry.tb_next
    return None
