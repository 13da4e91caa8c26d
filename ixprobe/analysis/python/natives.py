"""Where calls leave Python: torch ops, and the C++ symbols behind native functions."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ixprobe.formats.cxx.names import split
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op


class Kernel(NamedTuple):
    name: str
    mangled: str
    library: str
    evidence: str  # "seen" in the running process, or "matched by name"


class Natives:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self.section = report.section(model.Ops)

    @cached_property
    def by_name(self) -> dict[str, list[Op]]:
        found = defaultdict(list)
        for op in self._report.ops():
            found[op.name].append(op)
        return dict(found)

    def overloads(self, namespace: str, name: str) -> list[Op]:
        """A schema in a binary has no namespace; it counts if its library registers ops in the one asked for."""
        served = self.section.libraries if self.section else {}
        bare = [op for op in self.by_name.get(name, ()) if namespace in served.get(op.library, ())]
        return self.by_name.get(f"{namespace}::{name}") or bare

    def providers(self, namespace: str) -> list[str]:
        return [
            path for path, served in (self.section.libraries if self.section else {}).items() if namespace in served
        ]

    @cached_property
    def live_namespaces(self) -> set[str]:
        return {name.partition("::")[0] for name, ops in self.by_name.items() if ops[0].evidence == "live"}

    @cached_property
    def _libraries(self) -> dict[str, model.Library]:
        return {name: each for each in self._report.libraries for name in (each.path, *each.aliases)}

    def seen(self, mangled: str, path: str) -> Kernel:
        library = self._libraries.get(path)
        rows = self._report.symbols(library, mangled) if library else ()
        return Kernel(next((row.name for row in rows if row.mangled == mangled), mangled), mangled, path, "seen")

    def matched(self, name: str, path: str | None) -> Kernel | None:
        """The one function of this name that a library defines or imports."""
        library = self._libraries.get(path or "")
        if not library:
            return None
        rows = [row for row in self._report.symbols(library, name) if row.type != "object"]
        found = [row for row in rows if (parts := split(row.name)).name == name and not parts.special]
        found = [
            row for row in found if not row.version and not row.name.startswith(("at::", "c10::", "std::", "torch::"))
        ]
        if len(found) != 1:
            return None
        needed = {entry.rpartition("/")[2] for entry in library.needed}
        holders = (
            [library]
            if found[0].is_export
            else [each for each in self._report.libraries if needed & {each.soname, each.name}]
        )
        for holder in holders:
            if any(
                row.is_export and row.mangled == found[0].mangled
                for row in self._report.symbols(holder, found[0].mangled)
            ):
                return Kernel(found[0].name, found[0].mangled, holder.path, "matched by name")
        return None
