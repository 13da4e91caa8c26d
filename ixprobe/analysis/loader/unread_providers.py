"""Rules on whether a library could provide a symbol, when its exports were not read or were read only in part."""

import os

from ixprobe.analysis.loader.objects import is_python_api
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Dump, Symbol
from ixprobe.profiles import families
from ixprobe.profiles.model import Family
from ixprobe.support import paths

_SHORTEST_PREFIX = 4  # a shorter library name would match symbols by chance


def owner(symbol: Symbol) -> Family | None:
    """Return the known library family that defines symbols with this name, if there is one."""
    return families.of_symbol(mangled=symbol.mangled, name=symbol.name)


def is_named_for(library: str, symbol: Symbol) -> bool:
    """Tell whether the symbol's name marks it as this library's, by its family's patterns or by its prefix."""
    family = families.of_library(library)
    if family is None:  # by convention, a C library starts each function's name with its own
        prefix = paths.library_stem(library).removeprefix("lib")
        return len(prefix) >= _SHORTEST_PREFIX and symbol.mangled.startswith(prefix)
    return families.defines(family, mangled=symbol.mangled, name=symbol.name)


def could_serve(library: str, symbol: Symbol) -> bool:
    """Tell whether a library of this name could provide the symbol. It could, unless something known rules it out."""
    if is_python_api(symbol):
        return os.path.basename(library).startswith("libpython")
    family = families.of_library(library)
    if family and family.closed:  # a closed family exports only the names that its profile describes
        return is_named_for(library, symbol)
    return True


def dump_may_hide(dump: Dump, symbol: Symbol) -> bool:
    """Tell whether an `nm` dump may omit the symbol even though the library exports it.

    People often keep only the `T` lines of a dump, which leaves out template instances and data.
    """
    if set(dump.types) >= set("WV"):  # nm's letters for weak functions and weak data: the dump was not filtered
        return False
    name = split(symbol.name)
    is_data = bool(name.special) or (bool(name.scope) and name.parameters is None)
    return is_data or bool(name.template) or "<" in name.qualified
