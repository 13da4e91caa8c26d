"""Errors of the loader and the linker. Where the file is at hand, the fault is the one `check` finds."""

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


def _is_meant(soname: str, logged: str) -> bool:
    """torch names what it could not preload by a pattern, without its number."""
    return soname == logged or (logged.endswith(".so") and soname.startswith(f"{logged}."))


def _needs(needer: Object, name: str) -> bool:
    return any(_is_meant(each, name) for each in (*needer.library.needed, *needer.library.filters))


class NativeErrors:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._files = judge, judge.files
        self._stack = [each for each in judge.files.objects if each.library.role == "stack"]

    def _checked(self, subject: Object | None) -> list[Fault]:
        if subject is None:
            return []
        return self._judge.judge(subject).faults

    def symbols(self, logged: list[LoggedError]) -> dict[LoggedError, list[Fault]]:
        found = {}
        for file in dict.fromkeys(error.file for error in logged):
            checked = self._checked(self._files.object_at(file))
            nearby = Search(self._files, self._judge.exports)
            for error in (error for error in logged if error.file == file):
                known = [fault for fault in checked if _has_symbol(fault, error.name)]
                found[error] = known or [self._against_the_whole_stack(error, nearby)]
        return found

    def _against_the_whole_stack(self, error: LoggedError, nearby: Search) -> Fault:
        symbol, exports = wanted_symbol(error.name, error.version), self._judge.exports
        needer = error.file if ".so" in error.file else None  # else it is the program's name, or a word of the log
        fault = symbols.diagnose(Case(symbol, needer=needer, scope=None, search=nearby))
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

    def _other_machine(self, path: str) -> list[Fault]:
        subject = self._files.object_at(path)
        if subject is None:
            return []
        return list(file_causes.is_for_another_machine(self._files, subject))

    def _missed_by(self, needer: Object, name: str) -> list[Fault]:
        missing = (fault for fault in self._checked(needer) if isinstance(fault, libraries.MissingLibrary))
        return [fault for fault in missing if _is_meant(fault.soname, name)]

    def library(self, error: LoggedError, near: str = "") -> list[Fault]:
        # glibc words another machine's file as a missing one.
        faults = self._other_machine(error.name)
        needers = [each for each in self._stack if _needs(each, error.name)]
        # Of the many that need a library, the one that failed lies beside the traceback's last file.
        needers.sort(
            key=lambda each: -len(os.path.commonpath([os.path.abspath(each.path), os.path.abspath(near or "/")]))
        )
        for needer in needers[:_MOST_CANDIDATES]:
            faults = faults or self._missed_by(needer, error.name)
        return faults or [self._sought_as_a_program_would(error.name, needers)]

    def _sought_as_a_program_would(self, name: str, needers: list[Object]) -> Fault:
        host = self._files.host
        need = search(self._files, name, loaded_by=[], machine=host.machine.value if host else None)
        if isinstance(need, Found) and host:
            observation = f"{name} is found here, at {need.object.path}"
            return FromLog(cause="library-missing", subject=name, observation=observation, next_step=_OTHER_ENVIRONMENT)
        if isinstance(need, Found):  # among loose files, which is no place that a loader looks in
            need = NotFound(name, searched=(), answer=Absent(read_whole=("the log",)))
        fault = libraries.missing(self._files, need, needer=None)
        fault = replace(fault, sites=tuple(Site(each.path) for each in needers))
        # The log proves that it was not found. The report must show more, or else the fix is a guess.
        is_borne_out = bool(fault.nearest()) or (host is not None and not self._may_be_in_a_missed_stack(name))
        if not is_borne_out:
            return replace(fault, severity="unknown")
        return fault

    def _may_be_in_a_missed_stack(self, name: str) -> bool:
        return bool(families.package_of(name) and self._files.target.missed_stack())

    def link(self, error: LoggedError) -> list[Fault]:
        return [libraries.not_on_link_path(self._files, error.name)]

    def version(self, error: LoggedError) -> list[Fault]:
        checked = self._checked(self._files.object_at(error.needer))
        outdated = [each for each in checked if isinstance(each, libraries.OldLibrary | libraries.ShadowedLibrary)]
        found: list[Fault] = [fault for fault in outdated if error.name in fault.versions]
        return found or [self._version_by_the_log(error)]

    def _version_by_the_log(self, error: LoggedError) -> Fault:
        held = self._files.object_at(error.file) or self._files.by_name(error.file)
        needer = error.needer or None
        if held and held.lacks_version(error.name):
            provider = Loaded(held, origin=held.path, place=Place(held.path, "the log"))
            return libraries.lacking_versions(self._files, provider, (error.name,), needer)
        if held and held.path != error.file and error.name in held.library.versions:
            return libraries.ShadowedLibrary(
                soname=held.soname,
                winner=error.file,
                loser=held.path,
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
        by_the_log = FromLog(
            cause="machine",
            severity="error",
            subject=os.path.basename(error.name),
            observation=f"{error.name} is built for another word size",
            next_step="use a build for this machine",
        )
        return self._other_machine(error.name) or [by_the_log]

    def python(self, error: LoggedError) -> list[Fault]:
        built_so = [each for each in self._stack if error.name in each.library.python_versions]
        found = [fault for each in built_so for fault in file_causes.is_for_another_python(self._files, each)]
        python = self._files.python
        ours = f"{python.path} is {python.version}" if python else None
        by_the_log = FromLog(
            cause="python-abi",
            severity="error",
            subject=f"Python {error.name}",
            observation=joined("; ", f"the module is built for Python {error.name}", ours),
            next_step="rebuild it with the interpreter that imports it",
        )
        return found[:_MOST_CANDIDATES] or [by_the_log]

    def clashes_in_pybind11(self) -> list[Fault]:
        reference = profiles.tensor_library().pybind11_reference
        tagged = [each for each in self._stack if each.library.pybind11_abi]
        tagged.sort(key=lambda each: each.name != reference)
        clashes = [fault for each in tagged for fault in file_causes.clashes_in_pybind11(each, tagged[:1])]
        return clashes[:_MOST_CANDIDATES]

    def damaged(self, error: LoggedError) -> list[Fault]:
        return [file_causes.NoLibrary(path=error.name)]

    def lookup(self, error: LoggedError) -> list[Fault]:
        """ctypes did not find a function in a library that loaded."""
        loaded, symbol = self._files.object_at(error.file), wanted_symbol(error.name, "")
        beside = [each for each in self._stack if os.path.dirname(each.path) == os.path.dirname(error.file)]
        having = [each for each in beside if each.offers(symbol)]
        if loaded and having and not loaded.offers(symbol):
            errors = {build: self._judge.judge(build).errors for build in having}
            return [variants.wrong_one(self._judge.files, loaded, errors, symbol)]
        if loaded and not loaded.offers(symbol):
            return [variants.NotExported(path=loaded.path, symbol=error.name, similar=self._like(loaded, error.name))]
        return self.symbols([error])[error]

    def _like(self, library: Object, name: str) -> tuple[str, ...]:
        exports = (each.name for each in library.report.symbols(library.library) if each.is_export)
        return tuple(closest(name, exports))
