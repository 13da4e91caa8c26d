"""Whether a library that is not at hand could serve a symbol."""

import os

from ixprobe.analysis.loader.objects import is_python_api
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Dump, Symbol
from ixprobe.profiles import families
from ixprobe.profiles.model import Family


def owner(symbol: Symbol) -> Family | None:
    return families.of_symbol(mangled=symbol.mangled, name=symbol.name)


def is_named_for(library: str, symbol: Symbol) -> bool:
    """Whether the symbol is one of those that this library is known to have."""
    family = families.of_library(library)
    return family is not None and families.defines(family, mangled=symbol.mangled, name=symbol.name)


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
