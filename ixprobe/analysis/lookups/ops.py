"""Is this torch op registered? Every command asks here."""

import fnmatch
from collections import defaultdict
from functools import cached_property

from ixprobe import profiles
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op
from ixprobe.support.similarity import closest

PYTHON_PREFIX = "torch.ops."
_REGISTRY = "torch's registry"


def from_python_name(name: str) -> str:
    """`_C::rms_norm` for `torch.ops._C.rms_norm`. Any other name stays as it is."""
    if not name.startswith(PYTHON_PREFIX):
        return name
    return name.removeprefix(PYTHON_PREFIX).replace(".", "::", 1)


def python_name(op: str) -> str:
    return PYTHON_PREFIX + op.replace("::", ".")


class Registry:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._section = report.section(model.Ops) or model.Ops(live=False, count=0, libraries={})

    @cached_property
    def by_name(self) -> dict[str, list[Op]]:
        found = defaultdict(list)
        for op in self._report.ops():
            found[op.name].append(op)
        return dict(found)

    @cached_property
    def _evidence(self) -> dict[str, set[str]]:
        """For each namespace, how its ops are known."""
        found: dict[str, set[str]] = defaultdict(set)
        for name, overloads in self.by_name.items():
            found[name.rpartition("::")[0]].update(op.evidence for op in overloads)
        return found

    def providers(self, namespace: str) -> list[str]:
        return [path for path, served in self._section.libraries.items() if namespace in served]

    @property
    def was_asked(self) -> bool:
        """Whether torch was imported, and listed its ops."""
        return self._section.live

    def is_live(self, namespace: str) -> bool:
        return "live" in self._evidence.get(namespace, ())

    def look_up(self, op: str) -> Lookup[list[Op]]:
        """`namespace::name`, with its overloads as the evidence."""
        namespace, _, name = op.partition("::")
        # Where a schema's namespace could not be told, it counts if its library serves the one asked for.
        providers = self.providers(namespace)
        found = self.by_name.get(op) or [each for each in self.by_name.get(name, ()) if each.library in providers]
        if found:
            return Present(found)
        return self.absence(namespace)

    def absence(self, namespace: str, *, was_registered_here: bool = False) -> Absent | Unknown:
        """The answer for an op that is not listed. Another report of the same files may show that it was here."""
        if namespace in profiles.tensor_library().builtin_op_namespaces and self.is_live(namespace):
            return Absent(read_whole=(_REGISTRY,))
        read = self._where_it_would_be(namespace)
        if not read and was_registered_here:
            read = [self._report.label]
        gaps = self._gaps_touching(namespace)
        if not read:
            gaps.insert(
                0, Gap("ops", "ops", namespace, f"nothing that was scanned registers the namespace {namespace}")
            )
        return not_found(read_whole=read, gaps=gaps)

    def _where_it_would_be(self, namespace: str) -> list[str]:
        """Nothing, if a package that was not scanned may well be the one that fills this namespace."""
        if self.is_live(namespace):
            return [_REGISTRY]
        if self.providers(namespace):
            return self.providers(namespace)
        packages = [package.name for package in self._report.packages]
        if "python" in self._evidence.get(namespace, ()):
            return [name for name in packages if f"{namespace}_".startswith(f"{name}_")]
        if self._section.live and not self._report.gaps("import"):
            owners = [each for each in profiles.frameworks() if set(each.packages.api) & set(packages)]
            if any(fnmatch.fnmatchcase(namespace, glob) for each in owners for glob in each.op_namespaces):
                return [_REGISTRY]
        return []

    def _gaps_touching(self, namespace: str) -> list[Gap]:
        report = self._report
        is_compiled = bool(self.providers(namespace))
        gaps = report.not_run("ops")
        if not self.is_live(namespace):
            gaps += report.not_run("elf", "python") + report.gaps("library")
        if not self.is_live(namespace) and not is_compiled:
            gaps += report.gaps("module")
        return gaps + [gap for gap in report.gaps("ops") if self.may_touch(gap, namespace)]

    def may_touch(self, gap: Gap, namespace: str) -> bool:
        """Whether an op of this namespace may be in the gap. An empty namespace stands for any."""
        if not namespace:
            return True
        if gap.subject in self._section.unread_namespaces:
            return namespace in self._section.unread_namespaces[gap.subject]
        # Python that computes its namespace is not taken to fill one that a library serves.
        is_library = "/" in gap.subject
        return is_library or not self.providers(namespace)

    def nearest(self, op: str) -> list[str]:
        builtin = profiles.tensor_library().builtin_op_namespaces
        own = op.partition("::")[0]
        known = (name for name in self.by_name if name.partition("::")[0] not in set(builtin) - {own})
        return closest(op, (name for name in known if name != op))
