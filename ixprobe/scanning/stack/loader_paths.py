"""The machine, and the places where its loader looks."""

import os
import re
import struct

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.formats.elf.search_path import parse_cache
from ixprobe.report.model import Fact, Loader
from ixprobe.scanning.context import Scan
from ixprobe.scanning.stack import discovery as stack
from ixprobe.support.errors import describe

_CACHE = "/etc/ld.so.cache"


def text_of(scan: Scan, path: str) -> str:
    return scan.source.read_text(path) if scan.source.is_file(path) else ""


def find_machine(scan: Scan) -> Fact:
    python = scan.once(stack.find).python
    for path in (*([python.executable] if python else []), "/bin/sh"):
        try:
            with scan.source.open(path) as file:
                return Fact(Layout(file).machine, path)
        except (BadElf, OSError):
            continue
    return Fact(None, "neither a Python nor /bin/sh could be read")


def find_loader(scan: Scan) -> Loader:
    source, machine = scan.source, find_machine(scan).value
    cache: dict[str, list[str]] = {}
    if source.exists(_CACHE):
        try:
            cache = parse_cache(source.local_file(_CACHE).read_bytes())
        except (OSError, ValueError, struct.error) as error:
            scan.gap("fact", _CACHE, f"could not be read: {describe(error)}")
    # Debian's loader searches its multiarch folders and never lib64; the others do the reverse.
    multiarch = [f"/lib/{machine}-linux-gnu", f"/usr/lib/{machine}-linux-gnu"]
    defaults = [*(multiarch if any(map(source.is_dir, multiarch)) else ["/lib64", "/usr/lib64"]), "/lib", "/usr/lib"]
    variable = scan.environment.get("LD_LIBRARY_PATH", "")
    library_path = [os.path.abspath(entry) for entry in re.split("[:;]", variable) if entry]
    if source.kind == "image":  # an image's ENV is not in its files, and every SDK image sets this
        library_path = scan.once(stack.find).library_dirs
    preload = re.findall(r"[^\s:]+", scan.environment.get("LD_PRELOAD", "") + " " + text_of(scan, "/etc/ld.so.preload"))
    return Loader(library_path, preload, defaults, cache)
