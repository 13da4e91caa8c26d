"""Find the extension modules that exist but cannot be imported, and the reasons."""

from functools import cached_property
from typing import TYPE_CHECKING

from ixprobe.findings.problem import Fault
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

if TYPE_CHECKING:
    from ixprobe.analysis.load_check.single_file import Judge


class Loadability:
    """The load faults of the compiled files in one report, computed on demand."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._faults: dict[str, list[Fault]] = {}

    @cached_property
    def judge(self) -> "Judge":
        """Return the load checker for this report."""
        # Imported late, because most chains reach no module that fails.
        from ixprobe.analysis.load_check.single_file import Judge
        from ixprobe.analysis.loader.files import Files

        return Judge(Files([self._report]))

    @cached_property
    def _failed_files(self) -> set[str]:
        """Return the extension modules whose import, or whose package's import, raised during the scan."""
        failed = [gap.subject for gap in self._report.gaps("import")]
        if not failed:
            return set()
        compiled = (row for row in self._report.python_names(".so\t") if row.kind == "module")
        return {row.file for row in compiled if any(paths.is_within(row.name, name) for name in failed)}

    def errors(self, file: str) -> list[Fault]:
        """Return the errors that `check` finds for a file.

        They do not prove that the import fails, because a package may first preload what the file needs.
        """
        subject = self.judge.files.object_at(file)
        if subject is None:
            return []
        return self.judge.judge(subject).errors

    def _is_misnamed(self, file: str) -> bool:
        """Tell whether a file has `PyInit_` functions, but none for the module name that its file name gives."""
        library = next((library for library in self._report.libraries if library.path == file), None)
        if library is None:
            return False
        defined = self._report.module_names(library)
        return bool(defined) and paths.module_stem(file) not in (*defined, "__init__")

    def of_library(self, file: str) -> list[Fault]:
        """Return a library's load errors, but only if its import also failed during the scan."""
        if file not in self._faults:
            self._faults[file] = []
            if file in self._failed_files:
                self._faults[file] = self.errors(file)
        return self._faults[file]

    def of_module(self, file: str) -> list[Fault]:
        """Return the faults of `of_library`, or else a misnamed init function, which no package can work around."""
        faults = self.of_library(file)
        if faults or not self._is_misnamed(file):
            return faults
        from ixprobe.analysis.causes.files import OtherInitName

        return [fault for fault in self.errors(file) if isinstance(fault, OtherInitName)]
