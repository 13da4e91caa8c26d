"""The linker flags for linking against a scanned library."""

import os

from ixprobe.report.model import Library


def link_flags(library: Library) -> list[str]:
    """Return the flags that link the library and let the loader find it at run time.

    `-l:` names the exact file, so it also works for versioned libraries and Python modules. A library that is known
    only from a symbol dump has no folder, so it gets no `-L` and no rpath.
    """
    if library.dump and ".so" in library.name:
        return [f"-l:{library.name}"]
    if library.dump:
        return [f"-l{library.name.removeprefix('lib')}"]
    folder = os.path.dirname(library.path)
    rpath = [f"-Wl,-rpath,{folder}"]
    if "," in folder:  # -Wl splits at commas
        rpath = ["-Xlinker", f"-rpath={folder}"]
    return [f"-L{folder}", f"-l:{library.name}", *rpath]


def merged_flags(groups: list[list[str]]) -> list[str]:
    """Join the link flags of several libraries, in order and without duplicates."""
    flags: list[str] = []
    for group in dict.fromkeys(map(tuple, groups)):
        flags.extend(group)
    if "-Xlinker" in flags:  # it pairs with the word after it, so repeats must stay
        return flags
    return list(dict.fromkeys(flags))
