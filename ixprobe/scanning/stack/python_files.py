"""List the modules of the Python packages that a scan reads, with the file of each."""

import os
import re

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.scanning.scan import Scan
from ixprobe.scanning.stack import discovery
from ixprobe.support import paths
from ixprobe.support.errors import describe

# A later suffix wins over an earlier one. `import` never loads a stub, but a stub may be a module's only file.
_SUFFIXES_BY_PRIORITY = (".pyi", ".pyc", ".py", ".so")


class _ModuleLister:
    """A walker of package folders that follows the rules of `import`."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._source = scan.source
        self._site = scan.once(discovery.find).site

    def _init_names(self, path: str) -> list[str] | None:
        """Return the module names in a binary's `PyInit_` symbols, or None if they cannot be read.

        They come from its string table, so that importing need not wait for the elf probe.
        """
        try:
            with self._source.open(path) as file:
                strings = Layout(file).dynamic_strings()
        except (OSError, BadElf):
            return None
        if not strings:
            return None
        return [name.decode() for name in re.findall(rb"PyInit_(\w+)\0", strings)]

    def _is_compiled_module(self, path: str) -> bool:
        """Tell whether a shared object is an extension module that the interpreter can import."""
        if not self._site.can_import(path):
            return False
        if paths.module_suffix(path) != ".so":
            return True
        # A bare x.so may be a plain library, such as libixformer.so; its init functions tell.
        is_named_as_library = os.path.basename(path).startswith("lib")
        names = self._init_names(path)
        if names is None:
            return not is_named_as_library
        if paths.module_stem(path) in names:
            return True
        return bool(names) and not is_named_as_library

    def _module_files_in(self, folder: str, names: list[str]) -> dict[str, str]:
        """Return the module files directly in a folder, by module name."""
        compiled = {paths.module_stem(name) for name in names if paths.module_suffix(name)}
        files = {}
        for suffix in _SUFFIXES_BY_PRIORITY:
            for name in names:
                if not name.endswith(suffix):
                    continue
                stem = paths.module_stem(name)
                path = f"{folder}/{name}"
                if suffix == ".so":
                    is_module = self._is_compiled_module(path)
                elif suffix == ".pyi" and stem in compiled:
                    is_module = False  # a stub must not hide that the module was built for another Python
                else:
                    is_module = name == stem + suffix
                if is_module and stem.isidentifier():
                    files[stem] = path
        return files

    def modules(self, package: str, folder: str, seen: frozenset[str] = frozenset()) -> dict[str, str]:
        """Return the file of each module under a package's folder. A namespace package maps to its folder.

        `seen` holds the real folders above this one, and stops symlink loops.
        """
        real = self._source.resolve(folder)
        if real in seen:
            return {}
        try:
            names = self._source.list_dir(folder)
        except OSError as error:
            self._scan.gap("module", package, f"{folder} cannot be listed: {describe(error)}")
            return {package: f"{folder}/__init__.py"}
        files = self._module_files_in(real, names)
        init = files.pop("__init__", None)
        modules = {f"{package}.{stem}": path for stem, path in files.items()}
        for name in names:
            if name.isidentifier() and name != "__pycache__" and self._source.is_dir(f"{real}/{name}"):
                inner_name = f"{package}.{name}"
                inner = self.modules(inner_name, f"{real}/{name}", seen | {real})
                # A regular package wins over a module of the same name, and a module wins over a plain folder.
                if _is_importable(inner.get(inner_name)) or not _is_importable(modules.get(inner_name)):
                    modules |= inner
        if not modules and not init:
            return {}
        return {package: init or real, **modules}

    def package(self, name: str) -> dict[str, str]:
        """Return the file of each module in a top-level package. If it is not importable, look for its stub."""
        modules: dict[str, str] = {}
        for portion in reversed(self._site.portions(name)):  # the first on the path wins
            if self._source.is_dir(portion):
                modules |= self.modules(name, portion)
            else:
                modules[name] = portion
        if not modules:
            stubs = [f"{folder}/{name}.pyi" for folder in self._site.folders]
            for stub in filter(self._source.is_file, stubs):
                modules.setdefault(name, stub)
        return modules


def _is_importable(file: str | None) -> bool:
    return file is not None and file.endswith((".py", ".pyc", ".so"))


def find(scan: Scan) -> dict[str, dict[str, str]]:
    """Return the file of each module, by package and then by module name. Packages without modules are left out."""
    lister = _ModuleLister(scan)
    packages = {name: lister.package(name) for name in scan.once(discovery.find).api_packages}
    return {name: modules for name, modules in packages.items() if modules}
