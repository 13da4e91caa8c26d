"""Explain a vendor function that a program looked up by name at run time, as with dlsym, and did not find."""

import fnmatch
import re
import shlex

from ixprobe import profiles
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.findings.problem import Fault
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, some


def _library_globs(line: str) -> list[str]:
    """Return the globs of the libraries that were searched, by the profile whose pattern matches the log line.

    If none matches, return those of every profile.
    """
    lookups = []
    for vendor in profiles.vendors():
        lookups += vendor.late_lookups
    matching = [lookup for lookup in lookups if re.search(lookup.text, line)]
    globs = []
    for lookup in matching or lookups:
        globs += lookup.libraries
    return globs


def _exports(report: ReportReader, library: model.Library, name: str) -> bool:
    """Tell whether the library exports a symbol with exactly this name."""
    return any(symbol.is_export and symbol.mangled == name for symbol in report.symbols(library, name))


def _library_not_loaded(report: ReportReader, library: model.Library, name: str) -> Fault:
    """Return the fault for a function that the library does export, so the program cannot have loaded the library."""
    sdk = report.section(model.Sdk)
    step = "put its folder on LD_LIBRARY_PATH"
    if sdk and sdk.setup_scripts:
        step = f"source {shlex.quote(sdk.setup_scripts[0])}"
    return FromLog(
        cause="library-missing",
        subject=library.name,
        observation=f"{library.path} has {name}, so that library was not found or did not load",
        next_step=f"{step}, and `ixprobe check` it",
    )


def explain(report: ReportReader, name: str, line: str) -> list[Fault]:
    """Explain why the function `name` was not found. `line` is the log line that says so."""
    globs = _library_globs(line)
    searched = [
        library for library in report.libraries if any(fnmatch.fnmatchcase(library.name, glob) for glob in globs)
    ]
    exporters = [library for library in searched if _exports(report, library, name)]
    if exporters:
        return [_library_not_loaded(report, exporters[0], name)]
    # The last glob names the SDK's own libraries. Absence is proved only if those were scanned.
    if not any(fnmatch.fnmatchcase(library.name, globs[-1]) for library in searched):
        unconfirmed = FromLog(
            cause="absent",
            subject=name,
            observation=f"{name} is sought as the program runs, and the report has no {globs[-1]}",
            next_step="scan the host with its SDK, or name that with --sdk",
        )
        return [unconfirmed]
    release = joined(" ", report.index.summary.stack, str(report.index.summary.sdk_version or ""))
    absent = FromLog(
        cause="absent",
        severity="error",
        subject=name,
        observation=f"{name} is in none of {some(sorted({library.name for library in searched}))}",
        next_step=f"use the SDK release that its caller was built for, in place of {release or 'this one'}",
    )
    return [absent]
