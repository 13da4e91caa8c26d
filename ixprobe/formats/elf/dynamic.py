"""The tables that the dynamic section leads to. Only these are read, so memory follows the number of symbols."""

from dataclasses import dataclass

from ixprobe.formats.elf.layout import PT_DYNAMIC, PT_LOAD, SHT_DYNSYM, BadElf, Layout, c_string
from ixprobe.support import limits

NEEDED, SONAME, RPATH, RUNPATH = 1, 14, 15, 29
_HASH, _STRTAB, _SYMTAB, _RELA, _STRSZ, _REL, _JMPREL, _GNU_HASH = 4, 5, 6, 7, 10, 17, 23, 0x6FFFFEF5
_VERSYM, _VERDEF, _VERNEED = 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFE
_FLAGS_1, _AUXILIARY, _FILTER = 0x6FFFFFFB, 0x7FFFFFFD, 0x7FFFFFFF
_DF_1_NOOPEN, _DF_1_NODEFLIB, _DF_1_PIE = 0x40, 0x800, 0x8000000
_TABLE_TAGS = (_HASH, _GNU_HASH, _STRTAB, _VERSYM, _VERDEF, _VERNEED, _RELA, _REL, _JMPREL)
_VERSION_TABLE_BYTES = 256 * 1024
_ET_DYN = 3


@dataclass(frozen=True)
class LoadingRules:
    """What changes how the loader treats a file, beyond its needs and search paths."""

    filters: list[str]
    auxiliaries: list[str]
    no_default_folders: bool
    refuses_dlopen: bool


@dataclass(frozen=True)
class DynamicTables:
    """A table that the file lacks is empty."""

    entries: list[tuple[int, int]]
    strings: bytes
    symbols: bytes
    version_of_each_symbol: bytes
    version_definitions: bytes
    version_needs: bytes
    loading: LoadingRules

    def name_at(self, offset: int) -> str:
        end = self.strings.find(b"\0", offset, offset + limits.NAME_LENGTH + 1)
        if end >= 0:
            return self.strings[offset:end].decode(errors="backslashreplace")
        if offset + limits.NAME_LENGTH < len(self.strings):
            raise BadElf(f"a name is longer than the limit of {limits.NAME_LENGTH:,} characters")
        raise BadElf("damaged: a name lies outside the string table")

    def names(self, tag: int) -> list[str]:
        return [self.name_at(value) for each, value in self.entries if each == tag]


def read_tables(elf: Layout) -> DynamicTables:
    entries = _dynamic_entries(elf)
    tags = dict(entries)
    if not {_SYMTAB, _STRTAB, _STRSZ} <= tags.keys():
        raise BadElf("damaged: the dynamic section names no symbol table")
    count = _symbol_count(elf, tags)
    if count > limits.SYMBOLS_PER_LIBRARY:
        raise BadElf(f"it claims {count:,} symbols, past the limit of {limits.SYMBOLS_PER_LIBRARY:,}")
    sizes = {_SYMTAB: count * elf.formats.symbol.size, _STRTAB: tags[_STRSZ], _VERSYM: count * 2}
    tables = {
        tag: _read_table(elf, tags[tag], sizes.get(tag))
        for tag in (_SYMTAB, _VERSYM, _VERDEF, _VERNEED, _STRTAB)
        if tag in tags
    }
    return DynamicTables(
        entries=entries,
        strings=tables[_STRTAB],
        symbols=tables[_SYMTAB],
        version_of_each_symbol=tables.get(_VERSYM, b""),
        version_definitions=tables.get(_VERDEF, b""),
        version_needs=tables.get(_VERNEED, b""),
        loading=_loading_rules(elf, entries, tables[_STRTAB]),
    )


def _loading_rules(elf: Layout, entries: list[tuple[int, int]], strings: bytes) -> LoadingRules:
    flags = dict(entries).get(_FLAGS_1, 0)
    return LoadingRules(
        filters=[c_string(strings, value) for tag, value in entries if tag == _FILTER],
        auxiliaries=[c_string(strings, value) for tag, value in entries if tag == _AUXILIARY],
        no_default_folders=bool(flags & _DF_1_NODEFLIB),
        refuses_dlopen=elf.file_type != _ET_DYN or bool(flags & (_DF_1_NOOPEN | _DF_1_PIE)),
    )


def _dynamic_entries(elf: Layout) -> list[tuple[int, int]]:
    for segment in elf.segments:
        if segment.type == PT_LOAD and segment.size:
            elf.read(segment.offset + segment.size - 1, 1, "a loaded segment")
    dynamic = next((segment for segment in elf.segments if segment.type == PT_DYNAMIC and segment.size), None)
    if dynamic is None:
        raise BadElf("it has no dynamic section: an object file, a static program or debug data")
    layout = elf.formats.dynamic
    data = _read_table(elf, dynamic.address, min(dynamic.size, limits.MIB) // layout.size * layout.size)
    entries = []
    for tag, value in layout.iter_unpack(data):
        if tag == 0:
            break
        entries.append((tag, value))
    return entries


def _read_table(elf: Layout, address: int, size: int | None) -> bytes:
    """Version tables state no size, so they get a generous slice."""
    offset, available = elf.locate(address, "a dynamic table")
    if size is not None and size > available:
        raise BadElf("damaged: a dynamic table runs past the end of its segment")
    return elf.read(offset, min(available, _VERSION_TABLE_BYTES) if size is None else size, "a dynamic table")


def _symbol_count(elf: Layout, tags: dict[int, int]) -> int:
    """By the section header where there is one, and never fewer than the loader can look up."""
    offset, available = elf.locate(tags[_SYMTAB], "the symbol table")
    entry_size = elf.formats.symbol.size
    declared = [each.size // entry_size for each in elf.sections if each.type == SHT_DYNSYM and each.offset == offset]
    if _GNU_HASH in tags:
        hashed = _gnu_hash_count(elf, tags[_GNU_HASH])
    else:
        hashed = elf.formats.of("4xI").unpack(_read_table(elf, tags[_HASH], 8))[0] if _HASH in tags else 0
    if count := max([hashed, *declared]):
        return int(count)
    # A GNU hash table of a library that only imports is empty; its symbols end where the next table starts.
    following = [tags[tag] - tags[_SYMTAB] for tag in _TABLE_TAGS if tags.get(tag, 0) > tags[_SYMTAB]]
    return min([available, *following]) // entry_size


def _gnu_hash_count(elf: Layout, address: int) -> int:
    word = elf.formats.of("I")
    buckets, first_hashed, bloom_words, _ = elf.formats.of("IIII").unpack(_read_table(elf, address, 16))
    if buckets > 4 * limits.SYMBOLS_PER_LIBRARY:
        raise BadElf("damaged: the hash table has an impossible size")
    buckets_at = address + 16 + bloom_words * (8 if elf.formats.wide else 4)
    last: int = max(elf.formats.of(f"{buckets}I").unpack(_read_table(elf, buckets_at, 4 * buckets)), default=0)
    if last < max(first_hashed, 1):
        return 0
    for (value,) in word.iter_unpack(_whole_words(elf, buckets_at + 4 * (buckets + last - first_hashed))):
        last += 1
        if value & 1:  # the end of the last chain
            return last
    raise BadElf("damaged: the hash table does not end")


def _whole_words(elf: Layout, address: int) -> bytes:
    data = _read_table(elf, address, None)
    return data[: len(data) // 4 * 4]
