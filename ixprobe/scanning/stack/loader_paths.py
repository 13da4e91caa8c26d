"""Find the scanned host's CPU architecture, and the places where its dynamic loader looks for libraries."""

import os
import re
import struct

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.formats.elf.search_path import parse_cache
from ixprobe.report.model import Fact, Loader
from ixprobe.scanning import children
from ixprobe.scanning.scan import Scan
from ixprobe.scanning.stack import discovery, entry_script
from ixprobe.support.errors import describe

_CACHE = "/etc/ld.so.cache"
_PRELOAD = "/etc/ld.so.preload"
_NO_FOLDER = "/nonexistent"


def find_machine(scan: Scan) -> Fact:
    """Return the CPU architecture, from the ELF header of the interpreter or else of /bin/sh."""
    programs = ["/bin/sh"]
    python = scan.once(discovery.find).python
    if python:
        programs.insert(0, python.executable)
    for path in programs:
        try:
            with scan.source.open(path) as file:
                return Fact(Layout(file).machine, path)
        except (BadElf, OSError):
            continue
    return Fact(None, "neither a Python nor /bin/sh could be read")


def _read_loader_cache(scan: Scan) -> dict[str, list[str]]:
    """Return the paths in ld.so.cache, by library name."""
    if not scan.source.exists(_CACHE):
        return {}
    try:
        return parse_cache(scan.source.read_bytes(_CACHE))
    except (OSError, ValueError, struct.error) as error:
        scan.gap("fact", _CACHE, f"could not be read: {describe(error)}")
        return {}


def _default_folders(scan: Scan) -> list[str]:
    """Return the folders that the loader searches last."""
    # Debian's loader searches its multiarch folders and never lib64; the others do the reverse.
    machine = scan.once(find_machine).value
    multiarch = [f"/lib/{machine}-linux-gnu", f"/usr/lib/{machine}-linux-gnu"]
    if any(map(scan.source.is_dir, multiarch)):
        return [*multiarch, "/lib", "/usr/lib"]
    return ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]


def _library_path(scan: Scan) -> list[str]:
    """Return the folders of LD_LIBRARY_PATH, with the SDK's added where the variable's final value is unknown."""
    sdk_folders = scan.once(discovery.find).library_dirs
    if scan.source.start is None:  # an image's ENV is not in its files, and every SDK image sets this
        return sdk_folders
    variable = scan.environment.get("LD_LIBRARY_PATH")
    folders = []
    if variable:
        # glibc splits at colons and semicolons. An empty entry, as `x:$UNSET` leaves one, is the working directory.
        folders = [scan.source.absolute(entry) for entry in re.split("[:;]", variable)]
    if entry_script.find_path_setter(scan.source):
        folders += sdk_folders
    return list(dict.fromkeys(folders))


def _preload(scan: Scan) -> list[str]:
    """Return the libraries that LD_PRELOAD and /etc/ld.so.preload name."""
    listed = scan.environment.get("LD_PRELOAD", "")
    if scan.source.is_file(_PRELOAD):
        listed += " " + scan.source.read_text(_PRELOAD)
    return re.findall(r"[^\s:]+", listed)


def _subfolders(scan: Scan) -> list[str] | None:
    """Ask this host's loader which subfolders it tries first. They depend on the processor and on glibc's version."""
    if scan.source.kind != "host":
        return None
    environment = {**os.environ, "LD_DEBUG": "libs", "LD_LIBRARY_PATH": _NO_FOLDER, "LD_PRELOAD": ""}
    outcome = children.run(["/bin/sh", "-c", ""], scan.options.timeout, environment)
    tried = re.search(rf"search path=({_NO_FOLDER}\S*)", outcome.stderr)
    if tried is None:
        return None
    return [folder.removeprefix(f"{_NO_FOLDER}/") for folder in tried[1].split(":") if folder != _NO_FOLDER]


def find_loader(scan: Scan) -> Loader:
    """Return the dynamic loader's search paths, preloads and cache."""
    return Loader(
        library_path=_library_path(scan),
        preload=_preload(scan),
        default_folders=_default_folders(scan),
        cache=_read_loader_cache(scan),
        subfolders=_subfolders(scan),
    )
