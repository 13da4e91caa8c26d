"""Rendering of problems and gaps for a CI system, as GitHub workflow commands or as SARIF 2.1.0."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem, Site
from ixprobe.support import paths
from ixprobe.support.text import printable
from ixprobe.support.version import VERSION

_LEVELS = {"error": "error", "warning": "warning", "unknown": "warning"}
_NO_FILE = Site("environment")  # GitHub refuses a SARIF file in which any result has no location


def _message(problem: Problem) -> str:
    doubt = "not certain: " if problem.severity == "unknown" else ""
    wanted = [f"wanted: {pair.wanted}" for pair in problem.comparisons]
    nearest = [f"nearest: {name}" for name in problem.nearest]
    return "\n".join(map(printable, [doubt + problem.summary, *wanted, *nearest, f"fix: {problem.fix}"]))


def _checkout_path(path: str) -> str:
    """Return the path relative to the working directory, if it lies inside it.

    GitHub and SARIF both expect paths relative to the root of the checkout, which is where a CI job runs.
    """
    return os.path.relpath(path) if paths.is_under(path, os.getcwd()) else path


def _escape_data(text: str) -> str:
    """Escape the message of a workflow command, as GitHub requires."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    """Escape a property value of a workflow command, in which `:` and `,` are separators."""
    return _escape_data(printable(text)).replace(":", "%3A").replace(",", "%2C")


def _workflow_commands(problem: Problem) -> Iterator[str]:
    """Yield a line `::LEVEL PROPERTIES::MESSAGE` for each site, or one without a file if there are no sites."""
    sites: Sequence[Site | None] = problem.sites or [None]
    for site in sites:
        properties: dict[str, object] = {}
        if site:
            properties["file"] = _checkout_path(site.path)
            properties["line"] = site.line
        properties["title"] = f"ixprobe [{problem.cause}]"
        listed = ",".join(f"{name}={_escape_property(str(value))}" for name, value in properties.items() if value)
        yield f"::{_LEVELS[problem.severity]} {listed}::{_escape_data(_message(problem))}\n"


def _gap_text(gap: Gap) -> str:
    return printable(f"{gap.subject}: {gap.reason}")


def github(problems: Sequence[Problem], gaps: Sequence[Gap]) -> str:
    """Return GitHub workflow commands that annotate the problems, followed by a notice for each gap."""
    lines: list[str] = []
    for problem in problems:
        lines += _workflow_commands(problem)
    for gap in gaps:
        lines.append(f"::notice title=ixprobe gap::{_escape_data(_gap_text(gap))}\n")
    return "".join(lines)


def _sarif_location(site: Site) -> dict[str, object]:
    path = _checkout_path(site.path)
    uri = quote(printable(path))
    physical: dict[str, object] = {"artifactLocation": {"uri": f"file://{uri}" if os.path.isabs(path) else uri}}
    if site.line:
        physical["region"] = {"startLine": site.line}
    return {"physicalLocation": physical}


def _sarif_results(problem: Problem) -> Iterator[dict[str, object]]:
    """Yield a SARIF result for each site of the problem, since viewers show only a result's first location."""
    identity = hashlib.sha256(printable(f"{problem.cause} {problem.name}").encode()).hexdigest()
    for site in problem.sites or [_NO_FILE]:
        yield {
            "ruleId": problem.cause,
            "level": _LEVELS[problem.severity],
            "message": {"text": _message(problem)},
            "locations": [_sarif_location(site)],
            "partialFingerprints": {"problem/v1": identity},
        }


def sarif(problems: Sequence[Problem], gaps: Sequence[Gap]) -> str:
    """Return a SARIF log in which each cause is a rule, and each gap is a notification."""
    rules = [{"id": cause} for cause in sorted({problem.cause for problem in problems})]
    notes = [{"level": "note", "message": {"text": _gap_text(gap)}} for gap in gaps]
    results: list[dict[str, object]] = []
    for problem in problems:
        results += _sarif_results(problem)
    run = {
        "tool": {"driver": {"name": "ixprobe", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"
