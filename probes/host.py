"""The host probe: the operating system, the C and C++ runtimes, the loader's paths and the interpreter."""

import itertools
import os
import re
from collections.abc import Callable

from ixprobe import profiles
from ixprobe.report.model import Fact, Host
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.errors import describe
from ixprobe.support.text import version_key

_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "GLIBC_TUNABLES",
)
_CONTAINER_MARKERS = {"/.dockerenv": "docker", "/run/.containerenv": "podman", "/.singularity.d": "apptainer"}


def _os_name(context: StackContext) -> Fact:
    """Return the system's name from its os-release file."""
    for path in filter(context.files.is_file, ("/etc/os-release", "/usr/lib/os-release")):
        name = re.search(r'^PRETTY_NAME="?([^"\n]+)', context.files.read_text(path), re.MULTILINE)
        if name:
            return Fact(name[1], path)
    return Fact(None, "no os-release file")


def _container_kind(context: StackContext) -> Fact:
    """Return the kind of container that the scanned system is in, or `no`."""
    if context.source == "image":
        return Fact("image", "its archive" if context.layers else "--root")
    for path, kind in _CONTAINER_MARKERS.items():
        if context.files.exists(path):
            return Fact(kind, path)
    if "KUBERNETES_SERVICE_HOST" in context.environment:
        return Fact("kubernetes", "$KUBERNETES_SERVICE_HOST is set")
    return Fact("no", "no container marker was found")


def _runtime_version(context: StackContext, soname: str, version_in: Callable[[bytes], str | None]) -> Fact:
    """Return the version of the copy of a library that the loader would pick. `version_in` reads it from bytes."""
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
    """Return the version in the banner that libc.so.6 prints when it is run."""
    match = re.search(rb"release version (\d+\.\d+)", data)
    return match[1].decode() if match else None


def _newest_glibcxx(data: bytes) -> str | None:
    """Return the newest GLIBCXX symbol version in libstdc++."""
    names: list[str] = [name.decode() for name in re.findall(rb"GLIBCXX_\d[\d.]*", data)]
    return max(names, key=version_key, default=None)


def _note_missing_stack(context: StackContext) -> None:
    """Record a gap if none of the stack's packages is installed.

    An SDK alone does not count: it usually means that the packages are in another interpreter.
    """
    marks = profiles.packages().marks_a_stack
    if any(map(context.stack.site.winner, [*marks, *context.stack.requested])):
        return
    python = context.stack.python
    where = "no Python was found"
    if python:
        where = f"{python.path} has none of {', '.join(marks)}"
    context.gap("the stack", f"no stack found: {where}; name its interpreter with --python", kind="stack")


def _recorded_variables(context: StackContext) -> dict[str, str]:
    """Return the only environment variables that this probe puts into the report."""
    names = list(_VARIABLES)
    for vendor in profiles.vendors():
        names += vendor.roots.variables
        if vendor.devices.override:
            pattern = re.escape(vendor.devices.override.variable) + r"(_\d+)?"
            names += sorted(name for name in context.environment if re.fullmatch(pattern, name))
    return {name: context.environment[name] for name in names if name in context.environment}


def _c_compiler(context: StackContext) -> Fact | None:
    """Return the C compiler that a just-in-time build would run, or None where the environment is not known."""
    if context.start is None:
        return None
    named = context.environment.get("CC", "").split()[:1]
    programs = named or profiles.tensor_library().triton.compilers
    folders = filter(None, context.environment.get("PATH", "").split(":"))
    for folder, program in itertools.product(folders, programs):
        path = os.path.join(context.start.folder, folder, program)
        if context.files.is_file(path):
            return Fact(path, "$CC" if named else "PATH")
    if named:
        return Fact(None, f"$CC names {named[0]}, which is not there")
    return Fact(None, f"$CC is not set, and PATH has no {' or '.join(programs)}")


def _python_header(context: StackContext) -> Fact | None:
    python = context.stack.python
    if python is None or python.headers is None:
        return None
    header = f"{python.headers}/Python.h"
    if context.files.is_file(header):
        return Fact(header, "the interpreter")
    return Fact(None, f"{header} is not there")


def run(context: StackContext) -> Host | None:
    """Describe the host or image, or return None if only given files are scanned."""
    if context.source == "files":
        return None
    _note_missing_stack(context)
    return Host(
        os=_os_name(context),
        machine=context.machine,
        glibc=_runtime_version(context, "libc.so.6", _glibc_release),
        libstdcxx=_runtime_version(context, "libstdc++.so.6", _newest_glibcxx),
        container=_container_kind(context),
        environment=_recorded_variables(context),
        python=context.stack.python,
        loader=context.loader,
        c_compiler=_c_compiler(context),
        python_header=_python_header(context),
    )


probe = Probe("host", run, "the OS, C and C++ runtimes, loader paths and target interpreter")
