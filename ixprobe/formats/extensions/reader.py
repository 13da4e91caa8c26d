"""A file's functions, ops and kernels, and the calls between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, Literal

from ixprobe.formats.extensions.python_objects import Overload, PythonObject
from ixprobe.formats.extensions.start_up import StartUp
from ixprobe.formats.extensions.torch_ops import Registration
from ixprobe.formats.machine.image import Image
from ixprobe.support.text import count

_INIT = "PyInit_"
# Each of these leaves a constant of its own in every module.
_OTHER_BINDERS = {b"cython_runtime": "Cython", b"nanobind.nb_func": "nanobind", b"pyo3_runtime": "PyO3"}
_DEEPEST_NESTING = 8


@dataclass(frozen=True)
class Member:
    name: str  # dotted, from the name in the module's PyInit_ on
    kind: Literal["module", "class", "function", "attribute"]
    overloads: list[Overload] = field(default_factory=list)
    doubt: str = ""  # why a module or class may have names that are not listed


@dataclass(frozen=True)
class Contents:
    members: list[Member]
    ops: list[Registration]
    op_namespaces: set[str]
    unread_ops: list[str | None]  # the namespace of each definition that was not understood, where that is known
    kernels: dict[int, str]
    unread_kernels: int
    code: StartUp


def _not_understood(sites: int) -> str:
    if not sites:
        return ""
    return f"{count(sites, 'place')} where it may add names could not be understood"


def _descendants(
    name: str, thing: PythonObject, above: tuple[PythonObject, ...] = ()
) -> Iterator[tuple[str, PythonObject]]:
    yield name, thing
    if thing.kind in ("module", "class") and thing not in above and len(above) < _DEEPEST_NESTING:
        for inner, member in thing.members.items():
            if inner.isidentifier():
                yield from _descendants(f"{name}.{inner}", member, (*above, thing))


def _member(name: str, thing: PythonObject, missed: int) -> Member:
    if thing.kind == "function":
        return Member(name, "function", thing.overloads)
    if thing.kind == "module":
        return Member(name, "module", doubt=_not_understood(missed + thing.doubts + thing.was_stored_out_of_sight))
    if thing.kind == "class" and thing.inherits:
        return Member(name, "class", doubt="it may inherit names")
    if thing.kind == "class":
        return Member(name, "class", doubt=_not_understood(missed + thing.doubts))
    return Member(name, "attribute")


def _other_binder(image: Image) -> str | None:
    return next((name for mark, name in _OTHER_BINDERS.items() if any(image.texts_holding(mark))), None)


def _members(code: StartUp) -> Iterator[Member]:
    exported = code.image.exported_functions
    inits = {name.removeprefix(_INIT): exported[name] for name in sorted(exported) if name.startswith(_INIT)}
    binder = inits and _other_binder(code.image)
    if binder:
        yield from (Member(name, "module", doubt=f"it is made with {binder}, which is not read") for name in inits)
        return
    things: dict[str, PythonObject] = {}
    for name, init in inits.items():
        module = code.import_module(init)
        if module:
            things |= _descendants(name, module)
        else:
            yield Member(name, "module", doubt="its init function could not be followed to a module")
    if things:
        entries = [entry for thing in things.values() for overload in thing.overloads for entry in overload.entries]
        missed = code.missed_module_sites(entries)
        yield from (_member(name, thing, missed) for name, thing in things.items())


def read(file: BinaryIO, *, with_kernels: bool = True) -> Contents:
    """Raises BadElf where the code cannot be located."""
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
