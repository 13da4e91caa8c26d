"""Which compiled modules are there and cannot be imported, and why."""

from functools import cached_property
from typing import TYPE_CHECKING

from ixprobe.findings.problem import Fault
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

if TYPE_CHECKING:
    from ixprobe.analysis.load_check.single_file import Judge


class Loadability:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._faults: dict[str, list[Fault]] = {}

    @cached_property
    def judge(self) -> "Judge":
        # Late, since most chains meet no module that fails.
        from ixprobe.analysis.load_check.single_file import Judge
        from ixprobe.analysis.loader.files import Files

        return Judge(Files([self._report]))

    @cached_property
    def _failed_files(self) -> set[str]:
        """Those whose import raised in the scan, or their package's did."""
        failed = [gap.subject for gap in self._report.gaps("import")]
        if not failed:
            return set()
        compiled = (row for row in self._report.python_names(".so\t") if row.kind == "module")
        return {row.file for row in compiled if any(paths.is_within(row.name, name) for name in failed)}

    def errors(self, file: str) -> list[Fault]:
        """What `check` finds. A package can mend that before it imports, so something else must show that it fails."""
        subject = self.judge.files.object_at(file)
        if subject is None:
            return []
        return self.judge.judge(subject).errors

    def _is_misnamed(self, file: str) -> bool:
        library = next((each for each in self._report.libraries if each.path == file), None)
        if library is None:
            return False
        defined = self._report.module_names(library)
        return bool(defined) and paths.module_stem(file) not in (*defined, "__init__")

    def of_library(self, file: str) -> list[Fault]:
        """The faults that are known to keep it from loading."""
        if file not in self._faults:
            self._faults[file] = []
            if file in self._failed_files:
                self._faults[file] = self.errors(file)
        return self._faults[file]

    def of_module(self, file: str) -> list[Fault]:
        """The same, and what no package can mend: an init function of another name."""
        faults = self.of_library(file)
        if faults or not self._is_misnamed(file):
            return faults
        from ixprobe.analysis.causes.files import OtherInitName

        return [fault for fault in self.errors(file) if isinstance(fault, OtherInitName)]
