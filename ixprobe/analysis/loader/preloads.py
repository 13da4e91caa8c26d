"""What a Python package has loaded by the time it loads one of its binaries."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.loader.attempt import Attempt
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.report.model import Opening
from ixprobe.support import paths


@dataclass(frozen=True)
class Earlier:
    object: Object
    for_everyone: bool
    because: str


def _helps(library: Object, failed: Attempt, *, for_everyone: bool) -> bool:
    """A loaded library is found by its soname alone, and only a global one serves those that do not need it."""
    if any(lost.need.name == library.library.soname for lost in failed.lost):
        return True
    return for_everyone and any(library.offers(each.symbol) for each in failed.unbound)


class Beforehand:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._inventory = Inventory.of(files.target)

    def _comes_first(self, path: str, subject: Object) -> bool:
        """Whether a file is of the subject's distribution, or of one that it requires."""
        ours, theirs = self._inventory.owner_of_path(subject.path), self._inventory.owner_of_path(path)
        if ours is None or theirs is None:
            return False
        return theirs is ours or any(need.name == theirs.name for need in self._inventory.needs_of(ours))

    def openings(self, subject: Object) -> list[Opening]:
        return [
            each
            for each in self._files.openings
            if paths.is_under(subject.path, each.package) or self._comes_first(each.by, subject)
        ]

    def _opened(self, subject: Object, failed: Attempt) -> Iterator[Earlier]:
        for opening in self.openings(subject):
            opener = os.path.relpath(opening.by, os.path.dirname(opening.package))
            for library in filter(None, map(self._files.object_at, opening.libraries)):
                if library is not subject and _helps(library, failed, for_everyone=opening.for_everyone):
                    yield Earlier(library, opening.for_everyone, f"{opener} opens {library.name}")

    def _imported(self, subject: Object, failed: Attempt) -> Iterator[Earlier]:
        """A plug-in needs the module that loads it."""
        for module in self._files.objects:
            is_wanted = _helps(module, failed, for_everyone=False) and module.is_python_module
            if is_wanted and self._comes_first(module.path, subject):
                yield Earlier(module, for_everyone=False, because=f"{module.name} is imported")

    def helping(self, subject: Object, failed: Attempt) -> list[Earlier]:
        return [*self._opened(subject, failed), *self._imported(subject, failed)]
