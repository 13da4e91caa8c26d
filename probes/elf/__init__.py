"""The elf probe: every shared object of the stack, and the libraries that they need.

`inventory` lists the files to read, and records the folders and symlinks around them. `collector` has `reading`
parse each file in a worker, and adds its dependencies until none is new. Two searches add libraries that nothing
links to: `dlopen_calls` finds those that a package opens itself, and `unlinked` those that may define a missing
symbol. This module starts from the given paths, the SDK and the stack's packages.
"""

import dataclasses
import os

from ixprobe import profiles
from ixprobe.report.model import Elf, Library, Opening
from ixprobe.report.tables import FILES_TABLE
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

from . import dlopen_calls, unlinked
from .collector import Collector


def _stack_tops(context: StackContext) -> list[str]:
    """Return the folders and files whose libraries belong to the stack.

    If there is no SDK or package, return the folder of the interpreter's own extension modules.
    """
    stack = context.stack
    packages = stack.library_packages
    if context.options.loading or context.options.focus:
        irrelevant = set(profiles.packages().never_linked) - set(stack.api_packages)
        packages = [name for name in packages if name not in irrelevant]
    tops = [root.path for root in stack.roots[:1]]
    tops += [folder for folder in stack.library_dirs if not paths.is_under(folder, tops[0])]
    for name in packages:
        tops += stack.site.portions(name)
    if not tops and stack.python and not context.options.loading:
        return [folder for folder in stack.python.search_path if folder.endswith("lib-dynload")]
    return tops


def _add_stack(context: StackContext, collector: Collector) -> None:
    """Add the stack's libraries to the inventory. Record a gap for an image that has neither SDK nor Python."""
    tops = _stack_tops(context)
    if not tops and not context.options.loading and context.source == "image":
        reason = "no SDK or Python was found in it"
        if context.layers:
            context.gap("the image", reason)
        else:
            context.gap("--root", f"{reason}; is it the image's top folder?")
    for top in tops:
        if context.files.is_dir(top):
            collector.inventory.walk(top)
        elif paths.is_shared_object_name(top):
            collector.inventory.add(top)


def _add_system(context: StackContext, collector: Collector) -> None:
    """Add the interpreter, the system libraries that are always read, and the preloaded libraries."""
    if context.stack.python:
        collector.inventory.add(context.stack.python.executable)
    for name in (*profiles.system().always_read, *context.loader.preload):
        collector.add_copies(name)


def _add_unlinked_providers(context: StackContext, collector: Collector) -> None:
    """Add the libraries whose names suggest that they define an undefined symbol.

    A library that was left off a link line is needed by nothing, so only a search by name finds it.
    """
    if context.source == "files":
        return
    for path in unlinked.likely_providers(context, context.report_so_far(), collector.libraries.values()):
        collector.inventory.add(path)


def _build_section(collector: Collector, in_stack: set[str], opened: list[Opening]) -> Elf:
    """Return the probe's section, with each library's aliases and role, and the needed names not found."""
    libraries: list[Library] = []
    for path, library in collector.libraries.items():
        names = {os.path.normpath(name) for name in collector.inventory.names.get(path, ())}
        library = dataclasses.replace(library, aliases=sorted(names - {path}))
        if path not in in_stack and not library.dump:
            library = dataclasses.replace(library, role="dependency")
        libraries.append(library)
    provided = {library.name for library in libraries} | {library.soname for library in libraries}
    not_found = {name: sorted(users) for name, users in collector.not_found.items() if users and name not in provided}
    return Elf(
        libraries=sorted(libraries, key=lambda library: library.path),
        skipped=dict(sorted(collector.inventory.skipped.items())),
        not_found=dict(sorted(not_found.items())),
        openings=opened,
    )


def run(context: StackContext) -> Elf:
    """Read the given files, the stack's libraries and their dependencies, and write the table of files."""
    collector = Collector(context)
    has_loader = context.source != "files"
    for path in (*context.paths, *context.options.loading):
        collector.inventory.add_given(path)
    if has_loader:
        _add_stack(context, collector)
    in_stack = {*collector.inventory.names, *collector.inventory.dumps}
    if has_loader:
        _add_system(context, collector)
    collector.read_new()
    opened = []
    if has_loader or context.options.loading:
        opened = dlopen_calls.find(context, collector, sorted(in_stack & collector.libraries.keys()))
        collector.follow_needs()
        _add_unlinked_providers(context, collector)
        collector.follow_needs()
    context.write_table(FILES_TABLE, collector.inventory.entries())
    return _build_section(collector, in_stack, opened)


probe = Probe("elf", run, "exports, imports, linking facts and device code of shared libraries")
