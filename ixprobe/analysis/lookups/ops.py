"""Look up whether a torch op is registered. Every command uses this module, so that all give the same answer."""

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
    """Convert `torch.ops._C.rms_norm` to `_C::rms_norm`. Return any other name unchanged."""
    if not name.startswith(PYTHON_PREFIX):
        return name
    return name.removeprefix(PYTHON_PREFIX).replace(".", "::", 1)


def python_name(op: str) -> str:
    """Convert `_C::rms_norm` to `torch.ops._C.rms_norm`."""
    return PYTHON_PREFIX + op.replace("::", ".")


class Registry:
    """The torch ops of one report, whether torch listed them or the scan found them in binaries or Python source."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._section = report.section(model.Ops) or model.Ops(live=False, count=0, libraries={})

    @cached_property
    def by_name(self) -> dict[str, list[Op]]:
        """Return the overloads of each op, by the op's name."""
        overloads = defaultdict(list)
        for op in self._report.ops():
            overloads[op.name].append(op)
        return dict(overloads)

    @cached_property
    def _evidence(self) -> dict[str, set[str]]:
        """Return, for each namespace, the kinds of evidence for its ops, such as `live`, `binary` or `python`."""
        evidence: dict[str, set[str]] = defaultdict(set)
        for name, overloads in self.by_name.items():
            evidence[name.rpartition("::")[0]].update(op.evidence for op in overloads)
        return evidence

    def providers(self, namespace: str) -> list[str]:
        """Return the paths of the libraries that register ops in this namespace."""
        return [path for path, namespaces in self._section.libraries.items() if namespace in namespaces]

    @property
    def was_asked(self) -> bool:
        """Tell whether the scan imported torch and had it list its ops."""
        return self._section.live

    def is_live(self, namespace: str) -> bool:
        """Tell whether the imported torch listed some op of this namespace."""
        return "live" in self._evidence.get(namespace, ())

    def look_up(self, op: str) -> Lookup[list[Op]]:
        """Look up an op by `namespace::name`. If it is present, the evidence is its overloads."""
        namespace, _, name = op.partition("::")
        providers = self.providers(namespace)
        overloads = self.by_name.get(op)
        if not overloads:
            # A schema whose namespace is unknown counts if its library registers ops in this namespace.
            overloads = [schema for schema in self.by_name.get(name, ()) if schema.library in providers]
        if overloads:
            return Present(overloads)
        return self.absence(namespace)

    def absence(self, namespace: str, *, was_registered_here: bool = False) -> Absent | Unknown:
        """Decide whether an op of this namespace that the report does not list is absent or unknown.

        `was_registered_here` means that another report shows that these same files register the namespace.
        """
        if namespace in profiles.tensor_library().builtin_op_namespaces and self.is_live(namespace):
            return Absent(read_whole=(_REGISTRY,))
        read = self._sources_of_namespace(namespace)
        if not read and was_registered_here:
            read = [self._report.label]
        gaps = self._gaps_touching(namespace)
        if not read:
            reason = f"nothing that was scanned registers the namespace {namespace}"
            gaps.insert(0, Gap("ops", "ops", namespace, reason))
        return not_found(read_whole=read, gaps=gaps)

    def _sources_of_namespace(self, namespace: str) -> list[str]:
        """Return the scanned places where an op of this namespace would be found: torch, libraries or packages.

        The list is empty if the namespace may belong to a package that was not scanned.
        """
        if self.is_live(namespace):
            return [_REGISTRY]
        if self.providers(namespace):
            return self.providers(namespace)
        packages = [package.name for package in self._report.packages]
        if "python" in self._evidence.get(namespace, ()):
            return [name for name in packages if f"{namespace}_".startswith(f"{name}_")]
        if self._section.live and not any(map(self._may_have_loaded_ops, self._report.gaps("import"))):
            # Every import that matters worked, so torch would list the ops of a scanned framework.
            for framework in profiles.frameworks():
                is_scanned = not set(framework.packages.api).isdisjoint(packages)
                if is_scanned and any(fnmatch.fnmatchcase(namespace, glob) for glob in framework.op_namespaces):
                    return [_REGISTRY]
        return []

    def _may_have_loaded_ops(self, failed: Gap) -> bool:
        """Tell whether a failed import is of a package, a plug-in, a compiled module or a module of op wrappers."""
        module = failed.subject.partition(":")[0]
        if "." not in module or module != failed.subject or module in profiles.wrapper_modules():
            return True
        files = [row.file for row in self._report.python_names(f"{module}\tmodule\t") if row.name == module]
        return not files or not files[0].endswith(".py")

    def _gaps_touching(self, namespace: str) -> list[Gap]:
        """Return the report's gaps that could hide an op of this namespace."""
        report = self._report
        is_compiled = bool(self.providers(namespace))
        gaps = report.not_run("ops")
        if not self.is_live(namespace):
            gaps += report.not_run("elf", "python") + report.gaps("library")
        if not self.is_live(namespace) and not is_compiled:
            gaps += report.gaps("module")
        return gaps + [gap for gap in report.gaps("ops") if self.may_touch(gap, namespace)]

    def may_touch(self, gap: Gap, namespace: str) -> bool:
        """Tell whether the gap could hide an op of this namespace. An empty namespace stands for any."""
        if not namespace:
            return True
        if gap.subject in self._section.unread_namespaces:
            return namespace in self._section.unread_namespaces[gap.subject]
        # Python code that computes its namespace is assumed not to add ops to the namespace of a compiled library.
        is_library = "/" in gap.subject
        return is_library or not (self.providers(namespace) or _belongs_to_a_framework(namespace))

    def nearest(self, op: str) -> list[str]:
        """Return the most similar op names. A built-in op of torch is suggested only within its own namespace."""
        excluded = set(profiles.tensor_library().builtin_op_namespaces) - {op.partition("::")[0]}
        others = (name for name in self.by_name if name != op and name.partition("::")[0] not in excluded)
        return closest(op, others)


def _belongs_to_a_framework(namespace: str) -> bool:
    """Tell whether a namespace is that of a framework's compiled modules, whether or not they are installed."""
    return any(fnmatch.fnmatchcase(namespace, glob) for one in profiles.frameworks() for glob in one.op_namespaces)
