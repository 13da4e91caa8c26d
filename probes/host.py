"""The host probe: the system, and what its loader and interpreter bring to a library."""

import re
from collections.abc import Callable

from ixprobe import Probe
from ixprobe.profiles import profiles
from ixprobe.report.model import Fact, Host
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.stack import discovery as stack
from ixprobe.scanning.stack.loader_paths import find_loader, find_machine, text_of
from ixprobe.support.errors import describe
from ixprobe.support.text import version_key

_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX")


def _os(scan: Scan) -> Fact:
    for path in ("/etc/os-release", "/usr/lib/os-release"):
        if name := re.search(r'^PRETTY_NAME="?([^"\n]+)', text_of(scan, path), re.MULTILINE):
            return Fact(name[1], path)
    return Fact(None, "no os-release file")


def _container(scan: Scan) -> Fact:
    if scan.source.kind == "image":
        return Fact("image", "--root")
    for path, kind in (("/.dockerenv", "docker"), ("/run/.containerenv", "podman"), ("/.singularity.d", "apptainer")):
        if scan.source.exists(path):
            return Fact(kind, path)
    if "KUBERNETES_SERVICE_HOST" in scan.environment:
        return Fact("kubernetes", "$KUBERNETES_SERVICE_HOST is set")
    return Fact("no", "no container marker was found")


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
        machine=find_machine(scan),
        glibc=_runtime(scan, "libc.so.6", _glibc_release),
        libstdcxx=_runtime(scan, "libstdc++.so.6", _newest_glibcxx),
        container=_container(scan),
        environment={name: scan.environment[name] for name in allowed if name in scan.environment},
        python=scan.once(stack.find).python,
        loader=scan.once(find_loader),
    )


probe = Probe("host", with_scan(run), "the OS, C and C++ runtimes, loader paths and target interpreter")
