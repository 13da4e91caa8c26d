"""The flags that link a library."""

import os

from ixprobe.report.model import Library


def link_flags(library: Library) -> list[str]:
    """`-l:` names the exact file, which serves versioned libraries and Python modules alike."""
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
    """Each library's link flags once, in order."""
    flags = [flag for group in dict.fromkeys(map(tuple, groups)) for flag in group]
    if "-Xlinker" in flags:  # it pairs with the word after it, so repeats must stay
        return flags
    return list(dict.fromkeys(flags))
