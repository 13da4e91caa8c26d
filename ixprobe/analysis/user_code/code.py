"""Read the files, folders and wheels that the user gives, and sort them into Python, C++, object files and binaries."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ixprobe.findings.gap import Gap
from ixprobe.formats.cxx.declarations import Unit, read_unit
from ixprobe.formats.cxx.op_definitions import defined_ops
from ixprobe.scanning.given_paths import of_files
from ixprobe.scanning.source import Source
from ixprobe.support import limits, paths
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import read_user_text

_CXX_SUFFIXES = tuple(".h .hh .hpp .hxx .h++ .cuh .inl .c .cc .cpp .cxx .c++ .cu .hip".split())
_BUILD_FILES = ("setup.py", "pyproject.toml", "CMakeLists.txt")
_OBJECT_SUFFIXES = (".o", ".a")
_NOT_SOURCE = ("__pycache__", "node_modules", "site-packages", "dist-packages")


@dataclass(frozen=True)
class PythonFile:
    """One of the user's Python files, with its dotted module name and its source."""

    path: str
    module: str
    text: str
    is_checked: bool  # false for a file that is read only because it shares a package with a checked one


@dataclass
class Code:
    """The contents of the paths that the user gave, by kind."""

    binaries: list[str] = field(default_factory=list)  # libraries, and folders and wheels that may contain some
    python: dict[str, PythonFile] = field(default_factory=dict)  # by module name
    cxx: dict[str, Unit] = field(default_factory=dict)  # by path
    objects: list[str] = field(default_factory=list)  # object files and archives
    named: set[str] = field(default_factory=set)  # the paths that the user gave
    with_python: set[str] = field(default_factory=set)  # the given paths that are or contain Python files
    runnable: set[str] = field(default_factory=set)  # real paths of the Python files and libraries; none may be run
    ops_in_source: set[str] = field(default_factory=set)  # the torch ops that the project's C++ defines
    unread: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_source(self) -> bool:
        """Tell whether there is any Python, C++ or object file to check."""
        return bool(self.with_python or self.cxx or self.objects)

    def mentions_any(self, packages: list[str]) -> bool:
        """Tell whether the text of any Python file has the name of one of these packages."""
        return any(package in file.text for file in self.python.values() for package in packages)


def _is_an_environment(source: Source, folder: str) -> bool:
    """Tell whether the folder holds installed packages or caches, as a virtualenv or site-packages does."""
    if folder.endswith(".whl"):
        return False
    is_site = os.path.basename(folder) in _NOT_SOURCE or len(source.glob(folder, "*.dist-info")) > 1
    return is_site or source.exists(f"{folder}/pyvenv.cfg") or source.exists(f"{folder}/conda-meta")


def _files_in(source: Source, folder: str, seen: set[str]) -> Iterator[str]:
    """Yield the files under a folder, skipping hidden folders, environments and setuptools' copies under `build`.

    `seen` holds the real paths of the folders visited, so that a cycle of symlinks ends.
    """
    if source.resolve(folder) in seen:
        return
    seen.add(source.resolve(folder))
    for name in source.list_dir(folder):
        path = f"{folder}/{name}"
        is_built = os.path.basename(folder) == "build" and name.partition(".")[0] in ("lib", "temp", "bdist")
        if source.is_file(path):
            yield path
        elif source.is_dir(path) and not (name.startswith(".") or is_built or _is_an_environment(source, path)):
            yield from _files_in(source, path, seen)


def _import_root(source: Source, file: str, wheel: str | None) -> str:
    """Return the folder that must be on sys.path to import the file: the one above its outermost package."""
    if wheel:
        return wheel
    own_folder = os.path.dirname(file)
    folder = root = own_folder
    while os.path.basename(folder).isidentifier():
        if source.is_file(f"{folder}/__init__.py"):
            root = os.path.dirname(folder)
        elif folder == root and folder != own_folder:
            # This is the folder above a package. Below a package, a folder without __init__.py does not end the search.
            break
        folder = os.path.dirname(folder)
    return root


def _module_name(file: str, root: str) -> str:
    """Return the dotted name by which the file is imported from `root`."""
    parts = os.path.relpath(file, root).removesuffix(".py").split("/")
    return ".".join(part.replace(".", "_") for part in parts if part != "__init__") or "__init__"


class _Reader:
    """The builder of a `Code`, one given path at a time."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.code = Code()
        self._added: set[str] = set()
        self._packages: dict[str, str] = {}  # by top-level package folder, its import root

    def _add_python(self, path: str, root: str, *, is_checked: bool) -> None:
        """Read a Python file once. If a checked file cannot be read, record a gap."""
        if path in self._added:
            return
        self._added.add(path)
        self.code.runnable.add(os.path.realpath(path))
        module = _module_name(path, root)
        if "." in module or path.endswith("/__init__.py"):
            top_package = os.path.relpath(path, root).partition("/")[0]
            self._packages.setdefault(f"{root}/{top_package}", root)
        while module in self.code.python:  # scripts in different folders may have the same name
            module += "_"
        try:
            if self._source.size(path) > limits.PYTHON_FILE_BYTES:
                raise InputError(f"larger than the limit of {limits.PYTHON_FILE_BYTES // limits.MIB} MiB")
            text = importlib.util.decode_source(self._source.read_bytes(path))
        except (OSError, SyntaxError, ValueError, InputError) as error:
            if is_checked:
                self.code.unread.append(Gap("check", "module", path, f"it could not be read: {describe(error)}"))
            return
        self.code.python[module] = PythonFile(path, module, text, is_checked)

    def _add_cxx(self, path: str) -> None:
        text = read_user_text(Path(path), limits.PYTHON_FILE_BYTES)
        self.code.cxx[path] = read_unit(text, is_c=path.endswith(".c"))
        self.code.ops_in_source |= defined_ops(text)

    def _add_folder(self, folder: str, *, with_cxx: bool) -> None:
        """Add the Python files of a folder or wheel, and with `with_cxx` the C++ files of a folder."""
        if _is_an_environment(self._source, folder):
            self.code.notes.append(f"{folder} is a whole environment, so only its binaries are checked")
            return
        wheel = folder if folder.endswith(".whl") else None
        for path in _files_in(self._source, folder, seen=set()):
            if path.endswith(".py"):
                self.code.with_python.add(folder)
                self._add_python(path, _import_root(self._source, path, wheel), is_checked=True)
            elif with_cxx and not wheel and path.lower().endswith(_CXX_SUFFIXES):
                self._add_cxx(path)
            elif paths.is_shared_object_name(path):
                self.code.runnable.add(os.path.realpath(path))

    def add(self, path: str, *, with_cxx: bool) -> None:
        """Add one path that the user gave. A file of no known kind is taken for a binary."""
        self.code.named.add(path)
        if self._source.is_dir(path):
            self.code.binaries.append(path)
            self._add_folder(path, with_cxx=with_cxx)
        elif path.endswith(".py"):
            self.code.with_python.add(path)
            self._add_python(path, _import_root(self._source, path, wheel=None), is_checked=True)
        elif path.lower().endswith(_CXX_SUFFIXES):
            self._add_cxx(path)
        elif path.endswith(_OBJECT_SUFFIXES) and not paths.is_shared_object_name(path):
            self.code.objects.append(path)
        else:
            self.code.binaries.append(path)
            self.code.runnable.add(os.path.realpath(path))

    def _project_folder(self, package: str) -> str:
        """Return the folder that holds a package and its build files, or else the package's own."""
        above = os.path.dirname(package)
        for folder in (above, os.path.dirname(above)):  # the second is for a src/ layout
            is_a_project = any(self._source.is_file(f"{folder}/{name}") for name in _BUILD_FILES)
            if is_a_project and not _is_an_environment(self._source, above):
                return folder
        return package

    def add_ops_in_source(self) -> None:
        """Note the ops that the C++ beside the user's Python defines. They exist once the project is built."""
        folders = {*map(self._project_folder, self._packages), *filter(self._source.is_dir, self.code.with_python)}
        seen: set[str] = set()
        for folder in sorted(folders):
            for path in _files_in(self._source, folder, seen):
                if path.lower().endswith(_CXX_SUFFIXES) and self._source.size(path) < limits.PYTHON_FILE_BYTES:
                    self.code.ops_in_source |= defined_ops(self._source.read_bytes(path).decode(errors="replace"))

    def add_the_rest_of_packages(self) -> None:
        """Read the other files of each checked file's package, so that imports within the package resolve."""
        for folder, root in list(self._packages.items()):
            for path in _files_in(self._source, folder, seen=set()):
                if path.endswith(".py"):
                    self._add_python(path, root, is_checked=False)


def read(given: Sequence[str], *, cxx_in_folders: bool = False) -> Code:
    """Read the given paths. C++ files inside folders are included only with `cxx_in_folders`."""
    with contextlib.closing(of_files(given)) as source:
        reader = _Reader(source)
        for path in dict.fromkeys(source.given):
            reader.add(path, with_cxx=cxx_in_folders)
        reader.add_the_rest_of_packages()
        if any("ops" in file.text for file in reader.code.python.values()):
            reader.add_ops_in_source()
    return reader.code
