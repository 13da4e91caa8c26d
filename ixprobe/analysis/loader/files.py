"""The files of a scanned host, as far as reports know them."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Sequence

from ixprobe.analysis.loader.objects import Object
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import FileEntry
from ixprobe.support import paths


class _Listing:
    """What one report saw of the folders."""

    def __init__(self, report: ReportReader) -> None:
        self.objects = {library.path: Object(report, library) for library in report.libraries}
        self._links: dict[str, str] = {}
        self._real: dict[str, str] = {}
        self.by_kind: dict[str, set[str]] = defaultdict(set)
        if report.has("elf"):
            for entry in report.rows(FileEntry, tables.FILES_TABLE):
                self.by_kind[entry.kind].add(entry.path)
                if entry.kind == "link":
                    self._links[entry.path] = entry.target

    def resolve(self, path: str) -> str:
        if path not in self._real:
            self._real[path] = path
            with contextlib.suppress(OSError):
                self._real[path] = paths.resolve(path, self._links.get)
        return self._real[path]

    def _saw_all_of(self, folder: str) -> bool:
        return folder in self.by_kind["listed"] or any(paths.is_under(folder, top) for top in self.by_kind["walked"])

    def look_up(self, path: str) -> Lookup[Object] | None:
        """None where this report has nothing to say."""
        real = self.resolve(path)
        if real in self.objects:
            return Present(self.objects[real])
        if real in self.by_kind["file"]:
            return Unknown.because(Gap("elf", "library", path, f"{path} could not be read"))
        folder = self.resolve(os.path.dirname(path))
        # Listings hold only the files that are named as libraries are.
        if self._saw_all_of(folder) and paths.is_shared_object_name(path):
            return Absent(read_whole=(folder,))
        return None


class Files:
    """`reports` are asked in order: the files being checked, and then the host that they are to load on."""

    def __init__(self, reports: Sequence[ReportReader]) -> None:
        self._listings = [_Listing(report) for report in dict.fromkeys(reports)]
        self.target = reports[-1]
        self.host = self.target.section(model.Host)
        self.python = self.host.python if self.host else None
        self.loader = self.host.loader if self.host else None
        by_path = {path: each for listing in reversed(self._listings) for path, each in listing.objects.items()}
        self.objects = list(by_path.values())
        sections = filter(None, (report.section(model.Elf) for report in dict.fromkeys(reports)))
        self.openings = [opening for section in sections for opening in section.openings]
        self._tuned = [file for each in self._listings for file in each.by_kind["file"] if "/glibc-hwcaps/" in file]
        self._by_name: dict[str, list[Object]] = defaultdict(list)
        self._by_stem: dict[str, list[Object]] = defaultdict(list)
        for each in self.objects:
            self._by_stem[paths.library_stem(each.path)].append(each)
            for name in each.library.names:
                self._by_name[name].append(each)

    def going_by(self, name: str) -> list[Object]:
        return self._by_name.get(name, [])

    def in_any_version(self, name: str) -> list[Object]:
        return self._by_stem.get(paths.library_stem(name), [])

    def resolve(self, path: str) -> str:
        for listing in self._listings:
            path = listing.resolve(path)
        return path

    def _was_seen_as(self, kind: str, path: str) -> bool:
        return any(listing.resolve(path) in listing.by_kind[kind] for listing in self._listings)

    def is_file(self, path: str) -> bool:
        return self._was_seen_as("file", path)

    def is_folder(self, path: str) -> bool:
        return self._was_seen_as("folder", path)

    def tuned_copies(self, path: str) -> list[str]:
        """The same library under glibc-hwcaps, which the loader takes if the processor is good enough."""
        folder, name = os.path.split(path)
        tuned = f"{self.resolve(folder)}/glibc-hwcaps/"
        return [file for file in self._tuned if file.startswith(tuned) and os.path.basename(file).startswith(name)]

    def _once_installed(self, path: str) -> Object | None:
        """A wheel will be unpacked beside the installed packages, and its $ORIGIN paths lead into them."""
        _, in_wheel, member = os.path.normpath(path).partition(".whl/")
        if not in_wheel or self.python is None:
            return None
        return next(filter(None, (self.object_at(f"{folder}/{member}") for folder in self.python.search_path)), None)

    def look_up(self, path: str) -> Lookup[Object]:
        answer = next(filter(None, (listing.look_up(path) for listing in self._listings)), None)
        if isinstance(answer, Present):
            return answer
        installed = self._once_installed(path)
        if installed:
            return Present(installed)
        return answer or not_covered(path)

    def object_at(self, path: str) -> Object | None:
        """For callers that only want a library if it is at hand, and conclude nothing from its lack."""
        if not os.path.isabs(path):
            return None
        answer = self.look_up(path)
        if isinstance(answer, Present):
            return answer.evidence
        return None

    def by_name(self, needed: str) -> Object | None:
        """For loose files and dumps, which have no loader to follow: the one that goes by this name."""
        name, loose = os.path.basename(needed), self._listings[-1].objects.values()
        named = [each for each in loose if name in each.library.names]
        stem = paths.library_stem(name)
        dumps = [each for each in loose if each.library.dump and paths.library_stem(each.path) == stem]
        return next(iter(named + dumps), None)


def not_covered(path: str) -> Unknown:
    return Unknown.because(Gap("elf", "library", path, f"the report does not cover {os.path.dirname(path)}"))
