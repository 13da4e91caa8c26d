"""Build modules from listings that a user pasted, such as the output of `dir()`."""

from collections import defaultdict

from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.scanning.source import Listed
from ixprobe.scanning.stack_context import StackContext

from .compiled import CompiledModule


def _members(module: str, listings: list[Listed]) -> dict[str, SeenRow]:
    """Merge a module's listings into one row for each name. A name with a signature is a compiled function."""
    members = {}
    for listed in listings:
        for name in listed.listing.names:
            members[name] = SeenRow(module, name, "other")
    for listed in listings:
        for name, signature in listed.listing.signatures.items():
            dotted = f"{module}.{name}"
            members[name] = SeenRow(module, name, "native", dotted, signatures=signature, library=listed.file)
    return members


def _listings_by_module(context: StackContext, read_packages: set[str]) -> dict[str, list[Listed]]:
    """Group the listings by module. One for a package whose files are read is dropped, with a gap."""
    by_module: dict[str, list[Listed]] = defaultdict(list)
    for listed in context.listings:
        if listed.module.partition(".")[0] in read_packages:
            context.gap(listed.file, f"it is not used, since the files of {listed.module} are given too")
        else:
            by_module[listed.module].append(listed)
    return by_module


def modules(context: StackContext, read_packages: set[str]) -> list[CompiledModule]:
    """Return the listed modules and their parent packages, and record a gap for each that is not fully listed."""
    by_module = _listings_by_module(context, read_packages)
    by_name: dict[str, CompiledModule] = {}
    for name, listings in by_module.items():
        for depth in range(1, name.count(".") + 1):
            parent = name.rsplit(".", depth)[0]
            by_name.setdefault(parent, CompiledModule(parent, listings[0].file, why_open="no listing of it was given"))
    module_names = {*by_module, *by_name}
    for name, listings in by_module.items():
        is_whole = any(listed.listing.is_whole for listed in listings)
        why_open = "" if is_whole else "only some of its functions are listed"
        members = [row for member, row in _members(name, listings).items() if f"{name}.{member}" not in module_names]
        by_name[name] = CompiledModule(name, listings[0].file, why_open, members)
    for module in by_name.values():
        if module.why_open:
            context.gap(module.name, module.why_open, kind="compiled")
    return list(by_name.values())
