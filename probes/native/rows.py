"""One library's rows in the report. This runs in a worker process."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ixprobe.formats.cxx.names import demangle, split
from ixprobe.formats.records import Kernel
from ixprobe.profiles import families
from ixprobe.report.model import CompiledLibrary, Library
from ixprobe.report.tables import CallNode, Offer
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.graphs import closure

if TYPE_CHECKING:
    from ixprobe.formats.extensions.python_objects import Overload
    from ixprobe.formats.extensions.reader import Contents
    from ixprobe.formats.extensions.torch_ops import Registration


@dataclass(frozen=True)
class Read:
    library: CompiledLibrary
    offers: list[Offer]

    @staticmethod
    def restored(data: Any) -> "Read":
        return Read(CompiledLibrary(**data["library"]), list(map(Offer._make, data["offers"])))


def _nodes(addresses: Iterable[int]) -> str:
    return " ".join(f"{address:x}" for address in sorted(addresses))


def _tells_something(mangled: str) -> bool:
    return not families.is_plumbing_import(mangled=mangled, name=demangle(mangled))


class _Rows:
    def __init__(self, path: str, contents: "Contents") -> None:
        self._path, self._contents = path, contents
        self._image, self._references = contents.code.image, contents.code.references
        self.kernel_names = sorted(set(contents.kernels.values()))
        self._imports = {
            address: name
            for address, name in self._image.imports.items()
            if _tells_something(name) or families.finds_functions_by_name(name)
        }
        callables: list[Overload | Registration] = [each for member in contents.members for each in member.overloads]
        callables += contents.ops
        self._entries = {entry for each in callables for entry in each.entries}
        bound = {each.function for each in callables if each.function}
        self._leading = closure([*self._imports, *contents.kernels], self._references.users)
        # Nearly every function makes a virtual call, so only those are marked whose kernel could be behind one.
        idle = filter(self._image.is_code, bound - self._leading)
        self._through_pointers = set(filter(contents.code.blocks.calls_through_a_pointer, idle))
        self._kept = self._leading | self._through_pointers

    def _own_name(self, function: int | None) -> str:
        mangled = self._image.names.get(function or 0, "")
        if mangled and _tells_something(mangled):
            return mangled
        return ""

    def _called_by_wrappers(self, name: str, entries: Iterable[int]) -> str:
        """torch's templates hide an op's function in wrappers. It is the one they call that is named like the op."""
        called = {callee for entry in entries for callee in self._references.used_by(entry)}
        symbols = set(filter(None, map(self._own_name, called)))
        alike = [symbol for symbol in symbols if name.rpartition("::")[2] in split(demangle(symbol)).name]
        if len(alike) == 1:
            return alike[0]
        return ""

    def offers(self) -> Iterator[Offer]:
        for member in self._contents.members:
            row = Offer(
                self._path, member.name, "", member.kind, signature="", symbol="", entries="", doubt=member.doubt
            )
            if not member.overloads:
                yield row
            for place, overload in enumerate(member.overloads):
                yield row._replace(
                    position=f"{place:03}",
                    signature=overload.signature,
                    symbol=self._own_name(overload.function),
                    entries=_nodes(self._kept.intersection(overload.entries)),
                )
        for op in self._contents.ops:
            yield Offer(
                library=self._path,
                name=op.name,
                position=op.overload,
                kind="implementation" if op.schema is None else "op",
                signature=op.schema or "",
                symbol=self._own_name(op.function) or self._called_by_wrappers(op.name, op.entries),
                entries=_nodes(self._kept.intersection(op.entries)),
                doubt="",
            )

    def _targets(self, function: int) -> set[int]:
        if function in self._contents.kernels:  # a stub only launches its kernel
            return set()
        return self._references.used_by(function) & self._kept

    def calls(self, imported: Collection[str]) -> Iterator[CallNode]:
        """The ways from what others can call to a kernel or another library."""
        kernel_lines = {name: line for line, name in enumerate(self.kernel_names)}
        exports = [(name, address) for name, address in self._image.exported_functions.items() if name in imported]
        exports = [(name, address) for name, address in exports if address in self._kept]
        for name, address in exports:
            yield CallNode(_nodes([address]), "export", name, "")
        starts = (self._entries & self._kept).union(address for _, address in exports)
        for address in closure(starts, self._targets):
            node = CallNode(_nodes([address]), kind="", name="", targets=_nodes(self._targets(address)))
            if address in self._contents.kernels:
                node = node._replace(kind="kernel", name=str(kernel_lines[self._contents.kernels[address]]))
            elif address in self._imports:
                node = node._replace(kind="import", name=self._imports[address])
            elif address in self._through_pointers:
                node = node._replace(kind="pointer")
            yield node


def read_library(context: StackContext, library: Library, *, imported: Collection[str], with_reach: bool) -> Read:
    from ixprobe.formats.extensions import reader

    with context.open(library.path) as file:
        contents = reader.read(file, with_kernels=with_reach)
        rows = _Rows(library.path, contents)
        offers = list(rows.offers())
        calls = list(rows.calls(imported)) if with_reach else []
    stem = "native/" + library.table.removeprefix("elf/").removesuffix(".tsv")
    calls_table = kernels_table = None
    if calls:
        calls_table = f"{stem}.calls.tsv"
        context.write_table(calls_table, calls)
    if rows.kernel_names:
        kernels_table = f"{stem}.kernels.tsv"
        context.write_table(kernels_table, (Kernel(name, "", demangle(name)) for name in rows.kernel_names))
    compiled = CompiledLibrary(
        path=library.path,
        calls=calls_table,
        kernels=kernels_table,
        functions=sum(member.kind == "function" for member in contents.members),
        ops=len({(op.name, op.overload) for op in contents.ops if op.schema is not None}),
        op_namespaces=sorted(contents.op_namespaces),
        unread_ops=contents.unread_ops,
        unread_kernels=contents.unread_kernels,
    )
    return Read(compiled, offers)
