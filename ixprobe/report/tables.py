"""The bulk of a report: sorted, tab-separated text with one record a line."""

import itertools
import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ixprobe.support.secrets import redact
from ixprobe.support.text import printable

PACKED = ".gz"  # is added to the name of a table that is stored compressed
BRIEF_TABLE = "brief/parts.tsv"
LAYERS_TABLE = "image/layers.tsv"
FILES_TABLE = "elf/files.tsv"
NEIGHBOURS_TABLE = "python/neighbours.outside.tsv"
OFFERS_TABLE = "native/offers.tsv"
OPS_TABLE = "ops/ops.tsv"
# For `was_imported`: its names are those of a pasted dir().
LISTED = "listed"
_PACKED_FROM_BYTES = 512 * 1024
_ROWS_AT_ONCE = 1000
_PRINTABLE = bytes(range(0x20, 0x7F))


class PythonName(NamedTuple):
    name: str
    kind: str  # module, class, function, attribute, import, native
    signature: str  # overloads are joined by OVERLOAD_SEPARATOR; for an import, what it names
    file: str  # in the table, empty where it is that of its module
    line: str


class ModuleRow(NamedTuple):
    """The columns of words are its survey, by which a reader finds the modules that matter without parsing all."""

    module: str
    file: str
    why_open: str = ""
    was_imported: str = ""
    bases: str = ""
    patches: str = ""
    assigned: str = ""
    registers: str = ""
    ops: str = ""  # JSON: those that it registers, and the namespaces in which it computes their names
    source: str = ""  # redacted, compressed with zlib, in base 64


class Neighbour(NamedTuple):
    """A name that the stack imports from a package that is not read whole."""

    name: str
    kind: str  # absent, absent module, function
    signature: str
    file: str  # that was read for it


class Op(NamedTuple):
    name: str  # namespace::name; bare where the namespace is unknown
    overload: str
    schema: str  # from the opening parenthesis; may be cut short when read from a binary
    evidence: str  # live, binary, python
    library: str = ""
    function: str = ""  # the Python function that serves it
    dispatch_keys: str = ""
    provider: str = ""  # the source file that registered it, as torch tells


class Offer(NamedTuple):
    """What a library's machine code registers. A function has a row for each overload."""

    library: str
    name: str  # dotted, from the name in the PyInit_ on; for an op, namespace::name
    position: str  # among its overloads; for an op, the overload's name
    kind: str  # module, class, function, attribute, op, implementation
    signature: str
    symbol: str  # the mangled name of the function behind it, if it has one
    entries: str  # the nodes of the table of calls that a call starts in
    doubt: str  # why a module or class may have more names


class CallNode(NamedTuple):
    node: str  # an address, in hexadecimal
    kind: str  # empty, export, import, kernel, or pointer for a function that calls through one
    name: str  # mangled; for a kernel, its line in the table of kernels, from 0
    targets: str


class FileEntry(NamedTuple):
    path: str
    kind: str  # walked, listed, link, file, folder
    target: str


class LayerOf(NamedTuple):
    """It holds for all below the path that has no row of its own."""

    path: str
    layer: str


class Part(NamedTuple):
    """A package, or a folder's libraries, as `fleet` compares them."""

    kind: str  # package, libraries, or folder where the libraries are too many to name
    name: str
    value: str  # a version; each library's name and checksum, all parted by slashes; or one digest of those
    belongs_to: str = ""  # the fact whose change explains a change of this one


def file_of_its_module(name: str, files: Mapping[str, str]) -> str:
    """`files` are by module."""
    while name:
        name = name.rpartition(".")[0]
        if name in files:
            return files[name]
    return ""


def api_table(package: str) -> str:
    return f"python/{package}.tsv"


def module_table(package: str) -> str:
    return f"python/{package}.modules.tsv"


def seen_table(package: str) -> str:
    return f"python/{package}.seen.tsv"


def _line(row: Sequence[str]) -> bytes:
    return ("\t".join(map(printable, row)) + "\n").encode()


def encode(rows: Iterable[Sequence[str]]) -> list[bytes]:
    """The table, in pieces. Whether any cell needs escaping is asked once for many rows, which is far faster."""
    lines, pending = list[bytes](), iter(rows)
    while batch := list(itertools.islice(pending, _ROWS_AT_ONCE)):
        text = redact("\n".join(map("\t".join, batch)) + "\n")
        is_plain = text.isascii() and len(text.encode().translate(None, _PRINTABLE)) == sum(map(len, batch))
        lines += text.encode().splitlines(keepends=True) if is_plain else map(_line, batch)
    lines.sort()
    return [b"".join(lines[start : start + _ROWS_AT_ONCE]) for start in range(0, len(lines), _ROWS_AT_ONCE)]


def is_stored_packed(name: str, size: int) -> bool:
    """The large ones that nobody would search by hand."""
    return size >= _PACKED_FROM_BYTES and (name.startswith("native/") or name.endswith(".modules.tsv"))


def lines_starting(table: bytes | mmap.mmap, prefix: bytes) -> Iterator[bytes]:
    """By bisection, since tables are sorted."""
    low, high = 0, len(table)
    while low < high:
        start = table.rfind(b"\n", 0, (low + high) // 2) + 1
        if table[start : start + len(prefix)] < prefix:
            low = table.find(b"\n", start) + 1 or len(table)
        else:
            high = start
    while table[low : low + len(prefix)] == prefix and (end := table.find(b"\n", low)) >= 0:
        yield table[low:end]
        low = end + 1


def lines_with(table: bytes, haystack: bytes, needle: bytes) -> Iterator[bytes]:
    """The lines of `table` where `haystack`, which is the table or its lower case, holds the needle."""
    position = haystack.find(needle)
    while 0 <= position < len(table):
        end = table.find(b"\n", position) % (len(table) + 1)  # the last line may have no end
        yield table[table.rfind(b"\n", 0, position) + 1 : end]
        position = haystack.find(needle, end + 1)
