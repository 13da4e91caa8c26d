"""The context of the built-in probes: the public `ProbeContext`, plus the facts about the stack that they share."""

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
from ixprobe.scanning.workers import Started

if TYPE_CHECKING:
    from ixprobe.formats.images.contents import Described
    from ixprobe.formats.images.stacking import Tree

T = TypeVar("T")


class StackContext(ScanContext):
    """A probe context with lazily computed facts about the stack. Its additions are not public API.

    Each costly fact is computed once per scan, so no probe depends on another for it.
    """

    @property
    def options(self) -> Options:
        return self._scan.options

    @property
    def environment(self) -> Mapping[str, str]:
        """Return the scanned host's environment variables; empty where they are unknown."""
        return self._scan.environment

    @property
    def start(self) -> Start | None:
        """Return how a program starts on the scanned host, or None if that is unknown."""
        return self._scan.source.start

    @property
    def entry_script(self) -> str | None:
        """Return the image's entry script if it may change the search paths, or else None."""
        return entry_script.find_path_setter(self._scan.source)

    @property
    def layers(self) -> "tuple[Described, Tree] | None":
        """Return the image's description and file tree, or None unless this is an image with a config."""
        return self._scan.source.layers

    @property
    def stack(self) -> discovery.Stack:
        """Return the stack's SDK roots, interpreter and packages."""
        return self._scan.once(discovery.find)

    @property
    def machine(self) -> Fact:
        """Return the scanned host's CPU architecture."""
        return self._scan.once(loader_paths.find_machine)

    @property
    def loader(self) -> Loader:
        """Return the dynamic loader's search paths, preloads and cache."""
        return self._scan.once(loader_paths.find_loader)

    @property
    def python_files(self) -> dict[str, dict[str, str]]:
        """Return the file of each module whose Python is read, by package and then by module name."""
        return self._scan.once(python_files.find)

    @property
    def module_files(self) -> dict[str, str]:
        """Return a new dict with the file of each module, over all packages."""
        files: dict[str, str] = {}
        for modules in self.python_files.values():
            files.update(modules)
        return files

    @property
    def imports(self) -> importing.Imports:
        """Return what importing the stack showed. This waits for the import if it is still running."""
        return self._scan.once(importing.find)

    def start_in_background(self, key: str, work: Callable[[], object]) -> None:
        """Start work in a forked worker, for a probe's `start`. It must keep its own time limit."""
        self._scan.start(key, work)

    def take_started(self, key: str) -> Started[Any] | None:
        """Return the handle on the work that was started under this key, if any was."""
        return self._scan.take_started(key)

    @property
    def listings(self) -> list[Listed]:
        """Return the module listings that were given as MODULE=FILE."""
        return self._scan.source.listings

    def copies(self, package: str) -> list[Copy]:
        """Return a package's copies on the search path, then any in the working directory, which is not on it."""
        source = self._scan.source
        copies = self.stack.site.copies(package)
        if source.start is None or not copies:
            return copies
        working_directory = Site(source, {source.start.folder: ""})
        listed = {source.resolve(copy.path) for copy in copies}
        why = "in the working directory: it wins only in a Python that is started there"
        for copy in working_directory.copies(package):
            if working_directory.is_usable(package) and source.resolve(copy.path) not in listed:
                copies.append(Copy(copy.path, copy.version, wins=False, why=why))
        return copies

    def _cache_key(self, file: str, inputs: object) -> object:
        identity = self._scan.source.identity(file)
        if identity is None:
            return None
        return file, identity, inputs

    def is_cached(self, file: str, inputs: object) -> bool:
        """Tell whether the cache has an entry for this file and these inputs."""
        return probe_cache.has(self._scan, self._cache_key(file, inputs))

    def cached(self, file: str, inputs: object, work: Callable[[], T], restore: Callable[[Any], T]) -> T:
        """Return the cached result of `work`, or run it. It may depend only on the file, its path and `inputs`."""
        return probe_cache.cached(self._scan, lambda: self._cache_key(file, inputs), work, restore)

    def links_seen(self) -> dict[str, str]:
        """Return the symlinks that the scan has read so far, with their targets."""
        return self._scan.source.links_seen()

    def report_so_far(self) -> ReportReader:
        """Return a report of what the earlier probes found."""
        return self._scan.so_far()
