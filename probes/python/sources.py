"""Read the files of the stack's modules in worker processes."""

import functools
from collections.abc import Mapping

from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack_context import StackContext

from . import rows
from .rows import ModuleRows


def read_all(context: StackContext, files: Mapping[str, str]) -> dict[str, ModuleRows]:
    """Return the rows of every module, from the cache where possible, and record a gap for each unreadable one."""
    live = context.imports.modules
    packages = context.stack.read_packages

    def read(name: str) -> ModuleRows:
        work = functools.partial(rows.read, context, name, files[name], live=live.get(name), packages=packages)
        inputs = (name, live.get(name), sorted(packages))
        return context.cached(files[name], inputs, work, ModuleRows.restored)

    by_module = {}
    for name, result in context.each(read, sorted(files)):
        if isinstance(result, Failure):
            result = rows.unread(name, files[name], f"could not be read: {result.reason}")
        if result.problem:
            context.gap(name, result.problem, kind="module")
        by_module[name] = result
    return by_module
