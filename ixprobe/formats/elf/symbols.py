"""Exports, imports and linking facts of an ELF file."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf import dynamic
from ixprobe.formats.elf.dynamic import DynamicTables, LoadingRules
from ixprobe.formats.elf.layout import BadElf, Formats, Layout
from ixprobe.formats.records import NOT_DEMANGLED
from ixprobe.support import limits

_TYPES = {0: "notype", 1: "object", 2: "func", 5: "object", 6: "tls", 10: "ifunc"}
_BINDINGS = {1: "global", 2: "weak", 10: "unique"}
_KINDS = {bind << 4 | kind: (_TYPES[kind], _BINDINGS[bind]) for kind in _TYPES for bind in _BINDINGS}
_HIDDEN_VERSION = 0x8000
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_MOST_VERSIONS = 0x7FFF  # a symbol names its version in 15 bits
_MOST_NAME_BYTES = limits.TABLE_BYTES // 4  # names may share bytes, and demangling multiplies them again


@dataclass(frozen=True)
class Linking:
    rows: list[tuple[str, ...]]  # the columns of tables.Symbol; plain tuples, since there are very many
    soname: str | None
    needed: list[str]
    rpath: list[str]
    runpath: list[str] | None
    versions: list[str]
    version_needs: dict[str, list[str]]
    loading: LoadingRules


@dataclass(frozen=True)
class _NeededVersion:
    library: str
    name: str
    index: int
    is_weak: bool


def _chain(table: bytes, start: int, record: struct.Struct) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each record with its place. The last field is the distance to the next, and 0 ends the chain, as in glibc."""
    while table:
        if start + record.size > len(table):
            raise BadElf("damaged: a version lies outside its table")
        *fields, distance = record.unpack_from(table, start)
        yield start, tuple(fields)
        if not distance:
            return
        start += distance


def _defined_versions(tables: DynamicTables, formats: Formats) -> dict[int, str]:
    """By index. The base version only repeats the file's name."""
    defined, table = {}, tables.version_definitions
    for place, (flags, index, names_at) in _chain(table, 0, formats.of("2xHH6xII")):
        _, (name,) = next(_chain(table, place + names_at, formats.of("II")))
        if not flags & _VER_FLG_BASE:
            defined[index] = tables.name_at(name)
    return defined


def _needed_versions(tables: DynamicTables, formats: Formats) -> list[_NeededVersion]:
    needed, table = [], tables.version_needs
    for place, (library, versions_at) in _chain(table, 0, formats.of("4xIII")):
        for _, (flags, index, name) in _chain(table, place + versions_at, formats.of("4xHHII")):
            is_weak = bool(flags & _VER_FLG_WEAK)
            needed.append(_NeededVersion(tables.name_at(library), tables.name_at(name), index, is_weak))
        if len(needed) > _MOST_VERSIONS:
            raise BadElf("damaged: it needs more versions than a file can name")
    return needed


def _tags(tables: DynamicTables, formats: Formats, defined: dict[int, str], needed: list[_NeededVersion]) -> list[str]:
    """For each symbol, as nm writes them."""
    count = len(tables.symbols) // formats.symbol.size
    if not tables.version_of_each_symbol:
        return [""] * count
    tags = {0: "", 1: "", _HIDDEN_VERSION: "", _HIDDEN_VERSION | 1: ""}
    for index, version in defined.items():
        tags[index], tags[index | _HIDDEN_VERSION] = f"@@{version}", f"@{version}"
    for need in needed:
        tags[need.index] = tags[need.index | _HIDDEN_VERSION] = f"@{need.name}"
    indices = formats.of(f"{count}H").unpack(tables.version_of_each_symbol)
    if not tags.keys() >= set(indices):
        raise BadElf("damaged: a symbol has a version that the file does not list")
    return [tags[index] for index in indices]


def _entries(tables: DynamicTables, formats: Formats) -> Iterable[tuple[int, ...]]:
    """The name's offset, the info byte, the section and the size of each symbol."""
    if formats.wide:
        return formats.of("IBxH8xQ").iter_unpack(tables.symbols)
    narrow = formats.of("I4xIBxH").iter_unpack(tables.symbols)
    return ((name, info, section, size) for name, size, info, section in narrow)


def _rows(tables: DynamicTables, formats: Formats, tags: list[str], *, demangles: bool) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    name_bytes = 0
    for (offset, info, section, size), tag in zip(_entries(tables, formats), tags, strict=True):
        mangled, kind = tables.name_at(offset), _KINDS.get(info)
        name_bytes += len(mangled)
        if name_bytes > _MOST_NAME_BYTES:
            raise BadElf(f"its names add up to more than the limit of {_MOST_NAME_BYTES // limits.MIB} MiB")
        if kind and mangled:
            name = mangled
            if mangled.startswith("_Z"):
                name = demangle(mangled) if demangles else NOT_DEMANGLED
            role = "export" if section else "import"
            rows.append((mangled, tag, role, *kind, str(size), "" if name == mangled else name))
    return rows


def _by_library(needed: list[_NeededVersion]) -> dict[str, list[str]]:
    """The loader goes on without a weak one."""
    versions: dict[str, list[str]] = {}
    for need in sorted(needed, key=lambda need: (need.library, need.name)):
        if not need.is_weak:
            versions.setdefault(need.library, []).append(need.name)
    return versions


def _folders(entries: list[str]) -> list[str]:
    return entries[-1].split(":") if entries and entries[-1] else []


def read_linking(elf: Layout, *, demangles: bool = True) -> Linking:
    tables, formats = dynamic.read_tables(elf), elf.formats
    defined, needed = _defined_versions(tables, formats), _needed_versions(tables, formats)
    runpaths = tables.names(dynamic.RUNPATH)
    return Linking(
        rows=_rows(tables, formats, _tags(tables, formats, defined, needed), demangles=demangles),
        soname=next(iter(tables.names(dynamic.SONAME)), None),
        needed=tables.names(dynamic.NEEDED),
        rpath=_folders(tables.names(dynamic.RPATH)),
        runpath=_folders(runpaths) if runpaths else None,
        versions=[defined[index] for index in sorted(defined)],
        version_needs=_by_library(needed),
        loading=tables.loading,
    )
