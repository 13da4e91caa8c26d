"""Classification of libraries, symbols and ops by the families of libraries that the profiles describe.

"Plumbing" here means what every extension calls, such as the C and C++ runtimes and torch. A call to plumbing says
nothing about what the extension computes.
"""

import fnmatch
import re

from ixprobe import profiles
from ixprobe.formats.cxx.names import split
from ixprobe.profiles.model import Family
from ixprobe.support import c_runtime, paths


@profiles.cached
def of_library(name: str) -> Family | None:
    """Return the family of the library with this file name or path, or None if no profile lists it."""
    stem = paths.library_stem(name)
    for family in profiles.library_families():
        if any(fnmatch.fnmatchcase(stem, glob) for glob in family.libraries):
            return family
    return None


def package_of(library: str) -> str | None:
    """Return the Python package that ships a library of this name, if a profile names one."""
    family = of_library(library)
    if family is None:
        return None
    return family.package


def defines(family: Family, *, mangled: str, name: str) -> bool:
    """Tell whether a symbol belongs to a family: by its name pattern, the C runtime, or its outermost namespace."""
    if family.names and re.match(family.names, mangled or name):
        return True
    if family.c_runtime:
        return c_runtime.has(mangled or name)
    return any(scope in family.scopes for scope in split(name).bare_scope[:1])


@profiles.cached
def of_symbol(*, mangled: str, name: str) -> Family | None:
    """Return the first family that a symbol belongs to, or None."""
    for family in profiles.library_families():
        if defines(family, mangled=mangled, name=name):
            return family
    return None


def is_runtime(family: Family | None) -> bool:
    """Tell whether a family is one of the system's runtimes, such as libc or libstdc++."""
    return family in profiles.system().runtimes


def is_plumbing(family: Family | None) -> bool:
    """Tell whether a family is a system runtime or torch."""
    if family is None:
        return False
    return is_runtime(family) or family.package == profiles.tensor_library().package


def is_large_runtime(library: str) -> bool:
    """Tell whether a library is plumbing or a listed large runtime. The machine code of these is never read."""
    stem = paths.library_stem(library)
    is_listed = any(fnmatch.fnmatchcase(stem, glob) for glob in profiles.machine_code().not_read)
    return is_listed or is_plumbing(of_library(library))


def is_plumbing_import(*, mangled: str, name: str) -> bool:
    """Tell whether an imported symbol matches a plumbing pattern, or belongs to a plumbing family."""
    if any(re.match(pattern, mangled) for pattern in profiles.machine_code().plumbing):
        return True
    return is_plumbing(of_symbol(mangled=mangled, name=name))


def is_torchs_op(op: str) -> bool:
    """Tell whether an op, given as `namespace::name`, is in one of torch's own namespaces."""
    torch = profiles.tensor_library()
    namespace = op.partition("::")[0]
    return namespace in torch.builtin_op_namespaces or namespace in torch.other_op_namespaces


def finds_functions_by_name(symbol: str) -> bool:
    """Tell whether a symbol looks up other functions by name at run time, as dlsym does."""
    return any(re.match(pattern, symbol) for pattern in profiles.machine_code().loaders)
