"""Find the libraries that a package opens itself with dlopen, so that its other binaries need no run path for them.

This searches the text of Python files, mostly those in the folders around the binaries. Nothing is parsed or run.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ixprobe import profiles
from ixprobe.formats.elf.search_path import expand_origin
from ixprobe.report.model import Library, Opening
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import limits, paths

from .collector import Collector

_OPENS_A_LIBRARY = re.compile(r"CDLL\(|LoadLibrary\(|load_lib\w*\(|dlopen\(")
_OPENS_A_MODULE = re.compile(r"""(?:spec_from_file_location|ExtensionFileLoader)\(\s*(?:name=)?['"]([\w.]+)""")
_SIGNS = ("CDLL(", "LoadLibrary(", "load_lib", "dlopen(", "spec_from_file_location(", "ExtensionFileLoader(")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_STRING_LITERAL = re.compile(r"""['"]([\w./*{}+-]{3,200})['"]""")
_RTLD_GLOBAL = "RTLD_GLOBAL"
_SHORTEST_STEM = 5


def _package_folders(context: StackContext, binary: str) -> list[str]:
    """Return the folders from a binary's outermost package down to its own folder; empty if it is in no package."""
    parents = list(map(str, reversed(PurePosixPath(binary).parents)))
    for depth, folder in enumerate(parents):
        if os.path.basename(folder).isidentifier() and context.files.is_file(f"{folder}/__init__.py"):
            return parents[depth:]
    return []


def _refers_to(literal: str, library: str) -> bool:
    """Tell whether a string literal refers to a library: by its file name, its stem, or a glob or format string."""
    word = os.path.basename(literal)
    name = os.path.basename(library)
    stem = paths.library_stem(name)
    if word in (name, stem, f"{stem}.so"):
        return True
    if len(word) >= _SHORTEST_STEM and f"lib{word}" == stem:
        return True
    fixed_start = re.split(r"[*{]", word)[0]
    return fixed_start != word and len(fixed_start) >= _SHORTEST_STEM and name.startswith(fixed_start)


def _libraries_named_in(collector: Collector, package: str, source: str) -> Iterator[str]:
    """Yield the libraries that the string literals in source text refer to, inside the package or outside it."""
    literals = set(_STRING_LITERAL.findall(source))
    in_package = collector.inventory.libraries_in(package)
    # A glob such as "lib*.so" stands for every library of the package.
    if any(re.fullmatch(r"(lib)?\*\.so[.*]*", os.path.basename(literal)) for literal in literals):
        yield from (path for path in in_package if os.path.basename(path).startswith("lib"))
    for path in in_package:
        if any(_refers_to(literal, path) for literal in literals):
            yield path
    for literal in filter(paths.is_shared_object_name, literals):
        copies = collector.add_copies(literal)
        if copies:
            yield copies[0]
        else:
            name = os.path.basename(literal)
            yield from [path for path in collector.libraries if path.endswith(f"/{name}")]


def _opening_in_file(context: StackContext, collector: Collector, package: str, file: str) -> Opening | None:
    """Return the libraries and extension modules that a Python file opens by path, or None if it opens none."""
    with context.open(file) as opened:
        text = opened.read(limits.PYTHON_FILE_BYTES).decode(errors="replace")
    if not any(sign in text for sign in _SIGNS):  # far quicker than the patterns, and nearly no file has one
        return None
    source = _COMMENT.sub("", text)
    module_names = sorted({name.rpartition(".")[2] for name in _OPENS_A_MODULE.findall(source)})
    libraries: set[str] = set()
    if _OPENS_A_LIBRARY.search(source):
        named = list(_libraries_named_in(collector, package, source))
        libraries.update(filter(None, map(collector.inventory.add, named)))
    if not libraries and not module_names:
        return None
    return Opening(file, package, sorted(libraries), for_everyone=_RTLD_GLOBAL in source, module_names=module_names)


def _mentions_rtld_global(context: StackContext, binary: str) -> bool:
    """Tell whether a small extension module contains the text RTLD_GLOBAL.

    Such a module arranges its own loading, in a way that cannot be read.
    """
    if paths.module_suffix(binary) in (None, ".so") or context.files.size(binary) > limits.MIB:
        return False
    with context.open(binary) as file:
        return _RTLD_GLOBAL.encode() in file.read()


def _needs_a_library_off_its_path(collector: Collector, package: str, library: Library) -> bool:
    """Tell whether a library needs another of its own package that its run path does not lead to.

    Some code in the package must then open that one first, and that code may be in any file.
    """
    run_path = library.runpath or library.rpath  # the loader ignores RPATH if RUNPATH is set
    searched = {os.path.normpath(expand_origin(entry, library.path)) for entry in run_path}
    needed = [path for path in collector.inventory.libraries_in(package) if os.path.basename(path) in library.needed]
    reachable = {os.path.basename(path) for path in needed if os.path.dirname(path) in searched}
    return any(os.path.basename(path) not in reachable for path in needed)


def _python_files_in(context: StackContext, folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        yield from filter(context.files.is_file, context.glob(folder, "*.py"))


def find(context: StackContext, collector: Collector, binaries: Iterable[str]) -> list[Opening]:
    """Return the files that open libraries in these binaries' packages, and add those libraries to the inventory."""
    openings: list[Opening] = []
    folders_to_search: dict[str, set[str]] = defaultdict(set)  # by the package's top folder
    searched_whole: set[str] = set()
    for binary in binaries:
        folders = _package_folders(context, binary)
        if not folders:
            continue
        package = folders[0]
        if os.path.basename(package) == profiles.tensor_library().package:  # the profile tells what torch opens
            continue
        folders_to_search[package].update(folders)
        if _needs_a_library_off_its_path(collector, package, collector.libraries[binary]):
            searched_whole.add(package)
        if _mentions_rtld_global(context, binary):
            openings.append(Opening(binary, package, libraries=[], for_everyone=True))
    for package in searched_whole:
        folders_to_search[package].update(folder for folder, _ in context.files.walk(package, lambda *_: None))
    for package, package_folders in folders_to_search.items():
        for file in _python_files_in(context, package_folders):
            opening = _opening_in_file(context, collector, package, file)
            if opening:
                openings.append(opening)
    return sorted(openings, key=lambda opening: opening.by)
