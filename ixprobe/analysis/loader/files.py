"""The file system of a scanned host, as far as reports record it: libraries, symbolic links and listed folders."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Sequence

from ixprobe.analysis.loader.objects import Object
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown
from ixprobe.formats.elf.search_path import HWCAPS_FOLDERS
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import FileEntry
from ixprobe.support import paths


class _Listing:
    """The files, links and folders that one report records."""

    def __init__(self, report: ReportReader) -> None:
        self.objects = {library.path: Object(report, library) for library in report.libraries}
        self._links: dict[str, str] = {}
        self._real_paths: dict[str, str] = {}
        self.by_kind: dict[str, set[str]] = defaultdict(set)  # paths, by FileEntry.kind
        if report.has("elf"):
            for entry in report.rows(FileEntry, tables.FILES_TABLE):
                self.by_kind[entry.kind].add(entry.path)
                if entry.kind == "link":
                    self._links[entry.path] = entry.target

    def resolve(self, path: str) -> str:
        """Follow the recorded symbolic links in a path. Return it unchanged if it cannot be resolved."""
        if path not in self._real_paths:
            self._real_paths[path] = path
            with contextlib.suppress(OSError):
                self._real_paths[path] = paths.resolve(path, self._links.get)
        return self._real_paths[path]

    def _is_fully_listed(self, folder: str) -> bool:
        return folder in self.by_kind["listed"] or any(paths.is_under(folder, top) for top in self.by_kind["walked"])

    def look_up(self, path: str) -> Lookup[Object] | None:
        """Look up the library at a path. Return None if this report does not cover the path."""
        real_path = self.resolve(path)
        if real_path in self.objects:
            return Present(self.objects[real_path])
        if real_path in self.by_kind["file"]:
            return Unknown.because(Gap("elf", "library", path, f"{path} could not be read"))
        folder = self.resolve(os.path.dirname(path))
        # A listing records only files that are named like shared objects, so it proves nothing about other names.
        if self._is_fully_listed(folder) and paths.is_shared_object_name(path):
            return Absent(read_whole=(folder,))
        return None


class Files:
    """One view of the files in several reports.

    Reports are searched in order: first the files being checked, and last the host that they are to load on.
    """

    def __init__(self, reports: Sequence[ReportReader]) -> None:
        distinct_reports = list(dict.fromkeys(reports))
        self._listings = [_Listing(report) for report in distinct_reports]
        self.target = reports[-1]
        self.host = self.target.section(model.Host)
        self.python = self.host.python if self.host else None
        self.loader = self.host.loader if self.host else None

        by_path: dict[str, Object] = {}
        for listing in reversed(self._listings):  # where two reports have the same path, the earlier one wins
            by_path.update(listing.objects)
        self.objects = list(by_path.values())

        self.openings: list[model.Opening] = []
        for report in distinct_reports:
            section = report.section(model.Elf)
            if section:
                self.openings += section.openings

        self._hwcaps_files: list[str] = []
        for listing in self._listings:
            in_subfolders = (file for file in listing.by_kind["file"] if not HWCAPS_FOLDERS.isdisjoint(file.split("/")))
            self._hwcaps_files += in_subfolders

        self._by_name: dict[str, list[Object]] = defaultdict(list)
        self._by_stem: dict[str, list[Object]] = defaultdict(list)
        for binary in self.objects:
            self._by_stem[paths.library_stem(binary.path)].append(binary)
            for name in binary.library.names:
                self._by_name[name].append(binary)

    def all_named(self, name: str) -> list[Object]:
        """Return every library that has this file name, soname or alias."""
        return self._by_name.get(name, [])

    def all_versions_of(self, name: str) -> list[Object]:
        """Return every library with the same stem as this name, such as libfoo.so.2 for libfoo.so.1."""
        return self._by_stem.get(paths.library_stem(name), [])

    def listed_versions_of(self, name: str) -> list[str]:
        """Return the files with the same stem as this name in the folders that were listed, read or not."""
        stem = paths.library_stem(name)
        files: set[str] = set()
        for listing in self._listings:
            files.update(file for file in listing.by_kind["file"] if stem in file and paths.library_stem(file) == stem)
        return sorted(file for file in files if os.path.basename(file) != name)

    def resolve(self, path: str) -> str:
        """Follow the symbolic links that the reports record in a path."""
        for listing in self._listings:
            path = listing.resolve(path)
        return path

    def _is_recorded_as(self, kind: str, path: str) -> bool:
        return any(listing.resolve(path) in listing.by_kind[kind] for listing in self._listings)

    def is_file(self, path: str) -> bool:
        """Tell whether a report lists a regular file at this path."""
        return self._is_recorded_as("file", path)

    def is_folder(self, path: str) -> bool:
        """Tell whether a report lists a folder at this path."""
        return self._is_recorded_as("folder", path)

    def hwcaps_copies(self, path: str) -> list[str]:
        """Return the builds of a library for special processors, if the report does not say which of them load."""
        if self.loader is None or self.loader.subfolders is not None:
            return []
        folder, name = os.path.split(path)
        subfolders = tuple(f"{self.resolve(folder)}/{subfolder}/" for subfolder in HWCAPS_FOLDERS)
        in_folder = (file for file in self._hwcaps_files if file.startswith(subfolders))
        return sorted(file for file in in_folder if os.path.basename(file).startswith(name))

    def builds_for_this_processor(self, path: str) -> list[str]:
        """Return the existing files that the loader tries just before this path."""
        if not self._hwcaps_files or self.loader is None:
            return []
        folder, name = os.path.split(path)
        return list(
            filter(self.is_file, (f"{folder}/{subfolder}/{name}" for subfolder in self.loader.subfolders or ()))
        )

    def _find_in_site_packages(self, path: str) -> Object | None:
        """Return the installed library that a path inside a wheel will lead to once the wheel is installed.

        A wheel is unpacked beside the installed packages, so its $ORIGIN paths can lead into them.
        """
        _, in_wheel, member = os.path.normpath(path).partition(".whl/")
        if not in_wheel or self.python is None:
            return None
        for folder in self.python.search_path:
            installed = self.object_at(f"{folder}/{member}")
            if installed:
                return installed
        return None

    def _first_answer(self, path: str) -> Lookup[Object] | None:
        """Return the answer of the first report that covers the path."""
        for listing in self._listings:
            answer = listing.look_up(path)
            if answer:
                return answer
        return None

    def look_up(self, path: str) -> Lookup[Object]:
        """Look up the library at a path: present, absent from a fully listed folder, or unknown."""
        answer = self._first_answer(path)
        if isinstance(answer, Present):
            return answer
        installed = self._find_in_site_packages(path)
        if installed:
            return Present(installed)
        return answer or not_covered(path)

    def object_at(self, path: str) -> Object | None:
        """Return the library at an absolute path, if it was read. None does not prove absence; `look_up` can."""
        if not os.path.isabs(path):
            return None
        answer = self.look_up(path)
        if isinstance(answer, Present):
            return answer.evidence
        return None

    def by_name(self, needed: str) -> Object | None:
        """Return the target report's library of this name, or else its dump with the same stem.

        This replaces the loader's search in reports of loose files and dumps, which have no search paths.
        """
        name = os.path.basename(needed)
        binaries = self._listings[-1].objects.values()
        for binary in binaries:
            if name in binary.library.names:
                return binary
        stem = paths.library_stem(name)
        for binary in binaries:
            if binary.library.dump and paths.library_stem(binary.path) == stem:
                return binary
        return None


def not_covered(path: str) -> Unknown:
    """Return the answer for a path in a folder that no report covers."""
    return Unknown.because(Gap("elf", "library", path, f"the report does not cover {os.path.dirname(path)}"))
