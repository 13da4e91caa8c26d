"""Whether a library that is not at hand could serve a symbol."""

import os

from ixprobe.analysis.loader.objects import is_python_api
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Dump, Symbol
from ixprobe.profiles import families
from ixprobe.profiles.model import Family
from ixprobe.support import paths

_SHORTEST_PREFIX = 4


def owner(symbol: Symbol) -> Family | None:
    return families.of_symbol(mangled=symbol.mangled, name=symbol.name)


def is_named_for(library: str, symbol: Symbol) -> bool:
    """Whether the symbol is one of those that this library is known to have."""
    family = families.of_library(library)
    if family is None:  # C libraries put their name before each function's
        prefix = paths.library_stem(library).removeprefix("lib")
        return len(prefix) >= _SHORTEST_PREFIX and symbol.mangled.startswith(prefix)
    return families.defines(family, mangled=symbol.mangled, name=symbol.name)


def could_serve(library: str, symbol: Symbol) -> bool:
    if is_python_api(symbol):
        return os.path.basename(library).startswith("libpython")
    family = families.of_library(library)
    if family and family.closed:
        return is_named_for(library, symbol)
    return True


def dump_may_hide(dump: Dump, symbol: Symbol) -> bool:
    """Templates' instances and data are no `T` lines, and people often keep only those."""
    if set(dump.types) >= set("WV"):
        return False
    name = split(symbol.name)
    is_data = bool(name.special) or (bool(name.scope) and name.parameters is None)
    return is_data or bool(name.template) or "<" in name.qualified
