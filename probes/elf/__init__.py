"""The elf probe: every shared object of the stack, and the libraries that they need."""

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
    """The folders and files whose libraries are the stack's own."""
    stack = context.stack
    packages, named = stack.library_packages, set(stack.api_packages)
    if context.options.loading or context.options.focus:
        packages = [name for name in packages if name not in set(profiles.packages().never_linked) - named]
    tops = [root.path for root in stack.roots[:1]]
    tops += [folder for folder in stack.library_dirs if not paths.is_under(folder, tops[0])]
    tops += [portion for name in packages for portion in stack.site.portions(name)]
    if not tops and stack.python and not context.options.loading:
        return [folder for folder in stack.python.search_path if folder.endswith("lib-dynload")]
    return tops


def _add_stack(context: StackContext, collector: Collector) -> None:
    tops = _stack_tops(context)
    if not tops and not context.options.loading and context.source == "image":
        hint = "" if context.layers else "; is it the image's top folder?"
        context.gap("the image" if context.layers else "--root", f"no SDK or Python was found in it{hint}")
    for top in tops:
        if context.files.is_dir(top):
            collector.inventory.walk(top)
        elif paths.is_shared_object_name(top):
            collector.inventory.add(top)


def _add_system(context: StackContext, collector: Collector) -> None:
    if context.stack.python:
        collector.inventory.add(context.stack.python.executable)
    for name in (*profiles.system().always_read, *context.loader.preload):
        collector.add_copies(name)


def _add_unlinked_holders(context: StackContext, collector: Collector) -> None:
    """A library that was left off a link line is needed by nothing, so only a search by name brings it in."""
    if context.source == "files":
        return
    for path in unlinked.likely_holders(context, context.report_so_far(), collector.libraries.values()):
        collector.inventory.add(path)


def _section(collector: Collector, in_stack: set[str], opened: list[Opening]) -> Elf:
    libraries: list[Library] = []
    for path, library in collector.libraries.items():
        names = {os.path.normpath(name) for name in collector.inventory.names.get(path, ())}
        library = dataclasses.replace(library, aliases=sorted(names - {path}))
        if path not in in_stack and not library.dump:
            library = dataclasses.replace(library, role="dependency")
        libraries.append(library)
    provided = {name for library in libraries for name in (library.name, library.soname)}
    not_found = {name: sorted(users) for name, users in collector.not_found.items() if users and name not in provided}
    return Elf(
        libraries=sorted(libraries, key=lambda library: library.path),
        skipped=dict(sorted(collector.inventory.skipped.items())),
        not_found=dict(sorted(not_found.items())),
        openings=opened,
    )


def run(context: StackContext) -> Elf:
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
        _add_unlinked_holders(context, collector)
        collector.follow_needs()
    context.write_table(FILES_TABLE, collector.inventory.entries())
    return _section(collector, in_stack, opened)


probe = Probe("elf", run, "exports, imports, linking facts and device code of shared libraries")
