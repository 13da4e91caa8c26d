"""Whether each of the stack's extension modules loads."""

import fnmatch
from collections import Counter
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.causes import variants
from ixprobe.analysis.causes.driver import is_about_no_driver
from ixprobe.analysis.causes.flavours import links_to_torch
from ixprobe.analysis.health.needed import Needed
from ixprobe.analysis.load_check import batch
from ixprobe.analysis.load_check.single_file import Judgement
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, as_warnings

# These are sought in every library, and not only in extensions.
_OF_DEVICE_CODE = ("device-arch", "driver")


@dataclass
class Binaries:
    checked: int = 0
    faults: list[Fault] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # they do not load, and their package is made to do without
    blocking_gaps: list[Gap] = field(default_factory=list)


class _Checker:
    def __init__(self, graph: Graph, needed: Needed) -> None:
        self._graph, self._report, self._needed = graph, graph.report, needed
        self._inventory, self._judge = Inventory.of(graph.report), graph.loadability.judge
        self._module_of = {file: name for name, file in Diagnosis(graph).binaries.items()}
        self._subjects = list(filter(self._is_extension, self._judge.files.objects))
        judged = batch.Together(self._judge, [(each, each.path) for each in self._subjects]).judge_all()
        self._judged = dict(zip(self._subjects, judged, strict=True))
        self._kinds = Counter(variants.kind_of(each.path) for each in self._subjects)

    def _is_torchs_core(self, subject: Object) -> bool:
        preloading = profiles.tensor_library().preloading
        return any(fnmatch.fnmatchcase(subject.path, glob) for glob in (preloading.for_everyone, preloading.own[0]))

    def _is_extension(self, subject: Object) -> bool:
        library = subject.library
        if library.role != "stack" or library.dump or not self._is_imported_copy(subject):
            return False
        if self._report.is_torchs(library):
            return self._is_torchs_core(subject)
        owner = self._inventory.owner_of_path(subject.path)
        is_asked_for = owner is not None and owner.name in self._inventory.section.requested
        return subject.is_python_module or links_to_torch(library) or is_asked_for

    def _is_imported_copy(self, subject: Object) -> bool:
        owner = self._inventory.owner_of_path(subject.path)
        return owner is None or owner.wins

    def _is_one_of_several(self, subject: Object) -> bool:
        return self._kinds[variants.kind_of(subject.path)] > 1

    def _leaves_its_package_useless(self, subject: Object) -> bool:
        """For a package whose imports do not tell: nothing that it has for torch loads, and the stack uses it."""
        owner = self._inventory.owner_of_path(subject.path)
        if owner is None or not links_to_torch(subject.library) or self._is_one_of_several(subject):
            return False
        own = [each for each in self._subjects if self._inventory.owner_of_path(each.path) is owner]
        if not all(self._judged[each].errors for each in own if links_to_torch(each.library)):
            return False
        if any(name in self._graph.modules.rows for name in owner.modules):
            torch = profiles.tensor_library().package
            is_named = owner.name in (*self._inventory.section.requested, *profiles.packages().api)
            is_for_another_torch = any(fault.provider() == torch for fault in self._judged[subject].errors)
            return (is_named and is_for_another_torch) or any(map(self._is_needed_beside, owner.modules))
        return any(map(self._needed.package, owner.modules)) or self._is_required(owner.name)

    def _is_needed_beside(self, top: str) -> bool:
        return top not in self._graph.modules.rows and self._needed.package(top)

    def _is_required(self, distribution: str) -> bool:
        readers = filter(None, (self._inventory.owner_of_module(each.name) for each in self._report.packages))
        return any(need.name == distribution for each in readers for need in self._inventory.needs_of(each))

    def _is_needed(self, subject: Object) -> bool:
        module = self._module_of.get(subject.path)
        if self._is_torchs_core(subject) or (module and self._needed.module(module)):
            return True
        return self._leaves_its_package_useless(subject)

    def _add(self, result: Binaries, subject: Object, judgement: Judgement) -> None:
        faults = [each for each in judgement.errors if each.cause not in _OF_DEVICE_CODE]
        if judgement.is_unused_variant or not (faults or judgement.blocking_gaps):
            return
        if self._is_needed(subject):
            result.faults += faults
            result.blocking_gaps += judgement.blocking_gaps
        elif faults and self._is_one_of_several(subject):
            result.unused.append(subject.path)
        else:
            result.faults += as_warnings(filter(is_about_no_driver, faults)) or as_warnings(faults)

    def check(self) -> Binaries:
        result = Binaries(checked=len(self._subjects))
        for subject, judgement in self._judged.items():
            self._add(result, subject, judgement)
        return result


def check(graph: Graph, needed: Needed) -> Binaries:
    return _Checker(graph, needed).check()
