"""Parse an ELF file with lief, which reads every symbol and relocation that ixprobe uses.

lief reports no error for a damaged file: it returns the part of a table that it could read. So `layout.py` checks the
headers first, and the symbol count afterwards.
"""

import functools
import importlib
import io
from typing import Any, BinaryIO

from ixprobe.formats.elf.layout import PT_DYNAMIC, PT_LOAD, SHT_DYNSYM, BadElf, Layout
from ixprobe.support import limits


@functools.cache
def load_lief() -> Any:
    """Import and return lief. The import takes longer than most queries, so it waits until a file has to be read."""
    lief = importlib.import_module("lief")
    lief.logging.disable()
    lief.disable_leak_warning()  # about objects that are still alive at exit
    return lief


def text_of(name: str | bytes) -> str:
    """Return a name from lief as text. lief gives bytes for a name that is not UTF-8."""
    if len(name) > limits.NAME_LENGTH:
        raise BadElf(f"a name is longer than the limit of {limits.NAME_LENGTH:,} characters")
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    return name


def _parse(source: str | bytes, *, relocations: bool = False, static_symbols: bool = False) -> Any:
    """Parse a path or a file's content with lief, skipping the tables that are not asked for."""
    lief = load_lief()
    config = lief.ELF.ParserConfig()
    config.parse_relocations = relocations
    config.parse_symtab_symbols = static_symbols
    config.parse_notes = False
    config.parse_overlay = False
    binary = lief.ELF.parse(source, config)
    if binary is None:
        raise BadElf("damaged: lief cannot parse it")
    return binary


def _path_or_content(file: BinaryIO) -> str | bytes:
    """Return what to give lief for an open file. A path is best, since lief would copy Python's bytes again."""
    if isinstance(file, io.BytesIO):
        return file.getvalue()
    return f"/proc/self/fd/{file.fileno()}"


def _require_whole_segments(layout: Layout) -> None:
    """Raise BadElf if a loaded segment is truncated, or if the file has no dynamic segment."""
    for segment in layout.segments:
        if segment.type == PT_LOAD and segment.size:
            layout.read(segment.offset + segment.size - 1, 1, "a loaded segment")
    if not any(segment.type == PT_DYNAMIC and segment.size for segment in layout.segments):
        raise BadElf("it has no dynamic section: an object file, a static program or debug data")


def _declared_symbol_count(layout: Layout) -> int:
    """Return the size of .dynsym in symbols; 0 for a file without section headers."""
    sizes = [section.size for section in layout.sections if section.type == SHT_DYNSYM]
    return max(sizes, default=0) // layout.formats.symbol.size


def parse_shared_object(file: BinaryIO, *, relocations: bool = False) -> Any:
    """Return lief's view of a library or a dynamically linked program. Raise BadElf unless it was read whole."""
    layout = Layout(file)
    _require_whole_segments(layout)
    declared = _declared_symbol_count(layout)
    if declared > limits.SYMBOLS_PER_LIBRARY:
        raise BadElf(f"it claims {declared:,} symbols, past the limit of {limits.SYMBOLS_PER_LIBRARY:,}")
    binary = _parse(_path_or_content(file), relocations=relocations)
    parsed = len(binary.dynamic_symbols)
    if not parsed:  # even an empty table has the null symbol
        raise BadElf("damaged: its symbol table cannot be read")
    if parsed < declared:
        raise BadElf(f"damaged: only {parsed:,} of its {declared:,} symbols can be read")
    return binary


def parse_object_file(content: bytes) -> Any:
    """Return lief's view of an object file, with its static symbols."""
    return _parse(content, static_symbols=True)
