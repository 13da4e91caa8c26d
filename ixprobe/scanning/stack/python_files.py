"""The files of the Python packages that a scan reads."""

import os
import re

from ixprobe.scanning.context import Scan
from ixprobe.scanning.stack import discovery as stacks
from ixprobe.support import paths
from ixprobe.support.errors import describe

# Not libfoo.so.1, which no `import` can load.
_COMPILED = re.compile(r"\w+(\.abi3|\.cpython-\w+(-[\w-]+)?)?\.so")


def _is_module(scan: Scan, path: str) -> bool:
    """A bare x.so may be a plain library, such as libixformer.so; its init function tells."""
    name = os.path.basename(path)
    if not _COMPILED.fullmatch(name):
        return name.endswith(".py") and name[:-3].isidentifier()
    if name.count(".") > 1:
        return True
    report, real, init = scan.so_far(), scan.source.resolve(path), f"PyInit_{paths.module_stem(name)}"
    library = next((each for each in report.libraries if each.path == real), None)
    return any(row.mangled == init for row in report.symbols(library, init)) if library else not name.startswith("lib")


def _modules(scan: Scan, package: str, folder: str, seen: frozenset[str]) -> dict[str, str]:
    """Module names and their files. A folder without __init__.py has itself for a file."""
    source, real = scan.source, scan.source.resolve(folder)
    found: dict[str, str] = {}
    try:
        names = [] if real in seen else source.list_dir(folder)
    except OSError as error:
        scan.gap("module", package, f"{folder} cannot be listed: {describe(error)}")
        return {package: f"{folder}/__init__.py"}
    for name in sorted(names, key=lambda name: name.endswith(".so")):  # compiled beats source, as on import
        path = f"{real}/{name}"
        if _is_module(scan, path):
            stem = paths.module_stem(name)
            found[package if stem == "__init__" else f"{package}.{stem}"] = path
    for name in names:
        if name.isidentifier() and name != "__pycache__" and source.is_dir(path := f"{real}/{name}"):
            inner = _modules(scan, f"{package}.{name}", path, seen | {real})
            is_plain_folder = inner.get(f"{package}.{name}") == source.resolve(path)
            found |= {} if is_plain_folder and f"{package}.{name}" in found else inner
    return {package: real, **found} if found else {}


def find(scan: Scan) -> dict[str, dict[str, str]]:
    stack = scan.once(stacks.find)
    found: dict[str, dict[str, str]] = {}
    for package in stack.api_packages:
        if top := stack.site.winner(package):
            modules = _modules(scan, package, top, frozenset()) if scan.source.is_dir(top) else {package: top}
            found |= {package: modules} if modules else {}
    return found
