"""The packages probe: every installed distribution, the build of torch, and what `import` takes in their place."""

import dataclasses
import os
from collections import defaultdict

from ixprobe import profiles
from ixprobe.formats import dist_info
from ixprobe.report.model import Installed, Interpreter, Packages
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack import torch_build
from ixprobe.scanning.stack.site import Metadata, Site
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

from . import shadows


def _owned(site: Site) -> dict[str, list[str]]:
    """By the path of the metadata. Only distributions in one folder can share a subfolder."""
    by_folder: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for each in site.distributions:
        by_folder[os.path.dirname(each.path)][each.path] = site.files_of(each)
    return {path: owned for files in by_folder.values() for path, owned in dist_info.condensed(files).items()}


def _installed(context: StackContext, site: Site, metadata: Metadata, owns: list[str]) -> Installed:
    folder, modules = os.path.dirname(metadata.path), site.modules_of(metadata)
    libraries = filter(paths.is_shared_object_name, site.files_of(metadata))
    commands = [each for each in site.entry_points_of(metadata) if each.group == "console_scripts"]
    return Installed(
        name=metadata.name,
        version=metadata.version,
        path=f"{context.files.resolve(folder)}/{os.path.basename(metadata.path)}",
        requires=list(metadata.requires),
        tags=dist_info.wheel_tags(site.text(f"{metadata.path}/WHEEL")),
        modules=modules,
        owns=owns or modules,  # a system's package manager leaves no RECORD
        lost=[file for file in libraries if not context.files.exists(f"{folder}/{file}")],
        editable=dist_info.editable_folder(site.text(f"{metadata.path}/direct_url.json")),
        installer=site.text(f"{metadata.path}/INSTALLER").strip()[:40] or None,
        scripts=sorted({each.target.partition(":")[0] for each in commands}),
    )


def _has_files(context: StackContext, installed: Installed) -> bool:
    places = (f"{installed.site}/{owned}" for owned in installed.owns)
    return bool(installed.editable) or any(map(context.files.exists, places))


def _with_winners(context: StackContext, found: list[Installed], torch_version: str | None) -> list[Installed]:
    """Of those with one name, the first on the path whose files are there. torch's own word on its version counts."""

    def is_stale(each: Installed) -> tuple[bool, bool]:
        is_torch = each.name == profiles.tensor_library().package and torch_version is not None
        is_another = is_torch and each.version.partition("+")[0] != str(torch_version).partition("+")[0]
        return is_another, not _has_files(context, each)

    by_name = defaultdict(list)
    for each in {each.path: each for each in found}.values():
        by_name[each.name].append(each)
    ranked = [sorted(by_name[name], key=is_stale) for name in sorted(by_name)]
    return [dataclasses.replace(each, wins=each is same[0]) for same in ranked for each in same]


def _markers(python: Interpreter, machine: object) -> dict[str, str]:
    return {
        "implementation_name": "cpython",
        "implementation_version": python.version,
        "os_name": "posix",
        "platform_machine": str(machine or ""),
        "platform_python_implementation": "CPython",
        "platform_release": "0",
        "platform_system": "Linux",
        "platform_version": "",
        "python_full_version": python.version,
        "python_version": ".".join(python.version.split(".")[:2]),
        "sys_platform": "linux",
    }


def _providing(installed: list[Installed], modules: set[str]) -> list[str]:
    return [each.name for each in installed if each.wins and not modules.isdisjoint(each.modules)]


def run(context: StackContext) -> Packages | None:
    stack, site = context.stack, context.stack.site
    if stack.python is None:
        return None
    owned, stated = _owned(site), torch_build.stated(site)
    found = [_installed(context, site, each, owned[each.path]) for each in site.distributions]
    installed = _with_winners(context, found, stated.get("__version__"))
    of_torch = [each.version for each in installed if each.name == profiles.tensor_library().package and each.wins]
    return Packages(
        distributions=installed,
        markers=_markers(stack.python, context.machine.value),
        torch=torch_build.describe(context.files, site, of_torch),
        shadows=shadows.find(context, installed),
        stack=_providing(installed, set(stack.library_packages)),
        requested=_providing(installed, set(context.stack.requested)),
    )


probe = Probe("packages", run, "installed distributions, their requirements and files, and torch's flavour")
