"""Which known family of libraries a file or a symbol belongs to."""

import fnmatch
import re

from ixprobe import profiles
from ixprobe.formats.cxx.names import split
from ixprobe.profiles.model import Family
from ixprobe.support import c_runtime, paths


@profiles.cached
def of_library(name: str) -> Family | None:
    stem = paths.library_stem(name)
    for family in profiles.library_families():
        if any(fnmatch.fnmatchcase(stem, glob) for glob in family.libraries):
            return family
    return None


def package_of(library: str) -> str | None:
    """The Python package that brings a library of this name."""
    family = of_library(library)
    if family is None:
        return None
    return family.package


def defines(family: Family, *, mangled: str, name: str) -> bool:
    if family.names and re.match(family.names, mangled or name):
        return True
    if family.c_runtime:
        return c_runtime.has(mangled or name)
    return any(scope in family.scopes for scope in split(name).bare_scope[:1])


@profiles.cached
def of_symbol(*, mangled: str, name: str) -> Family | None:
    return next((family for family in profiles.library_families() if defines(family, mangled=mangled, name=name)), None)


def is_runtime(family: Family | None) -> bool:
    return family in profiles.system().runtimes


def is_plumbing(family: Family | None) -> bool:
    """The C and C++ runtimes and torch: every extension calls them, so they tell nothing of what it does."""
    if family is None:
        return False
    return is_runtime(family) or family.package == profiles.tensor_library().package


def is_large_runtime(library: str) -> bool:
    """One whose machine code is never read."""
    stem = paths.library_stem(library)
    is_listed = any(fnmatch.fnmatchcase(stem, glob) for glob in profiles.machine_code().not_read)
    return is_listed or is_plumbing(of_library(library))


def is_plumbing_import(*, mangled: str, name: str) -> bool:
    if any(re.match(pattern, mangled) for pattern in profiles.machine_code().plumbing):
        return True
    return is_plumbing(of_symbol(mangled=mangled, name=name))


def is_torchs_op(op: str) -> bool:
    torch, namespace = profiles.tensor_library(), op.partition("::")[0]
    return namespace in torch.builtin_op_namespaces or namespace in torch.other_op_namespaces


def finds_functions_by_name(symbol: str) -> bool:
    return any(re.match(pattern, symbol) for pattern in profiles.machine_code().loaders)
