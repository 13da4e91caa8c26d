"""The packages probe: every installed distribution, the build of torch, and the packages that are shadowed.

This module reads each distribution's metadata: its version, requirements, files and scripts. Where a name is
installed more than once, it marks the copy that is in use. `shadows` finds the packages that `import` does not
reach, because something of the same name comes first on the path. `records` finds files that are gone, damaged or
overwritten.
"""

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

from . import records, shadows


def _owned_paths(site: Site) -> dict[str, list[str]]:
    """Return each distribution's files by the path of its metadata. An unshared folder stands for all that it holds."""
    # Only the distributions in one import folder can share a subfolder.
    by_folder: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for metadata in site.distributions:
        by_folder[os.path.dirname(metadata.path)][metadata.path] = site.files_of(metadata)
    owned: dict[str, list[str]] = {}
    for files in by_folder.values():
        owned |= dist_info.condensed(files)
    return owned


def _describe_distribution(context: StackContext, site: Site, metadata: Metadata, owns: list[str]) -> Installed:
    """Return the report's record of one distribution, including the files that it has lost."""
    folder = os.path.dirname(metadata.path)
    modules = site.modules_of(metadata)
    damage = records.damage(context, metadata)
    commands = [entry_point for entry_point in site.entry_points_of(metadata) if entry_point.group == "console_scripts"]
    return Installed(
        name=metadata.name,
        version=metadata.version,
        path=f"{context.files.resolve(folder)}/{os.path.basename(metadata.path)}",
        requires=list(metadata.requires),
        tags=dist_info.wheel_tags(site.text(f"{metadata.path}/WHEEL")),
        modules=modules,
        owns=owns or modules,  # a system's package manager leaves no RECORD
        lost=damage.lost,
        editable=dist_info.editable_folder(site.text(f"{metadata.path}/direct_url.json")),
        installer=site.text(f"{metadata.path}/INSTALLER").strip()[:40] or None,
        scripts=sorted({entry_point.target.partition(":")[0] for entry_point in commands}),
        changed=damage.changed,
        cut=damage.cut,
    )


def _has_files(context: StackContext, installed: Installed) -> bool:
    """Tell whether a distribution is editable or still has any of its files, and so is more than stale metadata."""
    places = (f"{installed.site}/{owned}" for owned in installed.owns)
    return bool(installed.editable) or any(map(context.files.exists, places))


def _mark_winners(context: StackContext, distributions: list[Installed], torch_version: str | None) -> list[Installed]:
    """Sort the distributions by name, and mark the one that is in use for each name.

    That is the first on the path whose files exist. For torch, agreeing with torch/version.py counts before that.
    """

    def stale_last(distribution: Installed) -> tuple[bool, bool]:
        is_other_torch = False
        if distribution.name == profiles.tensor_library().package and torch_version is not None:
            is_other_torch = distribution.version.partition("+")[0] != torch_version.partition("+")[0]
        return is_other_torch, not _has_files(context, distribution)

    by_path = {distribution.path: distribution for distribution in distributions}
    by_name = defaultdict(list)
    for distribution in by_path.values():
        by_name[distribution.name].append(distribution)
    marked = []
    for name in sorted(by_name):
        copies = sorted(by_name[name], key=stale_last)
        marked += [dataclasses.replace(copy, wins=copy is copies[0]) for copy in copies]
    return marked


def _environment_markers(python: Interpreter, machine: object) -> dict[str, str]:
    """Return the values of the PEP 508 environment markers, for evaluating requirements on this stack."""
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


def _distributions_providing(installed: list[Installed], modules: set[str]) -> list[str]:
    """Return the names of the distributions in use that provide any of these top-level modules."""
    return [copy.name for copy in installed if copy.wins and not modules.isdisjoint(copy.modules)]


def run(context: StackContext) -> Packages | None:
    """Describe the installed distributions, or return None if there is no interpreter."""
    stack = context.stack
    site = stack.site
    if stack.python is None:
        return None
    owned = _owned_paths(site)
    torch_version = torch_build.version_file_values(site).get("__version__")
    copies = [_describe_distribution(context, site, metadata, owned[metadata.path]) for metadata in site.distributions]
    installed = _mark_winners(context, copies, torch_version)
    torch = profiles.tensor_library().package
    metadata_versions = [copy.version for copy in installed if copy.name == torch and copy.wins]
    return Packages(
        distributions=installed,
        markers=_environment_markers(stack.python, context.machine.value),
        torch=torch_build.describe(context.files, site, metadata_versions),
        shadows=shadows.find(context, installed),
        stack=_distributions_providing(installed, set(stack.library_packages)),
        requested=_distributions_providing(installed, set(stack.requested)),
        clashes=list(records.clashes(context)),
        orphans=site.orphaned_metadata(),
    )


probe = Probe("packages", run, "installed distributions, their requirements and files, and torch's flavour")
