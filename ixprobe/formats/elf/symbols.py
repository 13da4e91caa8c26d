"""Exports, imports and linking facts of an ELF file, through lief."""

from dataclasses import dataclass

import lief

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.condense import LoadingRules, condense
from ixprobe.formats.elf.layout import BadElf, Layout

lief.logging.disable()

_TYPES = {0: "notype", 1: "object", 2: "func", 5: "object", 6: "tls", 10: "ifunc"}
_BINDINGS = {1: "global", 2: "weak", 10: "unique"}
_KINDS = {bind << 4 | kind: (_TYPES[kind], _BINDINGS[bind]) for kind in _TYPES for bind in _BINDINGS}
_HIDDEN_VERSION = 0x8000
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2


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


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")


def read_linking(elf: Layout) -> Linking:
    condensed = condense(elf)
    config = lief.ELF.ParserConfig()
    config.parse_relocations = config.parse_symtab_symbols = config.parse_notes = config.parse_overlay = False
    config.count_mtd = lief.ELF.ParserConfig.DYNSYM_COUNT.SECTION
    binary = lief.ELF.parse(condensed.image, config)  # held in a name: its iterators do not keep it alive
    if binary is None:
        raise BadElf("damaged: its dynamic tables cannot be parsed")
    indices = [version.value for version in binary.symbols_version] if condensed.versioned else [0] * condensed.symbols
    if not len(binary.dynamic_symbols) == len(indices) == condensed.symbols:
        raise BadElf(f"damaged: only {len(binary.dynamic_symbols):,} of its {condensed.symbols:,} symbols can be read")

    defined = {
        definition.ndx: _text(names[0].name)
        for definition in binary.symbols_version_definition
        if not definition.flags & _VER_FLG_BASE and (names := list(definition.auxiliary_symbols))
    }
    tags = {0: "", 1: "", _HIDDEN_VERSION: "", _HIDDEN_VERSION | 1: ""}
    for index, version in defined.items():
        tags[index], tags[index | _HIDDEN_VERSION] = f"@@{version}", f"@{version}"
    version_needs: dict[str, list[str]] = {}
    for requirement in binary.symbols_version_requirement:
        for need in requirement.get_auxiliary_symbols():
            tags[need.other] = tags[need.other | _HIDDEN_VERSION] = f"@{_text(need.name)}"
            if not need.flags & _VER_FLG_WEAK:
                version_needs.setdefault(_text(requirement.name), []).append(_text(need.name))
    if not tags.keys() >= set(indices):
        raise BadElf("damaged: a symbol has a version that the file does not list")

    rows: list[tuple[str, ...]] = []
    for symbol, index in zip(binary.dynamic_symbols, indices, strict=True):
        kind = _KINDS.get(symbol.information)
        if kind and (mangled := _text(symbol.name)):
            name = demangle(mangled)
            role = "export" if symbol.shndx else "import"
            rows.append((mangled, tags[index], role, *kind, str(symbol.size), "" if name == mangled else name))

    entries = list(binary.dynamic_entries)
    runpaths = [_text(entry.runpath) for entry in entries if isinstance(entry, lief.ELF.DynamicEntryRunPath)]
    rpaths = [_text(entry.rpath) for entry in entries if isinstance(entry, lief.ELF.DynamicEntryRpath)]
    return Linking(
        rows=rows,
        soname=next((_text(entry.name) for entry in entries if isinstance(entry, lief.ELF.DynamicSharedObject)), None),
        needed=[_text(entry.name) for entry in entries if isinstance(entry, lief.ELF.DynamicEntryLibrary)],
        rpath=_folders(rpaths),
        runpath=_folders(runpaths) if runpaths else None,
        versions=[defined[index] for index in sorted(defined)],
        version_needs={file: sorted(versions) for file, versions in sorted(version_needs.items())},
        loading=condensed.loading,
    )


def _folders(entries: list[str]) -> list[str]:
    return entries[-1].split(":") if entries and entries[-1] else []
