"""Read one library's machine code, and build its rows for the report. This runs in a worker process."""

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
class LibraryRows:
    """A library's summary, and its rows for the table of offers."""

    library: CompiledLibrary
    offers: list[Offer]

    @staticmethod
    def restored(data: Any) -> "LibraryRows":
        """Rebuild an instance from its JSON form in the cache."""
        return LibraryRows(CompiledLibrary(**data["library"]), list(map(Offer._make, data["offers"])))


def _format_addresses(addresses: Iterable[int]) -> str:
    """Return addresses as a table cell: sorted, in hexadecimal, separated by spaces."""
    return " ".join(f"{address:x}" for address in sorted(addresses))


def _is_informative(mangled: str) -> bool:
    """Tell whether a symbol says something about what the code does, unlike the runtime's plumbing."""
    return not families.is_plumbing_import(mangled=mangled, name=demangle(mangled))


class _RowBuilder:
    """A builder of one library's rows. It keeps only the functions that may lead to a kernel or an import."""

    def __init__(self, path: str, contents: "Contents") -> None:
        self._path = path
        self._contents = contents
        self._image = contents.code.image
        self._references = contents.code.references
        self.kernel_names = sorted(set(contents.kernels.values()))
        self._imports = {
            address: name
            for address, name in self._image.imports.items()
            if _is_informative(name) or families.finds_functions_by_name(name)
        }
        callables: list[Overload | Registration] = []
        for member in contents.members:
            callables += member.overloads
        callables += contents.ops
        self._entries: set[int] = set()  # the addresses where calls from Python or torch start
        for callable_ in callables:
            self._entries.update(callable_.entries)
        bound = {callable_.function for callable_ in callables if callable_.function}
        # The imports and kernels, and every function from which one of them can be reached.
        self._reaching = closure([*self._imports, *contents.kernels], self._references.users)
        # Nearly every function makes a virtual call. So a call through a pointer is marked only in a bound function
        # that reaches nothing else, since its kernel may be behind that pointer.
        reaching_nothing = filter(self._image.is_code, bound - self._reaching)
        self._through_pointers = set(filter(contents.code.blocks.calls_through_a_pointer, reaching_nothing))
        self._kept = self._reaching | self._through_pointers

    def _symbol_of(self, function: int | None) -> str:
        """Return a function's mangled name, or an empty string if it has no informative one."""
        mangled = self._image.names.get(function or 0, "")
        if mangled and _is_informative(mangled):
            return mangled
        return ""

    def _symbol_behind_wrappers(self, name: str, entries: Iterable[int]) -> str:
        """Return the mangled name of the function behind an op, or an empty string if it is not clear.

        torch's templates hide that function in wrappers. It is their only callee whose name contains the op's name.
        """
        called: set[int] = set()
        for entry in entries:
            called.update(self._references.used_by(entry))
        symbols = set(filter(None, map(self._symbol_of, called)))
        named_like_op = [symbol for symbol in symbols if name.rpartition("::")[2] in split(demangle(symbol)).name]
        if len(named_like_op) == 1:
            return named_like_op[0]
        return ""

    def offers(self) -> Iterator[Offer]:
        """Yield a row for each Python member, or for each of its overloads, and for each op registration."""
        for member in self._contents.members:
            row = Offer(
                self._path, member.name, "", member.kind, signature="", symbol="", entries="", doubt=member.doubt
            )
            if not member.overloads:
                yield row
            for position, overload in enumerate(member.overloads):
                yield row._replace(
                    position=f"{position:03}",
                    signature=overload.signature,
                    symbol=self._symbol_of(overload.function),
                    entries=_format_addresses(self._kept.intersection(overload.entries)),
                )
        for op in self._contents.ops:
            yield Offer(
                library=self._path,
                name=op.name,
                position=op.overload,
                kind="implementation" if op.schema is None else "op",
                signature=op.schema or "",
                symbol=self._symbol_of(op.function) or self._symbol_behind_wrappers(op.name, op.entries),
                entries=_format_addresses(self._kept.intersection(op.entries)),
                doubt="",
            )

    def _callees(self, function: int) -> set[int]:
        """Return the kept functions that a function refers to."""
        if function in self._contents.kernels:  # a stub only launches its kernel
            return set()
        return self._references.used_by(function) & self._kept

    def calls(self, imported: Collection[str]) -> Iterator[CallNode]:
        """Yield the call graph from the library's entry points to its kernels and imports.

        The entry points are its Python functions, its ops, and the exports whose names are in `imported`.
        """
        kernel_lines = {name: line for line, name in enumerate(self.kernel_names)}
        exports = [(name, address) for name, address in self._image.exported_functions.items() if name in imported]
        exports = [(name, address) for name, address in exports if address in self._kept]
        for name, address in exports:
            yield CallNode(_format_addresses([address]), "export", name, "")
        starts = (self._entries & self._kept).union(address for _, address in exports)
        for address in closure(starts, self._callees):
            node = CallNode(
                _format_addresses([address]), kind="", name="", targets=_format_addresses(self._callees(address))
            )
            if address in self._contents.kernels:
                node = node._replace(kind="kernel", name=str(kernel_lines[self._contents.kernels[address]]))
            elif address in self._imports:
                node = node._replace(kind="import", name=self._imports[address])
            elif address in self._through_pointers:
                node = node._replace(kind="pointer")
            yield node


def read_library(
    context: StackContext, library: Library, *, imported: Collection[str], with_reach: bool
) -> LibraryRows:
    """Read a library, write its tables of calls and kernels, and return its summary and offers.

    `imported` holds the symbols that the scanned libraries import. Calls and kernels are read only `with_reach`.
    """
    from ixprobe.formats.extensions import reader

    with context.open(library.path) as file:
        contents = reader.read(file, with_kernels=with_reach)
        rows = _RowBuilder(library.path, contents)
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
    return LibraryRows(compiled, offers)
