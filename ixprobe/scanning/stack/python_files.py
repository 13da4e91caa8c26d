"""The files of the Python packages that a scan reads."""

import os
import re

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.scanning.scan import Scan
from ixprobe.scanning.stack import discovery
from ixprobe.support import paths
from ixprobe.support.errors import describe

# The later one wins. `import` never takes a stub, but one may be all that there is to see of a module.
_WEAKEST_FIRST = (".pyi", ".pyc", ".py", ".so")


class _Lister:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._source = scan, scan.source
        self._site = scan.once(discovery.find).site

    def _init_names(self, path: str) -> list[str] | None:
        """From its string table, so that importing need not wait for the elf probe. None if that cannot be read."""
        try:
            with self._source.open(path) as file:
                strings = Layout(file).dynamic_strings()
        except (OSError, BadElf):
            return None
        if not strings:
            return None
        return [name.decode() for name in re.findall(rb"PyInit_(\w+)\0", strings)]

    def _is_compiled_module(self, path: str) -> bool:
        if not self._site.can_import(path):
            return False
        if paths.module_suffix(path) != ".so":
            return True
        # A bare x.so may be a plain library, such as libixformer.so; its init functions tell.
        is_named_as_library = os.path.basename(path).startswith("lib")
        names = self._init_names(path)
        if names is None:
            return not is_named_as_library
        return paths.module_stem(path) in names or (bool(names) and not is_named_as_library)

    def _own_files(self, folder: str, names: list[str]) -> dict[str, str]:
        """The module files directly in a folder, by their stems."""
        compiled = {paths.module_stem(name) for name in names if paths.module_suffix(name)}
        found = {}
        for suffix in _WEAKEST_FIRST:
            for name in (name for name in names if name.endswith(suffix)):
                stem, path = paths.module_stem(name), f"{folder}/{name}"
                if suffix == ".so":
                    is_module = self._is_compiled_module(path)
                else:  # the stub of a module that is built for another Python makes it no less absent
                    is_module = name == stem + suffix and not (suffix == ".pyi" and stem in compiled)
                if is_module and stem.isidentifier():
                    found[stem] = path
        return found

    def modules(self, package: str, folder: str, seen: frozenset[str] = frozenset()) -> dict[str, str]:
        """Module names and their files. A folder without __init__.py has itself for a file."""
        real = self._source.resolve(folder)
        if real in seen:
            return {}
        try:
            names = self._source.list_dir(folder)
        except OSError as error:
            self._scan.gap("module", package, f"{folder} cannot be listed: {describe(error)}")
            return {package: f"{folder}/__init__.py"}
        files = self._own_files(real, names)
        init = files.pop("__init__", None)
        found = {f"{package}.{stem}": path for stem, path in files.items()}
        for name in names:
            if name.isidentifier() and name != "__pycache__" and self._source.is_dir(f"{real}/{name}"):
                inner_name = f"{package}.{name}"
                inner = self.modules(inner_name, f"{real}/{name}", seen | {real})
                # A package beats a module of its name, and a module beats a mere folder.
                if _is_importable(inner.get(inner_name)) or not _is_importable(found.get(inner_name)):
                    found |= inner
        if not found and not init:
            return {}
        return {package: init or real, **found}

    def package(self, name: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for portion in reversed(self._site.portions(name)):  # the first on the path wins
            if self._source.is_dir(portion):
                found |= self.modules(name, portion)
            else:
                found[name] = portion
        if not found:
            for stub in filter(self._source.is_file, (f"{folder}/{name}.pyi" for folder in self._site.folders)):
                found.setdefault(name, stub)
        return found


def _is_importable(file: str | None) -> bool:
    return file is not None and file.endswith((".py", ".pyc", ".so"))


def find(scan: Scan) -> dict[str, dict[str, str]]:
    lister = _Lister(scan)
    packages = {name: lister.package(name) for name in scan.once(discovery.find).api_packages}
    return {name: modules for name, modules in packages.items() if modules}
