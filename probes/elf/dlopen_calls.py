"""The binaries that a package opens itself, so that its others can do without a run path.

Only the text of Python files is looked at, and mostly of those around its binaries: nothing is parsed or run.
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
_TEXT = re.compile(r"""['"]([\w./*{}+-]{3,200})['"]""")
_GLOBALLY = "RTLD_GLOBAL"
_SHORTEST_STEM = 5


def _package_folders(context: StackContext, binary: str) -> list[str]:
    """From the outermost package down to the binary's own folder."""
    above = list(map(str, reversed(PurePosixPath(binary).parents)))
    importable = (each for each in above if os.path.basename(each).isidentifier())
    outermost = next((each for each in importable if context.files.is_file(f"{each}/__init__.py")), None)
    if outermost is None:
        return []
    return above[above.index(outermost) :]


def _names(text: str, library: str) -> bool:
    """Whether a string in the source stands for this file: its name, its stem, or a pattern on its name."""
    word, name = os.path.basename(text), os.path.basename(library)
    stem = paths.library_stem(name)
    if word in (name, stem, f"{stem}.so") or (len(word) >= _SHORTEST_STEM and f"lib{word}" == stem):
        return True
    fixed_start = re.split(r"[*{]", word)[0]
    return fixed_start != word and len(fixed_start) >= _SHORTEST_STEM and name.startswith(fixed_start)


def _opened(collector: Collector, package: str, source: str) -> Iterator[str]:
    texts = set(_TEXT.findall(source))
    own = collector.inventory.libraries_in(package)
    if any(re.fullmatch(r"(lib)?\*\.so[.*]*", os.path.basename(text)) for text in texts):
        yield from (path for path in own if os.path.basename(path).startswith("lib"))
    yield from (path for path in own if any(_names(text, path) for text in texts))
    for text in filter(paths.is_shared_object_name, texts):
        name = os.path.basename(text)
        yield from collector.add_copies(text)[:1] or [path for path in collector.libraries if path.endswith(f"/{name}")]


def _in_python(context: StackContext, collector: Collector, package: str, file: str) -> Opening | None:
    with context.open(file) as opened:
        text = opened.read(limits.PYTHON_FILE_BYTES).decode(errors="replace")
    if not any(sign in text for sign in _SIGNS):  # far quicker than the patterns, and nearly no file has one
        return None
    source = _COMMENT.sub("", text)
    module_names = sorted({name.rpartition(".")[2] for name in _OPENS_A_MODULE.findall(source)})
    libraries: set[str] = set()
    if _OPENS_A_LIBRARY.search(source):
        libraries.update(filter(None, map(collector.inventory.add, list(_opened(collector, package, source)))))
    if not libraries and not module_names:
        return None
    return Opening(file, package, sorted(libraries), for_everyone=_GLOBALLY in source, module_names=module_names)


def _counts_on_global_loading(context: StackContext, binary: str) -> bool:
    """Compiled code that speaks of it arranges its own loading, in a way that cannot be read."""
    if paths.module_suffix(binary) in (None, ".so") or context.files.size(binary) > limits.MIB:
        return False
    with context.open(binary) as file:
        return _GLOBALLY.encode() in file.read()


def _needs_a_library_off_its_path(collector: Collector, package: str, library: Library) -> bool:
    """One of its own package. Some code there must then open that first, and it may stand anywhere."""
    searched = {os.path.normpath(expand_origin(each, library.path)) for each in library.runpath or library.rpath}
    own = [path for path in collector.inventory.libraries_in(package) if os.path.basename(path) in library.needed]
    found = {os.path.basename(path) for path in own if os.path.dirname(path) in searched}
    return any(os.path.basename(path) not in found for path in own)


def find(context: StackContext, collector: Collector, binaries: Iterable[str]) -> list[Opening]:
    """What they open is added to the inventory."""
    found: list[Opening | None] = []
    folders: dict[str, set[str]] = defaultdict(set)
    read_whole: set[str] = set()
    for binary in binaries:
        around = _package_folders(context, binary)
        # The profile tells what torch opens.
        if around and os.path.basename(around[0]) != profiles.tensor_library().package:
            folders[around[0]].update(around)
            if _needs_a_library_off_its_path(collector, around[0], collector.libraries[binary]):
                read_whole.add(around[0])
            if _counts_on_global_loading(context, binary):
                found.append(Opening(binary, around[0], libraries=[], for_everyone=True))
    for package in read_whole:
        folders[package].update(folder for folder, _ in context.files.walk(package, lambda *_: None))
    for package, with_openers in folders.items():
        files = (file for folder in with_openers for file in context.glob(folder, "*.py"))
        found += [_in_python(context, collector, package, file) for file in filter(context.files.is_file, files)]
    return sorted(filter(None, found), key=lambda opening: opening.by)
