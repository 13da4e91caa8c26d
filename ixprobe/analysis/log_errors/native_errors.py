"""Explain errors of the dynamic loader and the linker. For a scanned file, the fault is the one that `check` finds."""

import os
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes import libraries, symbols, variants
from ixprobe.analysis.causes.symbol_search import Case, Search
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.load_check.single_file import Judge
from ixprobe.analysis.loader.objects import Object, is_python_api
from ixprobe.analysis.loader.process import Loaded
from ixprobe.analysis.loader.search import Found, NotFound, Place, search
from ixprobe.analysis.lookups.exports import wanted_symbol
from ixprobe.findings.lookup import Absent, Unknown
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.logs import LoggedError
from ixprobe.profiles import families
from ixprobe.support.similarity import closest
from ixprobe.support.text import joined

_OTHER_ENVIRONMENT = "run ixprobe in the environment that failed"
_MOST_CANDIDATES = 10


def _has_symbol(fault: Fault, mangled: str) -> bool:
    return any(symbol.mangled == mangled for symbol in fault.wanted)


def _matches_logged_name(soname: str, logged: str) -> bool:
    """Tell whether the soname is that of the library which the log names.

    When torch cannot preload a library, it gives the name without the version number.
    """
    return soname == logged or (logged.endswith(".so") and soname.startswith(f"{logged}."))


def _needs(needer: Object, name: str) -> bool:
    """Tell whether the binary names this library as a direct dependency or as a filter."""
    return any(_matches_logged_name(soname, name) for soname in (*needer.library.needed, *needer.library.filters))


def _common_path_length(first: str, second: str) -> int:
    return len(os.path.commonpath([os.path.abspath(first), os.path.abspath(second)]))


class NativeErrors:
    """The rules that check a loader or linker error against the scanned libraries."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._files = judge.files
        self._stack = [binary for binary in judge.files.objects if binary.library.role == "stack"]

    def _load_faults(self, subject: Object | None) -> list[Fault]:
        """Return the faults that `check` finds for a file; none if the file is not in the report."""
        if subject is None:
            return []
        return self._judge.judge(subject).faults

    def symbols(self, logged: list[LoggedError]) -> dict[LoggedError, list[Fault]]:
        """Explain each `undefined symbol` error. Each file that the errors name is checked once."""
        faults_by_error = {}
        for file in dict.fromkeys(error.file for error in logged):
            file_faults = self._load_faults(self._files.object_at(file))
            symbol_search = Search(self._files, self._judge.exports)
            for error in logged:
                if error.file != file:
                    continue
                faults = [fault for fault in file_faults if _has_symbol(fault, error.name)]
                if not faults:
                    faults = [self._diagnose_in_whole_stack(error, symbol_search)]
                faults_by_error[error] = faults
        return faults_by_error

    def _diagnose_in_whole_stack(self, error: LoggedError, symbol_search: Search) -> Fault:
        """Diagnose an undefined symbol by searching every scanned library, when no check of its file explains it."""
        symbol = wanted_symbol(error.name, error.version)
        exports = self._judge.exports
        needer = error.file if ".so" in error.file else None  # else it is the program's name, or a word of the log
        fault = symbols.diagnose(Case(symbol, needer=needer, scope=None, search=symbol_search))
        if is_python_api(symbol):
            return fault if self._files.python else replace(fault, severity="unknown")
        if self._files.host is None and exports.lacks_the_family_of(symbol):
            return FromLog(
                cause="absent",
                subject=symbol.name,
                observation=f"the report does not cover the library of {symbol.name}",
                next_step="scan the whole host, and explain from that",
                wanted=fault.wanted,
            )
        if isinstance(fault, symbols.Nowhere) and isinstance(exports.absence(self._files.target, symbol), Unknown):
            return replace(fault, severity="unknown")
        return fault

    def _machine_faults(self, path: str) -> list[Fault]:
        """Return a fault if the file was scanned and is built for another machine."""
        subject = self._files.object_at(path)
        if subject is None:
            return []
        return list(file_causes.is_for_another_machine(self._files, subject))

    def _missing_library_faults(self, needer: Object, name: str) -> list[Fault]:
        """Return the faults of `needer` that say that the library `name` is missing."""
        missing = (fault for fault in self._load_faults(needer) if isinstance(fault, libraries.MissingLibrary))
        return [fault for fault in missing if _matches_logged_name(fault.soname, name)]

    def library(self, error: LoggedError, near: str = "") -> list[Fault]:
        """Explain `cannot open shared object file`. `near` is the last file of the error's traceback."""
        # glibc reports a file that is built for another machine as a missing file.
        faults = self._machine_faults(error.name)
        if faults:
            return faults
        needers = [binary for binary in self._stack if _needs(binary, error.name)]
        # Many files may need the library. The one that failed is probably the closest to the traceback's last file.
        needers.sort(key=lambda needer: -_common_path_length(needer.path, near or "/"))
        for needer in needers[:_MOST_CANDIDATES]:
            faults = self._missing_library_faults(needer, error.name)
            if faults:
                return faults
        return [self._diagnose_by_default_search(error.name, needers)]

    def _diagnose_by_default_search(self, name: str, needers: list[Object]) -> Fault:
        """Diagnose a missing library by searching for it as the loader would for a program without an rpath."""
        host = self._files.host
        need = search(self._files, name, loaded_by=[], machine=host.machine.value if host else None)
        if isinstance(need, Found) and host:
            observation = f"{name} is found here, at {need.object.path}"
            return FromLog(cause="library-missing", subject=name, observation=observation, next_step=_OTHER_ENVIRONMENT)
        if isinstance(need, Found):  # the report has only loose files, and no loader would search among those
            need = NotFound(name, searched=(), answer=Absent(read_whole=("the log",)))
        fault = libraries.missing(self._files, need, needer=None)
        fault = replace(fault, sites=tuple(Site(needer.path) for needer in needers))
        # The log proves only that it was not found. Unless the report confirms why, the fix is a guess.
        is_confirmed = bool(fault.nearest()) or (host is not None and not self._may_be_in_a_missed_stack(name))
        if not is_confirmed:
            return replace(fault, severity="unknown")
        return fault

    def _may_be_in_a_missed_stack(self, name: str) -> bool:
        """Tell whether the library belongs to a known Python package, and the scan did not find the stack."""
        return bool(families.package_of(name) and self._files.target.missed_stack())

    def link(self, error: LoggedError) -> list[Fault]:
        """Explain the linker's `cannot find -lNAME`."""
        return [libraries.not_on_link_path(self._files, error.name)]

    def version(self, error: LoggedError) -> list[Fault]:
        """Explain `version X not found`, where X is a symbol version such as GLIBCXX_3.4.30."""
        faults = self._load_faults(self._files.object_at(error.needer))
        outdated = [fault for fault in faults if isinstance(fault, libraries.OldLibrary | libraries.ShadowedLibrary)]
        matching: list[Fault] = [fault for fault in outdated if error.name in fault.versions]
        return matching or [self._diagnose_version(error)]

    def _diagnose_version(self, error: LoggedError) -> Fault:
        """Diagnose a missing symbol version from the library that the log names: it is too old, or shadows another."""
        binary = self._files.object_at(error.file) or self._files.by_name(error.file)
        needer = error.needer or None
        if binary and binary.lacks_version(error.name):
            provider = Loaded(binary, origin=binary.path, place=Place(binary.path, "the log"))
            return libraries.lacking_versions(self._files, provider, (error.name,), needer)
        if binary and binary.path != error.file and error.name in binary.library.versions:
            return libraries.ShadowedLibrary(
                soname=binary.soname,
                winner=error.file,
                loser=binary.path,
                needer=needer,
                versions=(error.name,),
                why_it_wins="the log",
                sites=libraries.sites_of(needer),
            )
        observation = f"nothing scanned shows why {error.name} was not found"
        return FromLog(
            cause="symbol-version", subject=error.name, observation=observation, next_step=_OTHER_ENVIRONMENT
        )

    def machine(self, error: LoggedError) -> list[Fault]:
        """Explain `wrong ELF class`."""
        from_log = FromLog(
            cause="machine",
            severity="error",
            subject=os.path.basename(error.name),
            observation=f"{error.name} is built for another word size",
            next_step="use a build for this machine",
        )
        return self._machine_faults(error.name) or [from_log]

    def python(self, error: LoggedError) -> list[Fault]:
        """Explain an error that says that a module was compiled for another Python version."""
        faults: list[Fault] = []
        for binary in self._stack:
            if error.name in binary.library.python_versions:
                faults += file_causes.is_for_another_python(self._files, binary)
        python = self._files.python
        interpreter = f"{python.path} is {python.version}" if python else None
        from_log = FromLog(
            cause="python-abi",
            severity="error",
            subject=f"Python {error.name}",
            observation=joined("; ", f"the module is built for Python {error.name}", interpreter),
            next_step="rebuild it with the interpreter that imports it",
        )
        return faults[:_MOST_CANDIDATES] or [from_log]

    def clashes_in_pybind11(self) -> list[Fault]:
        """Return a fault for each binary whose pybind11 ABI differs from torch's.

        If torch was not scanned, the first binary that uses pybind11 is the reference.
        """
        reference = profiles.tensor_library().pybind11_reference
        binaries = [binary for binary in self._stack if binary.library.pybind11_abi]
        binaries.sort(key=lambda binary: binary.name != reference)
        clashes: list[Fault] = []
        for binary in binaries:
            clashes += file_causes.clashes_in_pybind11(binary, binaries[:1])
        return clashes[:_MOST_CANDIDATES]

    def path_of(self, logged: str) -> str:
        """Return the scanned file that a log means by a path or a soname, or else the log's own words."""
        binary = self._files.object_at(logged) or next(iter(self._files.all_named(logged)), None)
        return binary.path if binary else logged

    def damaged(self, error: LoggedError) -> list[Fault]:
        """Explain `file too short` and `invalid ELF header`."""
        return [file_causes.NoLibrary(path=error.name)]

    def lookup(self, error: LoggedError) -> list[Fault]:
        """Explain a function that ctypes did not find in a library that loaded.

        If another library in the same folder exports it, the package loaded the wrong one of its builds.
        """
        loaded = self._files.object_at(error.file)
        symbol = wanted_symbol(error.name, "")
        siblings = [binary for binary in self._stack if os.path.dirname(binary.path) == os.path.dirname(error.file)]
        exporters = [binary for binary in siblings if binary.offers(symbol)]
        if not loaded or loaded.offers(symbol):
            return self.symbols([error])[error]
        if exporters:
            errors = {build: self._judge.judge(build).errors for build in exporters}
            return [variants.wrong_one(self._judge.files, loaded, errors, symbol)]
        similar = self._similar_exports(loaded, error.name)
        return [variants.NotExported(path=loaded.path, symbol=error.name, similar=similar)]

    def _similar_exports(self, library: Object, name: str) -> tuple[str, ...]:
        exports = (symbol.name for symbol in library.report.symbols(library.library) if symbol.is_export)
        return tuple(closest(name, exports))
