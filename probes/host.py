"""The host probe: the system, and what its loader and interpreter bring to a library."""

import os
import re
import struct
from collections.abc import Callable

from ixprobe import Probe
from ixprobe.elf.layout import BadElf, Layout
from ixprobe.elf.search_path import parse_cache
from ixprobe.errors import describe
from ixprobe.report.model import Fact, Host, Loader
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.text import version_key

from . import stack
from .profile import profiles

_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX")
_CACHE = "/etc/ld.so.cache"


def _text(scan: Scan, path: str) -> str:
    return scan.source.read_text(path) if scan.source.is_file(path) else ""


def _os(scan: Scan) -> Fact:
    for path in ("/etc/os-release", "/usr/lib/os-release"):
        if name := re.search(r'^PRETTY_NAME="?([^"\n]+)', _text(scan, path), re.MULTILINE):
            return Fact(name[1], path)
    return Fact(None, "no os-release file")


def _machine(scan: Scan) -> Fact:
    python = scan.once(stack.find).python
    for path in (*([python.executable] if python else []), "/bin/sh"):
        try:
            with scan.source.open(path) as file:
                return Fact(Layout(file).machine, path)
        except (BadElf, OSError):
            continue
    return Fact(None, "neither a Python nor /bin/sh could be read")


def _container(scan: Scan) -> Fact:
    if scan.source.kind == "image":
        return Fact("image", "--root")
    for path, kind in (("/.dockerenv", "docker"), ("/run/.containerenv", "podman"), ("/.singularity.d", "apptainer")):
        if scan.source.exists(path):
            return Fact(kind, path)
    if "KUBERNETES_SERVICE_HOST" in scan.environment:
        return Fact("kubernetes", "$KUBERNETES_SERVICE_HOST is set")
    return Fact("no", "no container marker was found")


def find_loader(scan: Scan) -> Loader:
    source, machine = scan.source, _machine(scan).value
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
    preload = re.findall(r"[^\s:]+", scan.environment.get("LD_PRELOAD", "") + " " + _text(scan, "/etc/ld.so.preload"))
    return Loader(library_path, preload, defaults, cache)


def _runtime(scan: Scan, soname: str, version_in: Callable[[bytes], bytes | None]) -> Fact:
    loader = scan.once(find_loader)
    on_path = [f"{folder}/{soname}" for folder in loader.library_path]
    by_default = [f"{folder}/{soname}" for folder in loader.default_folders]
    for path in filter(scan.source.is_file, (*on_path, *loader.cache.get(soname, []), *by_default)):
        try:
            version = version_in(scan.source.local_file(path).read_bytes())
        except OSError as error:
            return Fact(None, f"{path}: {describe(error)}")
        return Fact(version.decode() if version else None, path)
    return Fact(None, f"no {soname} is on the loader's path")


def _glibc_release(data: bytes) -> bytes | None:
    match = re.search(rb"release version (\d+\.\d+)", data)
    return match[1] if match else None


def _newest_glibcxx(data: bytes) -> bytes | None:
    return max(re.findall(rb"GLIBCXX_\d[\d.]*", data), key=lambda name: version_key(name.decode()), default=None)


def run(scan: Scan) -> Host | None:
    if scan.source.kind == "files":
        return None
    allowed = [*_VARIABLES, *(name for profile in profiles() for name in profile.roots.variables)]
    return Host(
        os=_os(scan),
        machine=_machine(scan),
        glibc=_runtime(scan, "libc.so.6", _glibc_release),
        libstdcxx=_runtime(scan, "libstdc++.so.6", _newest_glibcxx),
        container=_container(scan),
        environment={name: scan.environment[name] for name in allowed if name in scan.environment},
        python=scan.once(stack.find).python,
        loader=scan.once(find_loader),
    )


probe = Probe("host", with_scan(run), "the OS, C and C++ runtimes, loader paths and target interpreter")
