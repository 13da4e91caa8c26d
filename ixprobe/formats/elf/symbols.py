"""Read a shared library's exports, imports, dependencies and symbol versions with lief."""

import warnings
from dataclasses import dataclass
from typing import Any, BinaryIO

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.formats.elf.parsing import load_lief, parse_shared_object, text_of
from ixprobe.support import limits

# The two halves of st_info. The loader binds no other kinds.
_TYPES = {0: "notype", 1: "object", 2: "func", 5: "object", 6: "tls", 10: "ifunc"}
_BINDINGS = {1: "global", 2: "weak", 10: "unique"}
_HIDDEN_VERSION = 0x8000  # set in a version's index if it is not the symbol's default
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_DF_STATIC_TLS = 0x10
_DF_1_NOOPEN, _DF_1_NODEFLIB, _DF_1_PIE = 0x40, 0x800, 0x8000000
_ET_DYN = 3
_MAX_NAME_BYTES = limits.TABLE_BYTES // 4  # names may share bytes, and demangling multiplies them again


@dataclass(frozen=True)
class Linking:
    """What the dynamic loader reads from a library: its symbols and its dynamic section."""

    rows: list[tuple[str, ...]]  # the columns of records.Symbol; plain tuples, since there are very many
    soname: str | None
    needed: list[str]
    rpath: list[str]
    runpath: list[str] | None  # None without DT_RUNPATH; even an empty one disables DT_RPATH
    versions: list[str]  # the symbol versions that it defines
    version_needs: dict[str, list[str]]  # the symbol versions that it requires, by library
    filters: list[str]  # DT_FILTER
    auxiliaries: list[str]  # DT_AUXILIARY
    no_default_folders: bool  # linked with -z nodefaultlib
    refuses_dlopen: bool  # a program, or linked with -z nodlopen
    executable_stack: bool
    static_tls_bytes: int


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


def _symbol_version_tags(binary: Any) -> list[str]:
    """Return the version suffix of each dynamic symbol, in the order of the table."""
    count = len(binary.dynamic_symbols)
    if not _dynamic_entries(binary, "VERSYM"):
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
    """Return a row for each symbol that the loader can bind. Raise BadElf if the table is damaged or too large."""
    rows: list[tuple[str, ...]] = []
    name_bytes = 0
    if len(binary.dynamic_symbols) > 1 and _is_null(binary.dynamic_symbols[1]):
        raise BadElf("damaged: its symbol table is blank")
    for symbol, tag in zip(binary.dynamic_symbols, _symbol_version_tags(binary), strict=True):
        binding_code, type_code = divmod(symbol.information, 16)
        if binding_code not in _BINDINGS or type_code not in _TYPES:
            continue
        mangled = text_of(symbol.name)
        if not mangled:
            raise BadElf("damaged: a name lies outside the string table")
        name_bytes += len(mangled)
        if name_bytes > _MAX_NAME_BYTES:
            raise BadElf(f"its names add up to more than the limit of {_MAX_NAME_BYTES // limits.MIB} MiB")
        role = "export" if symbol.shndx else "import"
        readable = demangle(mangled)
        if readable == mangled:
            readable = ""
        rows.append((mangled, tag, role, _TYPES[type_code], _BINDINGS[binding_code], str(symbol.size), readable))
    return rows


def _dynamic_entries(binary: Any, tag: str) -> list[Any]:
    """Return the dynamic section's entries with this tag, such as NEEDED for DT_NEEDED."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # lief warns of each tag that it does not know, such as a vendor's
        return [entry for entry in binary.dynamic_entries if entry.tag == getattr(entry.TAG, tag)]


def _entry_names(binary: Any, tag: str) -> list[str]:
    """Return the library names in the dynamic entries with this tag."""
    names = [text_of(entry.name) for entry in _dynamic_entries(binary, tag)]
    if not all(names):
        raise BadElf("damaged: a name lies outside the string table")
    return names


def _search_path(binary: Any, tag: str) -> list[str] | None:
    """Return the folders of RPATH or RUNPATH, or None without such an entry. As in glibc, the last entry counts."""
    entries = _dynamic_entries(binary, tag)
    if not entries:
        return None
    text = text_of(getattr(entries[-1], tag.lower()))
    return text.split(":") if text else []


def _asks_for_executable_stack(binary: Any) -> bool:
    """Tell whether PT_GNU_STACK is executable. On x86, glibc takes a file without that header to ask for it too."""
    elf = load_lief().ELF
    stack = binary.get(elf.Segment.TYPE.GNU_STACK)
    if stack is None:
        return binary.header.machine_type in (elf.ARCH.X86_64, elf.ARCH.I386)
    return bool(stack.has(elf.Segment.FLAGS.X))


def _static_tls_bytes(binary: Any) -> int:
    """Return the size of the thread-local variables of a file that uses the static TLS model, and else 0."""
    flags = next((entry.value for entry in _dynamic_entries(binary, "FLAGS")), 0)
    segment = binary.get(load_lief().ELF.Segment.TYPE.TLS)
    if segment is None or not flags & _DF_STATIC_TLS:
        return 0
    return int(segment.virtual_size)


def read_linking(file: BinaryIO) -> Linking:
    """Return the symbols and linking facts of a library or program. Raise BadElf if it is damaged."""
    try:
        return _read_linking(file)
    except UnicodeDecodeError as error:  # lief gives most such names as bytes, and raises for the others
        raise BadElf("a name in its dynamic section or version tables is not UTF-8") from error


def _read_linking(file: BinaryIO) -> Linking:
    binary = parse_shared_object(file)
    if not _dynamic_entries(binary, "SYMTAB") or not _dynamic_entries(binary, "STRTAB"):
        raise BadElf("damaged: the dynamic section names no symbol table")
    versions = _defined_versions(binary)
    flags = next((entry.value for entry in _dynamic_entries(binary, "FLAGS_1")), 0)
    is_a_program = Layout(file).file_type != _ET_DYN or bool(flags & _DF_1_PIE)
    return Linking(
        rows=_symbol_rows(binary),
        soname=next(iter(_entry_names(binary, "SONAME")), None),
        needed=_entry_names(binary, "NEEDED"),
        rpath=_search_path(binary, "RPATH") or [],
        runpath=_search_path(binary, "RUNPATH"),
        versions=[versions[index] for index in sorted(versions)],
        version_needs=_required_versions(binary),
        filters=_entry_names(binary, "FILTER"),
        auxiliaries=_entry_names(binary, "AUXILIARY"),
        no_default_folders=bool(flags & _DF_1_NODEFLIB),
        refuses_dlopen=is_a_program or bool(flags & _DF_1_NOOPEN),
        executable_stack=_asks_for_executable_stack(binary),
        static_tls_bytes=_static_tls_bytes(binary),
    )
