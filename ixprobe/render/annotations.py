"""Problems for a CI system: GitHub's workflow commands, and SARIF 2.1.0."""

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


def _message(problem: Problem) -> str:
    doubt = "not certain: " if problem.severity == "unknown" else ""
    wanted = [f"wanted: {pair.wanted}" for pair in problem.comparisons]
    nearest = [f"nearest: {name}" for name in problem.nearest]
    return "\n".join(map(printable, [doubt + problem.summary, *wanted, *nearest, f"fix: {problem.fix}"]))


def _from_here(path: str) -> str:
    """Both take a file's path from the top of the checkout, where a job runs."""
    return os.path.relpath(path) if paths.is_under(path, os.getcwd()) else path


def _as_data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _as_property(text: str) -> str:
    return _as_data(printable(text)).replace(":", "%3A").replace(",", "%2C")


def _commands(problem: Problem) -> Iterator[str]:
    sites: list[Site | None] = [*problem.sites] or [None]
    for site in sites:
        properties = {
            "file": site and _from_here(site.path),
            "line": site and site.line,
            "title": f"ixprobe [{problem.cause}]",
        }
        listed = ",".join(f"{name}={_as_property(str(value))}" for name, value in properties.items() if value)
        yield f"::{_LEVELS[problem.severity]} {listed}::{_as_data(_message(problem))}\n"


def github(problems: Sequence[Problem], gaps: Sequence[Gap]) -> str:
    notices = [f"::notice title=ixprobe gap::{_as_data(printable(f'{gap.subject}: {gap.reason}'))}\n" for gap in gaps]
    return "".join([*(command for problem in problems for command in _commands(problem)), *notices])


def _location(site: Site) -> dict[str, object]:
    path = _from_here(site.path)
    uri = quote(printable(path))
    physical: dict[str, object] = {"artifactLocation": {"uri": f"file://{uri}" if os.path.isabs(path) else uri}}
    if site.line:
        physical["region"] = {"startLine": site.line}
    return {"physicalLocation": physical}


def _results(problem: Problem) -> Iterator[dict[str, object]]:
    """Viewers show only a result's first location, so each site is a result."""
    identity = hashlib.sha256(printable(f"{problem.cause} {problem.name}").encode()).hexdigest()
    for locations in [[_location(site)] for site in problem.sites] or [[]]:
        yield {
            "ruleId": problem.cause,
            "level": _LEVELS[problem.severity],
            "message": {"text": _message(problem)},
            "locations": locations,
            "partialFingerprints": {"problem/v1": identity},
        }


def sarif(problems: Sequence[Problem], gaps: Sequence[Gap]) -> str:
    rules = [{"id": cause} for cause in sorted({problem.cause for problem in problems})]
    notes = [{"level": "note", "message": {"text": printable(f"{gap.subject}: {gap.reason}")}} for gap in gaps]
    run = {
        "tool": {"driver": {"name": "ixprobe", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [result for problem in problems for result in _results(problem)],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"
