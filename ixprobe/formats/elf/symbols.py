"""The exports, imports and linking facts of a shared library, as lief reads them."""

import warnings
from dataclasses import dataclass
from typing import Any, BinaryIO

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.formats.elf.parsing import parse_shared_object, text_of
from ixprobe.support import limits

# The two halves of st_info. The loader binds no other kinds.
_TYPES = {0: "notype", 1: "object", 2: "func", 5: "object", 6: "tls", 10: "ifunc"}
_BINDINGS = {1: "global", 2: "weak", 10: "unique"}
_HIDDEN_VERSION = 0x8000  # set in a version's index if it is not the symbol's default
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_DF_1_NOOPEN, _DF_1_NODEFLIB, _DF_1_PIE = 0x40, 0x800, 0x8000000
_ET_DYN = 3
_MOST_NAME_BYTES = limits.TABLE_BYTES // 4  # names may share bytes, and demangling multiplies them again


@dataclass(frozen=True)
class Linking:
    rows: list[tuple[str, ...]]  # the columns of records.Symbol; plain tuples, since there are very many
    soname: str | None
    needed: list[str]
    rpath: list[str]
    runpath: list[str] | None
    versions: list[str]
    version_needs: dict[str, list[str]]
    filters: list[str]
    auxiliaries: list[str]
    no_default_folders: bool
    refuses_dlopen: bool


def _defined_versions(binary: Any) -> dict[int, str]:
    """Return the versions that the file defines, by index. The base version only repeats the file's name."""
    versions = {}
    for definition in binary.symbols_version_definition:
        names = [text_of(entry.name) for entry in definition.auxiliary_symbols]  # its own, then its parents'
        if names and not definition.flags & _VER_FLG_BASE:
            versions[definition.ndx] = names[0]
    return versions


def _required_versions(binary: Any) -> dict[str, list[str]]:
    """Return the versions that each needed library must have. The loader goes on without a weak one."""
    required: dict[str, list[str]] = {}
    for library in binary.symbols_version_requirement:
        for version in library.get_auxiliary_symbols():
            if not version.flags & _VER_FLG_WEAK:
                required.setdefault(text_of(library.name), []).append(text_of(version.name))
    return {name: sorted(required[name]) for name in sorted(required)}


def _version_tags(binary: Any) -> dict[int, str]:
    """Return the suffix that nm writes for each version index: `@@V` for a default version, and `@V` for others."""
    tags = {0: "", 1: "", _HIDDEN_VERSION: "", _HIDDEN_VERSION | 1: ""}  # local and global
    for index, name in _defined_versions(binary).items():
        tags[index] = f"@@{name}"
        tags[index | _HIDDEN_VERSION] = f"@{name}"
    for library in binary.symbols_version_requirement:
        for version in library.get_auxiliary_symbols():
            tags[version.other] = tags[version.other | _HIDDEN_VERSION] = f"@{text_of(version.name)}"
    return tags


def _tag_of_each_symbol(binary: Any) -> list[str]:
    count = len(binary.dynamic_symbols)
    if not _entries(binary, "VERSYM"):
        return [""] * count
    tags = _version_tags(binary)
    indices = [version.value for version in binary.symbols_version]
    if len(indices) != count or not tags.keys() >= set(indices):
        raise BadElf("damaged: a symbol has a version that the file does not list")
    return [tags[index] for index in indices]


def _is_null(symbol: Any) -> bool:
    """Tell whether an entry is all zeros, as only the first one of a table may be."""
    return not (symbol.name or symbol.information or symbol.shndx)


def _symbol_rows(binary: Any) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    name_bytes = 0
    if len(binary.dynamic_symbols) > 1 and _is_null(binary.dynamic_symbols[1]):
        raise BadElf("damaged: its symbol table is blank")
    for symbol, tag in zip(binary.dynamic_symbols, _tag_of_each_symbol(binary), strict=True):
        binding_code, type_code = divmod(symbol.information, 16)
        if binding_code not in _BINDINGS or type_code not in _TYPES:
            continue
        mangled = text_of(symbol.name)
        if not mangled:
            raise BadElf("damaged: a name lies outside the string table")
        name_bytes += len(mangled)
        if name_bytes > _MOST_NAME_BYTES:
            raise BadElf(f"its names add up to more than the limit of {_MOST_NAME_BYTES // limits.MIB} MiB")
        role = "export" if symbol.shndx else "import"
        readable = demangle(mangled)
        if readable == mangled:
            readable = ""
        rows.append((mangled, tag, role, _TYPES[type_code], _BINDINGS[binding_code], str(symbol.size), readable))
    return rows


def _entries(binary: Any, tag: str) -> list[Any]:
    """Return the dynamic section's entries with this tag, such as NEEDED for DT_NEEDED."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # lief warns of each tag that it does not know, such as a vendor's
        return [entry for entry in binary.dynamic_entries if entry.tag == getattr(entry.TAG, tag)]


def _names(binary: Any, tag: str) -> list[str]:
    names = [text_of(entry.name) for entry in _entries(binary, tag)]
    if not all(names):
        raise BadElf("damaged: a name lies outside the string table")
    return names


def _search_path(binary: Any, tag: str) -> list[str] | None:
    """Return the folders of RPATH or RUNPATH, or None without such an entry. As in glibc, the last entry counts."""
    entries = _entries(binary, tag)
    if not entries:
        return None
    text = text_of(getattr(entries[-1], tag.lower()))
    return text.split(":") if text else []


def read_linking(file: BinaryIO) -> Linking:
    binary = parse_shared_object(file)
    if not _entries(binary, "SYMTAB") or not _entries(binary, "STRTAB"):
        raise BadElf("damaged: the dynamic section names no symbol table")
    versions = _defined_versions(binary)
    flags = next((entry.value for entry in _entries(binary, "FLAGS_1")), 0)
    is_a_program = Layout(file).file_type != _ET_DYN or bool(flags & _DF_1_PIE)
    return Linking(
        rows=_symbol_rows(binary),
        soname=next(iter(_names(binary, "SONAME")), None),
        needed=_names(binary, "NEEDED"),
        rpath=_search_path(binary, "RPATH") or [],
        runpath=_search_path(binary, "RUNPATH"),
        versions=[versions[index] for index in sorted(versions)],
        version_needs=_required_versions(binary),
        filters=_names(binary, "FILTER"),
        auxiliaries=_names(binary, "AUXILIARY"),
        no_default_folders=bool(flags & _DF_1_NODEFLIB),
        refuses_dlopen=is_a_program or bool(flags & _DF_1_NOOPEN),
    )
