"""Finds the libraries that a Python package has already loaded by the time it loads one of its binaries."""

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
class Preload:
    """A library that is loaded before the file being checked."""

    object: Object
    for_everyone: bool  # True for RTLD_GLOBAL
    because: str  # the reason why it is loaded, as shown to the user


def _would_help(library: Object, failed: Attempt, *, rtld_global: bool) -> bool:
    """Tell whether loading this library first would supply a dependency or symbol that the attempt lacked."""
    # A library that is already loaded is found by its soname alone.
    if any(lost.need.name == library.library.soname for lost in failed.lost):
        return True
    # Only a library in the global scope provides symbols to files that do not list it as a dependency.
    return rtld_global and any(library.offers(unbound.symbol) for unbound in failed.unbound)


class PreloadFinder:
    """The search for preloaded libraries that would let a failing file load."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._inventory = Inventory.of(files.target)

    def _may_load_earlier(self, path: str, subject: Object) -> bool:
        """Tell whether a file belongs to the subject's distribution, or to one that it directly requires."""
        subject_owner = self._inventory.owner_of_path(subject.path)
        file_owner = self._inventory.owner_of_path(path)
        if subject_owner is None or file_owner is None:
            return False
        if file_owner is subject_owner:
            return True
        return any(need.name == file_owner.name for need in self._inventory.needs_of(subject_owner))

    def openings(self, subject: Object) -> list[Opening]:
        """Return the files that open libraries by path and may run before the subject is loaded."""
        return [
            opening
            for opening in self._files.openings
            if paths.is_under(subject.path, opening.package) or self._may_load_earlier(opening.by, subject)
        ]

    def _opened_by_path(self, subject: Object, failed: Attempt) -> Iterator[Preload]:
        """Yield the helpful libraries that a package opens by path, with ctypes or importlib."""
        for opening in self.openings(subject):
            opener = os.path.relpath(opening.by, os.path.dirname(opening.package))
            for path in opening.libraries:
                library = self._files.object_at(path)
                if library is None or library is subject:
                    continue
                if _would_help(library, failed, rtld_global=opening.for_everyone):
                    yield Preload(library, opening.for_everyone, f"{opener} opens {library.name}")

    def _imported_modules(self, subject: Object, failed: Attempt) -> Iterator[Preload]:
        """Yield the extension modules that the attempt lacked as dependencies, as a plug-in needs its host module."""
        for module in self._files.objects:
            is_lacking_module = _would_help(module, failed, rtld_global=False) and module.is_python_module
            if is_lacking_module and self._may_load_earlier(module.path, subject):
                yield Preload(module, for_everyone=False, because=f"{module.name} is imported")

    def find(self, subject: Object, failed: Attempt) -> list[Preload]:
        """Return the libraries that may be loaded before the subject and supply something that the attempt lacked."""
        return [*self._opened_by_path(subject, failed), *self._imported_modules(subject, failed)]
