"""Modules that are known only by what someone pasted of them."""

from collections import defaultdict

from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.scanning.source import Listed
from ixprobe.scanning.stack_context import StackContext

from .compiled import CompiledModule


def _members(module: str, listings: list[Listed]) -> dict[str, SeenRow]:
    members = {name: SeenRow(module, name, "other") for each in listings for name in each.listing.names}
    for each in listings:
        for name, signature in each.listing.signatures.items():
            members[name] = SeenRow(module, name, "native", f"{module}.{name}", signatures=signature, library=each.file)
    return members


def modules(context: StackContext, read_packages: set[str]) -> list[CompiledModule]:
    """With the packages above each, of which nothing else is known."""
    by_module: dict[str, list[Listed]] = defaultdict(list)
    for each in context.listings:
        if each.module.partition(".")[0] in read_packages:
            context.gap(each.file, f"it is not used, since the files of {each.module} are given too")
        else:
            by_module[each.module].append(each)
    found: dict[str, CompiledModule] = {}
    for name, listings in by_module.items():
        for above in (name.rsplit(".", depth)[0] for depth in range(1, name.count(".") + 1)):
            found.setdefault(above, CompiledModule(above, listings[0].file, why_open="no listing of it was given"))
    for name, listings in by_module.items():
        is_whole = any(each.listing.is_whole for each in listings)
        members = [
            row for last, row in _members(name, listings).items() if f"{name}.{last}" not in {*by_module, *found}
        ]
        found[name] = CompiledModule(
            name, listings[0].file, "" if is_whole else "only some of its functions are listed", members
        )
    for module in found.values():
        if module.why_open:
            context.gap(module.name, module.why_open, kind="compiled")
    return list(found.values())
