"""Checks that each of the stack's extensions loads. A failure is an error only if the stack needs that extension."""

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
from ixprobe.report.model import Installed

# `install.py` looks for these causes in every library, so they are left out here.
_DEVICE_CODE_CAUSES = ("device-arch", "driver")


@dataclass
class Binaries:
    """The result of checking a stack's extensions."""

    checked: int = 0  # the number of binaries checked
    faults: list[Fault] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # the paths of optional builds that do not load
    blocking_gaps: list[Gap] = field(default_factory=list)


class _Checker:
    """The load results of all the stack's extensions, and the rules on which failures matter."""

    def __init__(self, graph: Graph, needed: Needed) -> None:
        self._graph = graph
        self._report = graph.report
        self._needed = needed
        self._inventory = Inventory.of(graph.report)
        self._judge = graph.loadability.judge
        self._module_by_file = {file: name for name, file in Diagnosis(graph).binaries.items()}
        self._subjects = list(filter(self._is_extension, self._judge.files.objects))
        judgements = batch.Together(self._judge, [(subject, subject.path) for subject in self._subjects]).judge_all()
        self._judgements = dict(zip(self._subjects, judgements, strict=True))
        self._variant_counts = Counter(variants.variant_key(subject.path) for subject in self._subjects)

    def _is_torchs_core(self, subject: Object) -> bool:
        """Tell whether this is one of the libraries that `import torch` always loads."""
        preloading = profiles.tensor_library().preloading
        return any(fnmatch.fnmatchcase(subject.path, glob) for glob in (preloading.for_everyone, preloading.own[0]))

    def _is_extension(self, subject: Object) -> bool:
        """Tell whether a binary is checked.

        Those are torch's core, extension modules, libraries that link to torch, and any library of a distribution
        that the user named.
        """
        library = subject.library
        if library.role != "stack" or library.dump or not self._is_imported_copy(subject):
            return False
        if self._report.is_torchs(library):
            return self._is_torchs_core(subject)
        owner = self._inventory.owner_of_path(subject.path)
        is_asked_for = owner is not None and owner.name in self._inventory.section.requested
        return subject.is_python_module or links_to_torch(library) or is_asked_for

    def _is_imported_copy(self, subject: Object) -> bool:
        """Tell whether the binary can be reached: its distribution, if any, is not shadowed by another copy."""
        owner = self._inventory.owner_of_path(subject.path)
        return owner is None or owner.wins

    def _is_one_of_several(self, subject: Object) -> bool:
        """Tell whether the stack has other builds of the same binary."""
        return self._variant_counts[variants.variant_key(subject.path)] > 1

    def _all_torch_extensions_fail(self, owner: Installed) -> bool:
        """Tell whether every checked binary of the distribution that links to torch has an error."""
        for subject in self._subjects:
            if self._inventory.owner_of_path(subject.path) is not owner:
                continue
            if links_to_torch(subject.library) and not self._judgements[subject].errors:
                return False
        return True

    def _has_a_build_that_loads(self, subject: Object) -> bool:
        """Tell whether any checked binary of the same distribution has no error."""
        owner = self._inventory.owner_of_path(subject.path)
        siblings = (other for other in self._subjects if self._inventory.owner_of_path(other.path) is owner)
        return any(not self._judgements[sibling].errors for sibling in siblings)

    def _leaves_its_package_useless(self, subject: Object) -> bool:
        """Tell whether none of the torch extensions in the binary's distribution loads, and the stack uses it.

        This covers the packages whose import statements do not show that the binary is needed.
        """
        owner = self._inventory.owner_of_path(subject.path)
        if owner is None or not links_to_torch(subject.library) or self._is_one_of_several(subject):
            return False
        if not self._all_torch_extensions_fail(owner):
            return False
        if owner.name in self._inventory.section.requested:
            return True
        source_was_read = any(name in self._graph.modules.rows for name in owner.modules)
        if not source_was_read:
            return any(map(self._needed.package, owner.modules)) or self._is_required(owner.name)
        torch = profiles.tensor_library().package
        is_for_another_torch = any(fault.provider() == torch for fault in self._judgements[subject].errors)
        if owner.name in profiles.packages().api and is_for_another_torch:
            return True
        return any(map(self._is_unread_and_imported, owner.modules))

    def _is_unread_and_imported(self, top_level: str) -> bool:
        """Tell whether a needed module imports this top-level package, whose Python source was not read."""
        return top_level not in self._graph.modules.rows and self._needed.package(top_level)

    def _is_required(self, distribution: str) -> bool:
        """Tell whether a package whose source was read directly requires this distribution."""
        for package in self._report.packages:
            owner = self._inventory.owner_of_module(package.name)
            if owner and any(need.name == distribution for need in self._inventory.needs_of(owner)):
                return True
        return False

    def _is_needed(self, subject: Object) -> bool:
        """Tell whether using the stack must load this binary."""
        module = self._module_by_file.get(subject.path)
        if self._is_torchs_core(subject) or (module and self._needed.module(module)):
            return True
        return self._leaves_its_package_useless(subject)

    def _add(self, result: Binaries, subject: Object, judgement: Judgement) -> None:
        """Add one binary's errors to the result: as errors if it is needed, else as an unused build or as warnings."""
        faults = [fault for fault in judgement.errors if fault.cause not in _DEVICE_CODE_CAUSES]
        if judgement.is_unused_variant or not (faults or judgement.blocking_gaps):
            return
        if self._is_needed(subject):
            result.faults += faults
            result.blocking_gaps += judgement.blocking_gaps
        elif faults and self._is_one_of_several(subject) and self._has_a_build_that_loads(subject):
            result.unused.append(subject.path)
        else:
            # If the driver is missing, only that is reported for this binary.
            missing_driver = [fault for fault in faults if is_about_no_driver(fault)]
            result.faults += as_warnings(missing_driver or faults)

    def check(self) -> Binaries:
        result = Binaries(checked=len(self._subjects))
        for subject, judgement in self._judgements.items():
            self._add(result, subject, judgement)
        return result


def check(graph: Graph, needed: Needed) -> Binaries:
    """Check that each of the stack's extensions loads."""
    return _Checker(graph, needed).check()
