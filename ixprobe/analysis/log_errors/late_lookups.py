"""A function that code sought by its name as it ran, and did not find."""

import fnmatch
import re
import shlex

from ixprobe import profiles
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.findings.problem import Fault
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, some


def _libraries_meant(line: str) -> list[str]:
    lookups = [each for vendor in profiles.vendors() for each in vendor.late_lookups]
    return [
        glob for each in [one for one in lookups if re.search(one.text, line)] or lookups for glob in each.libraries
    ]


def _exports(report: ReportReader, library: model.Library, name: str) -> bool:
    return any(symbol.is_export and symbol.mangled == name for symbol in report.symbols(library, name))


def explain(report: ReportReader, name: str, line: str) -> list[Fault]:
    globs, sdk = _libraries_meant(line), report.section(model.Sdk)
    searched = [each for each in report.libraries if any(fnmatch.fnmatchcase(each.name, glob) for glob in globs)]
    holders = [each for each in searched if _exports(report, each, name)]
    if holders:
        scripts = sdk.setup_scripts if sdk else []
        step = f"source {shlex.quote(scripts[0])}" if scripts else "put its folder on LD_LIBRARY_PATH"
        observation = f"{holders[0].path} has {name}, so that library was not found or did not load"
        return [
            FromLog(
                cause="library-missing",
                subject=holders[0].name,
                observation=observation,
                next_step=f"{step}, and `ixprobe check` it",
            )
        ]
    # The last place is the SDK's own, without which nothing is proved.
    if not any(fnmatch.fnmatchcase(each.name, globs[-1]) for each in searched):
        observation = f"{name} is sought as the program runs, and the report has no {globs[-1]}"
        return [
            FromLog(
                cause="absent",
                subject=name,
                observation=observation,
                next_step="scan the host with its SDK, or name that with --sdk",
            )
        ]
    release = joined(" ", report.index.summary.stack, str(report.index.summary.sdk_version or ""))
    absent = FromLog(
        cause="absent",
        severity="error",
        subject=name,
        observation=f"{name} is in none of {some(sorted({each.name for each in searched}))}",
        next_step=f"use the SDK release that its caller was built for, in place of {release or 'this one'}",
    )
    return [absent]
