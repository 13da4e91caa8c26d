"""The context that the built-in probes use: the public one, and the facts about the stack that they share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ixprobe.report.model import Copy, Fact, Loader
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import probe_cache
from ixprobe.scanning.context import ScanContext
from ixprobe.scanning.scan import Options
from ixprobe.scanning.source import Listed, Start
from ixprobe.scanning.stack import discovery, entry_script, importing, loader_paths, python_files
from ixprobe.scanning.stack.site import Site

if TYPE_CHECKING:
    from ixprobe.formats.images.contents import Described
    from ixprobe.formats.images.stacking import Tree

T = TypeVar("T")


class StackContext(ScanContext):
    """Each fact is worked out once per scan, so no probe depends on another for it. These types are internal."""

    @property
    def options(self) -> Options:
        return self._scan.options

    @property
    def environment(self) -> Mapping[str, str]:
        return self._scan.environment

    @property
    def start(self) -> Start | None:
        return self._scan.source.start

    @property
    def entry_script(self) -> str | None:
        return entry_script.that_may_set_paths(self._scan.source)

    @property
    def layers(self) -> "tuple[Described, Tree] | None":
        """Of an image that has a config."""
        return self._scan.source.layers

    @property
    def stack(self) -> discovery.Stack:
        return self._scan.once(discovery.find)

    @property
    def machine(self) -> Fact:
        return self._scan.once(loader_paths.find_machine)

    @property
    def loader(self) -> Loader:
        return self._scan.once(loader_paths.find_loader)

    @property
    def python_files(self) -> dict[str, dict[str, str]]:
        """For each package, its modules and their files."""
        return self._scan.once(python_files.find)

    @property
    def module_files(self) -> dict[str, str]:
        """Those of all packages together."""
        return {name: file for modules in self.python_files.values() for name, file in modules.items()}

    @property
    def imports(self) -> importing.Imports:
        return self._scan.once(importing.find)

    @property
    def is_still_importing(self) -> bool:
        return self._scan.is_under_way(importing.find)

    @property
    def listings(self) -> list[Listed]:
        return self._scan.source.listings

    def copies(self, package: str) -> list[Copy]:
        """Every copy on the path, and one in the working directory, which is on no path of ours."""
        source = self._scan.source
        copies = self.stack.site.copies(package)
        if source.start is None or not copies:
            return copies
        here = Site(source, {source.start.folder: ""})
        listed = {source.resolve(copy.path) for copy in copies}
        why = "in the working directory: it wins only in a Python that is started there"
        for copy in here.copies(package):
            if here.is_usable(package) and source.resolve(copy.path) not in listed:
                copies.append(Copy(copy.path, copy.version, wins=False, why=why))
        return copies

    def _cache_key(self, file: str, given: object) -> object:
        identity = self._scan.source.identity(file)
        return identity and (file, identity, given)

    def is_cached(self, file: str, given: object) -> bool:
        return probe_cache.has(self._scan, self._cache_key(file, given))

    def cached(self, file: str, given: object, work: Callable[[], T], restore: Callable[[Any], T]) -> T:
        """Do work that depends only on a file, its path and what is `given`; or take its result from the cache."""
        return probe_cache.cached(self._scan, lambda: self._cache_key(file, given), work, restore)

    def links_seen(self) -> dict[str, str]:
        return self._scan.source.links_seen()

    def report_so_far(self) -> ReportReader:
        return self._scan.so_far()
