"""The tables that hold most of a report: their names and row types, and how they are encoded and searched.

A table is sorted, tab-separated text with one row a line. docs/report-format.md lists them.
"""

import itertools
import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ixprobe.support.secrets import redact
from ixprobe.support.text import printable

PACKED = ".gz"  # the suffix of a table that is stored compressed
BRIEF_TABLE = "brief/parts.tsv"
LAYERS_TABLE = "image/layers.tsv"
FILES_TABLE = "elf/files.tsv"
NEIGHBOURS_TABLE = "python/neighbours.outside.tsv"
OFFERS_TABLE = "native/offers.tsv"
OPS_TABLE = "ops/ops.tsv"
# The value of ModuleRow.was_imported for a module whose names come from a pasted dir().
LISTED = "listed"
_PACKED_FROM_BYTES = 512 * 1024
_ROWS_AT_ONCE = 1000
_PRINTABLE = bytes(range(0x20, 0x7F))


class PythonName(NamedTuple):
    """A row of a package's API table: one module, or one name in a module or class."""

    name: str
    kind: str  # module, class, function, attribute, import, native
    signature: str  # a function's overloads, a class's bases, or the name that an import or alias stands for
    file: str  # stored empty if it is the file of the name's module
    line: str


class ModuleRow(NamedTuple):
    """A row of a package's module table.

    `bases`, `patches`, `assigned` and `registers` are the module's Survey as space-separated words. They let a reader
    find the relevant modules without parsing all.
    """

    module: str
    file: str
    why_open: str = ""  # the reason why it may have names that were not read
    was_imported: str = ""  # "imported", LISTED or empty
    bases: str = ""
    patches: str = ""
    assigned: str = ""
    registers: str = ""
    ops: str = ""  # a Registered, as JSON: the torch ops that it registers
    source: str = ""  # redacted, compressed with zlib, in base 64


class Neighbour(NamedTuple):
    """A name that the stack imports from a package that is not read whole."""

    name: str
    kind: str  # absent, absent module, function
    signature: str
    file: str  # the file that was read to look it up


class Op(NamedTuple):
    """A row of OPS_TABLE: one overload of a torch op."""

    name: str  # namespace::name, or only the name if the namespace is unknown
    overload: str
    schema: str  # from the opening parenthesis; may be cut short when read from a binary
    evidence: str  # live, binary, python
    library: str = ""
    function: str = ""  # the Python function that implements it
    dispatch_keys: str = ""
    provider: str = ""  # the source file that registered it, as torch reports it


class Offer(NamedTuple):
    """A row of OFFERS_TABLE: a name or op that a library's machine code registers. Each overload has a row."""

    library: str
    name: str  # dotted, starting with the module name in PyInit_<name>; for an op, namespace::name
    position: str  # its index among the overloads; for an op, the overload's name
    kind: str  # module, class, function, attribute, op, implementation
    signature: str
    symbol: str  # the mangled name of the function behind it, if it has one
    entries: str  # the nodes of the call table at which a call of it starts
    doubt: str  # the reason why a module or class may have more names


class CallNode(NamedTuple):
    """A row of a library's call table: one function in its call graph."""

    node: str  # an address, in hexadecimal
    kind: str  # empty, export, import, kernel, or pointer for a function that makes an indirect call
    name: str  # mangled; for a kernel, its line in the table of kernels, from 0
    targets: str  # the nodes that it calls or refers to


class FileEntry(NamedTuple):
    """A row of FILES_TABLE: a path that the scan saw. With these, a reader can tell absent from unscanned."""

    path: str
    kind: str  # file, folder, link; walked for a whole tree that was scanned; listed for one folder that was
    target: str  # a link's target


class LayerOf(NamedTuple):
    """A row of LAYERS_TABLE: the image layer of a path, and of all under it that has no row of its own."""

    path: str
    layer: str


class Part(NamedTuple):
    """A row of BRIEF_TABLE: a package, or a folder's libraries, as `fleet` compares them."""

    kind: str  # package, libraries, or folder where the libraries are too many to name
    name: str
    value: str  # a version; or each library's name and checksum, separated by slashes; or one digest of those
    belongs_to: str = ""  # the fact whose change explains a change of this one


def file_of_its_module(name: str, files: Mapping[str, str]) -> str:
    """Return the file of the innermost module that contains a dotted name. `files` is keyed by module name."""
    while name:
        name = name.rpartition(".")[0]
        if name in files:
            return files[name]
    return ""


def api_table(package: str) -> str:
    """Return the name of a package's table of PythonName rows."""
    return f"python/{package}.tsv"


def module_table(package: str) -> str:
    """Return the name of a package's table of ModuleRow rows."""
    return f"python/{package}.modules.tsv"


def seen_table(package: str) -> str:
    """Return the name of a package's table of SeenRow rows."""
    return f"python/{package}.seen.tsv"


def _escaped_line(row: Sequence[str]) -> bytes:
    return ("\t".join(map(printable, row)) + "\n").encode()


def _needs_no_escaping(text: str, cell_count: int) -> bool:
    """Tell whether joined rows are printable ASCII, apart from the one tab or newline that follows each cell."""
    return text.isascii() and len(text.encode().translate(None, _PRINTABLE)) == cell_count


def encode(rows: Iterable[Sequence[str]]) -> list[bytes]:
    """Encode rows as a sorted table without secrets or control characters, and return it in chunks."""
    lines: list[bytes] = []
    pending = iter(rows)
    # Checking a whole batch at once is far faster than escaping each cell.
    while batch := list(itertools.islice(pending, _ROWS_AT_ONCE)):
        text = redact("\n".join(map("\t".join, batch)) + "\n")
        if _needs_no_escaping(text, cell_count=sum(map(len, batch))):
            lines += text.encode().splitlines(keepends=True)
        else:
            lines += map(_escaped_line, batch)
    lines.sort()
    return [b"".join(lines[start : start + _ROWS_AT_ONCE]) for start in range(0, len(lines), _ROWS_AT_ONCE)]


def is_stored_packed(name: str, size: int) -> bool:
    """Tell whether a table is stored compressed. That holds for the large ones that nobody would grep."""
    return size >= _PACKED_FROM_BYTES and (name.startswith("native/") or name.endswith(".modules.tsv"))


def lines_starting(table: bytes | mmap.mmap, prefix: bytes) -> Iterator[bytes]:
    """Yield the lines that start with a prefix. Tables are sorted, so this is a binary search."""
    low, high = 0, len(table)
    while low < high:
        start = table.rfind(b"\n", 0, (low + high) // 2) + 1
        if table[start : start + len(prefix)] < prefix:
            newline = table.find(b"\n", start)
            low = len(table) if newline < 0 else newline + 1
        else:
            high = start
    while table[low : low + len(prefix)] == prefix and (end := table.find(b"\n", low)) >= 0:
        yield table[low:end]
        low = end + 1


def lines_with(table: bytes, haystack: bytes, needle: bytes) -> Iterator[bytes]:
    """Yield the lines of `table` at which `haystack` contains `needle`. `haystack` is the table or its lower case."""
    position = haystack.find(needle)
    while 0 <= position < len(table):
        start = table.rfind(b"\n", 0, position) + 1
        end = table.find(b"\n", position)
        if end < 0:  # the last line may have no newline
            end = len(table)
        yield table[start:end]
        position = haystack.find(needle, end + 1)
