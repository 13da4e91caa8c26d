"""Read a library's Python names, torch ops and kernels from its machine code. This is the package's entry point."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, Literal

from ixprobe.formats.extensions.python_objects import Overload, PythonObject
from ixprobe.formats.extensions.start_up import StartUp
from ixprobe.formats.extensions.torch_ops import Registration
from ixprobe.formats.machine.image import Image
from ixprobe.support.text import count

_INIT_PREFIX = "PyInit_"
# The binding generators that are not modelled, by a string that each leaves in every module.
_OTHER_BINDERS = {b"cython_runtime": "Cython", b"nanobind.nb_func": "nanobind", b"pyo3_runtime": "PyO3"}
_MAX_NESTING = 8


@dataclass(frozen=True)
class Member:
    """A name that an extension module defines, or the module itself."""

    name: str  # the dotted path, starting with the name that follows `PyInit_`
    kind: Literal["module", "class", "function", "attribute"]
    overloads: list[Overload] = field(default_factory=list)
    doubt: str = ""  # why a module or class may have names that are not listed


@dataclass(frozen=True)
class Contents:
    """Everything that one library registers."""

    members: list[Member]
    ops: list[Registration]
    op_namespaces: set[str]
    unread_ops: list[str | None]  # the namespace of each definition that was not understood, where that is known
    kernels: dict[int, str]  # the mangled name of each kernel, by the address of its host stub
    unread_kernels: int
    code: StartUp  # the finished emulation, with the image and its call graph


def _doubt_text(sites: int) -> str:
    if not sites:
        return ""
    return f"{count(sites, 'place')} where it may add names could not be understood"


def _descendants(
    name: str, python_object: PythonObject, ancestors: tuple[PythonObject, ...] = ()
) -> Iterator[tuple[str, PythonObject]]:
    """Yield an object and all its nested members, each with its dotted name."""
    yield name, python_object
    if python_object.kind in ("module", "class") and python_object not in ancestors and len(ancestors) < _MAX_NESTING:
        for member_name, member in python_object.members.items():
            if member_name.isidentifier():
                yield from _descendants(f"{name}.{member_name}", member, (*ancestors, python_object))


def _member(name: str, python_object: PythonObject, missed: int) -> Member:
    """Describe an object as a Member. `missed` counts the registration sites that the walk did not reach."""
    if python_object.kind == "function":
        return Member(name, "function", python_object.overloads)
    if python_object.kind == "module":
        doubts = missed + python_object.doubts + int(python_object.has_escaped)
        return Member(name, "module", doubt=_doubt_text(doubts))
    if python_object.kind == "class" and python_object.inherits:
        return Member(name, "class", doubt="it may inherit names")
    if python_object.kind == "class":
        return Member(name, "class", doubt=_doubt_text(missed + python_object.doubts))
    return Member(name, "attribute")


def _other_binder(image: Image) -> str | None:
    """Return the name of the unsupported binding generator that built a library, if one did."""
    for mark, name in _OTHER_BINDERS.items():
        if any(image.strings_containing(mark)):
            return name
    return None


def _members(code: StartUp) -> Iterator[Member]:
    """Emulate the import of each module in a library, and yield the modules with their members."""
    exported = code.image.exported_functions
    init_symbols = [symbol for symbol in sorted(exported) if symbol.startswith(_INIT_PREFIX)]
    inits = {symbol.removeprefix(_INIT_PREFIX): exported[symbol] for symbol in init_symbols}
    if not inits:
        return
    binder = _other_binder(code.image)
    if binder:
        for name in inits:
            yield Member(name, "module", doubt=f"it is made with {binder}, which is not read")
        return
    objects: dict[str, PythonObject] = {}
    for name, init in inits.items():
        module = code.import_module(init)
        if module:
            objects |= _descendants(name, module)
        else:
            yield Member(name, "module", doubt="its init function could not be followed to a module")
    if not objects:
        return
    entries: list[int] = []
    for python_object in objects.values():
        for overload in python_object.overloads:
            entries += overload.entries
    missed = code.missed_module_sites(entries)
    for name, python_object in objects.items():
        yield _member(name, python_object, missed)


def read(file: BinaryIO, *, with_kernels: bool = True) -> Contents:
    """Return what a library registers when it is loaded and imported. Raise BadElf if its code cannot be located."""
    code = StartUp(Image(file))
    code.load(with_kernels=with_kernels)
    members = list(_members(code))
    return Contents(
        members=members,
        ops=code.ops.registrations,
        op_namespaces=code.ops.namespaces,
        unread_ops=code.ops.unread + [None] * code.missed_op_sites(),
        kernels=code.kernels.names,
        unread_kernels=code.missed_kernel_sites(),
        code=code,
    )
