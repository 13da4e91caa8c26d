"""Problems of a library as a whole: it is missing, too old, or built for something else."""

import os
import re
from collections.abc import Iterator

from ixprobe.analysis import device_fit
from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import Problem, export_path
from ixprobe.analysis.loader.process import Loaded, NotFound
from ixprobe.analysis.loader.symbol_causes import highest_like, shadowing
from ixprobe.report import model
from ixprobe.support import paths
from ixprobe.support.text import count, some


def missing(files: Files, lost: NotFound, needers: list[str], symbols: list[str]) -> Problem:
    name = os.path.basename(lost.name)
    same = [each for each in files.objects if name in each.library.names]
    others = [
        each for each in files.objects if paths.library_stem(each.path) == paths.library_stem(name) and each not in same
    ]
    details = [f"looked in: {some(lost.searched, 8)}"] * bool(lost.searched)
    details += [f"in a folder that is not searched: {each.path}" for each in same[:3]]
    details += [f"another version: {each.path}" for each in others[:3]]
    user = some(needers, 2) or "what needs it"
    if same and "/" not in lost.name:
        fix = export_path(os.path.dirname(same[0].path))
    elif same or others:
        fix = f"install {name}, or rebuild {user} against {(same or others)[0].path}"
    else:
        fix = f"install {name}, and put its folder on LD_LIBRARY_PATH"
    summary = (
        f"{lost.name} is not found"
        + f"; {user} needs it" * bool(needers)
        + f" for {count(len(symbols), 'symbol')}" * bool(symbols)
    )
    nearest = [each.path for each in (*same, *others)]
    return Problem("library-missing", summary, fix, symbols=symbols, nearest=nearest, details=details)


def lacking_versions(files: Files, provider: Loaded, versions: list[str], needer: str, symbols: list[str]) -> Problem:
    held = provider.object
    for other in files.objects:
        if other.is_copy_of(held) and set(versions) <= set(other.library.versions):
            return shadowing(provider, other, f"version {some(versions)}, which {needer} wants", symbols)
    highest = list(dict.fromkeys(highest_like(version, held.library.versions) for version in versions))
    summary = f"{needer} wants version {some(versions)} of {held.name}; the highest on offer is {', '.join(highest)}"
    fix = f"use a newer {held.library.soname or held.name}, or rebuild {needer} on this stack"
    return Problem(
        "symbol-version",
        summary,
        fix,
        symbols=symbols,
        nearest=highest,
        details=[f"loads: {held.path} (by {provider.rule})"],
    )


def wrong_machine(files: Files, subject: Object) -> Problem | None:
    offered = {files.host.machine.value} if files.host else {each.machine for each in files.world.libraries}
    offered -= {None}
    if not offered or subject.library.machine in (*offered, None):
        return None
    theirs = ", ".join(sorted(map(str, offered)))
    return Problem(
        "machine",
        f"{subject.name} is built for {subject.library.machine}, and the stack is {theirs}",
        f"use a build for {theirs}",
    )


def wrong_python(files: Files, subject: Object) -> Problem | None:
    python, tag = files.host and files.host.python, re.search(r"\.cpython-(\d)(\d+)\w*[\w-]*\.so$", subject.name)
    if tag and (names := subject.other_module_names()):
        summary = f"{subject.name} defines the module {names[0]}, so Python cannot import it by its file's name"
        return Problem("python-abi", summary, f"name the file {names[0]}{tag[0]}, or rebuild it under this name")
    if not python or not tag or tag[0] in python.extension_suffixes:
        return None
    summary = f"{subject.name} is built for Python {tag[1]}.{tag[2]}; "
    summary += f"{python.path} is {python.version}, and looks for *{python.extension_suffixes[0]}"
    return Problem(
        "python-abi", summary, f"rebuild it with {python.path}, or name a Python {tag[1]}.{tag[2]} with --python"
    )


def pybind11_clash(subject: Object, others: list[Object]) -> Problem | None:
    tag = subject.library.pybind11_abi
    other = next((each for each in others if tag and each.library.pybind11_abi not in (None, tag)), None)
    if not other:
        return None
    return Problem(
        "pybind11-abi",
        f'{subject.name} and {other.name} cannot share pybind11 types: expect "incompatible function arguments"',
        f"rebuild {subject.name} with the pybind11 headers and compiler that built {other.name}",
        "warning",
        details=[f"{subject.name}: {tag}", f"{other.name}: {other.library.pybind11_abi}"],
    )


def device_mismatches(files: Files, subject: Object) -> Iterator[Problem]:
    devices, total = files.world.section(model.Devices), device_fit.containers(subject.library)
    for architecture in device_fit.architectures(devices.devices if devices else []):
        if lacking := device_fit.containers_without_code(subject.library, architecture):
            yield Problem(
                "device-arch",
                f"{subject.name} has no code for {architecture} in {lacking} of {count(total, 'container')}",
                f"rebuild {subject.name} for {architecture}",
                "error" if lacking == total else "warning",
                details=[f"it has: {' '.join(device_fit.targets(subject.library))}"],
            )
