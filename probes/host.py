"""The host probe: the system, and what its loader and interpreter bring to a library."""

import re
from collections.abc import Callable

from ixprobe import profiles
from ixprobe.report.model import Fact, Host
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.errors import describe
from ixprobe.support.text import version_key

_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX")
_CONTAINER_MARKERS = {"/.dockerenv": "docker", "/run/.containerenv": "podman", "/.singularity.d": "apptainer"}


def _os(context: StackContext) -> Fact:
    for path in filter(context.files.is_file, ("/etc/os-release", "/usr/lib/os-release")):
        name = re.search(r'^PRETTY_NAME="?([^"\n]+)', context.files.read_text(path), re.MULTILINE)
        if name:
            return Fact(name[1], path)
    return Fact(None, "no os-release file")


def _container(context: StackContext) -> Fact:
    if context.source == "image":
        return Fact("image", "its archive" if context.layers else "--root")
    for path, kind in _CONTAINER_MARKERS.items():
        if context.files.exists(path):
            return Fact(kind, path)
    if "KUBERNETES_SERVICE_HOST" in context.environment:
        return Fact("kubernetes", "$KUBERNETES_SERVICE_HOST is set")
    return Fact("no", "no container marker was found")


def _runtime(context: StackContext, soname: str, version_in: Callable[[bytes], str | None]) -> Fact:
    loader = context.loader
    on_path = [f"{folder}/{soname}" for folder in loader.library_path]
    by_default = [f"{folder}/{soname}" for folder in loader.default_folders]
    for path in filter(context.files.is_file, (*on_path, *loader.cache.get(soname, []), *by_default)):
        try:
            with context.open(path) as file:
                return Fact(version_in(file.read()), path)
        except OSError as error:
            return Fact(None, f"{path}: {describe(error)}")
    return Fact(None, f"no {soname} is on the loader's path")


def _glibc_release(data: bytes) -> str | None:
    return next((match[1].decode() for match in re.finditer(rb"release version (\d+\.\d+)", data)), None)


def _newest_glibcxx(data: bytes) -> str | None:
    names: list[str] = [name.decode() for name in re.findall(rb"GLIBCXX_\d[\d.]*", data)]
    return max(names, key=version_key, default=None)


def _note_missing_stack(context: StackContext) -> None:
    """An SDK alone is no stack: the usual story is that its packages are in another interpreter."""
    marks = profiles.packages().marks_a_stack
    if any(map(context.stack.site.winner, [*marks, *context.stack.requested])):
        return
    python = context.stack.python
    where = "no Python was found"
    if python:
        where = f"{python.path} has none of {', '.join(marks)}"
    context.gap("the stack", f"no stack found: {where}; name its interpreter with --python", kind="stack")


def run(context: StackContext) -> Host | None:
    if context.source == "files":
        return None
    _note_missing_stack(context)
    allowed = [*_VARIABLES, *(name for vendor in profiles.vendors() for name in vendor.roots.variables)]
    allowed += [vendor.devices.override.variable for vendor in profiles.vendors() if vendor.devices.override]
    return Host(
        os=_os(context),
        machine=context.machine,
        glibc=_runtime(context, "libc.so.6", _glibc_release),
        libstdcxx=_runtime(context, "libstdc++.so.6", _newest_glibcxx),
        container=_container(context),
        environment={name: context.environment[name] for name in allowed if name in context.environment},
        python=context.stack.python,
        loader=context.loader,
    )


probe = Probe("host", run, "the OS, C and C++ runtimes, loader paths and target interpreter")
