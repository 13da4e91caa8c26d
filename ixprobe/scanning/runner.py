"""Run the probes over a source, and store their results as a report."""

import contextlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

from ixprobe.report import model, store
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import cache, registry
from ixprobe.scanning.scan import BadRequest, Options, Scan
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack import importing
from ixprobe.scanning.stack_context import StackContext
from ixprobe.scanning.workers import is_full_disk
from ixprobe.support import yamlio
from ixprobe.support.errors import InputError, describe
from ixprobe.support.scratch import Scratch
from ixprobe.support.secrets import redact_message

# Writes a shorter form of a report into a folder, and returns the index of what it wrote.
Condense = Callable[[ReportReader, Path], model.Index]


def scan_temporarily(source: Source, options: Options, label: str) -> ReportReader:
    """Scan into a temporary folder, which is removed once the returned report is no longer used."""
    scratch = Scratch()
    report = _run_probes(source, options, scratch.path).so_far(label)
    report.scratch = scratch
    return report


def _scan_into(draft: Path, source: Source, options: Options, condense: Condense | None) -> model.Index:
    """Write a scan, or its condensed form, into the draft folder, and return its index."""
    if condense:
        return condense(scan_temporarily(source, options, "the scan"), draft)
    return _run_probes(source, options, draft).so_far().index


def scan_to(output: Path | None, source: Source, options: Options, condense: Condense | None = None) -> ReportReader:
    """Scan, store the report at `output` or under a default name, and return it.

    With `condense`, the condensed form is stored instead of the full report.
    """
    target = output.resolve() if output else None
    try:
        if output:
            store.refuse_to_replace(output)
        parent = target.parent if target else store.REPORTS_FOLDER
        with store.draft_in(parent) as draft:
            index = _scan_into(draft, source, options, condense)
            store.write_index(draft, index)
            destination = target or store.REPORTS_FOLDER / _default_name(index)
            written = store.publish(draft, destination, bool(target))
    except OSError as error:
        raise InputError(f"cannot write the report to {output or store.REPORTS_FOLDER}: {describe(error)}") from error
    return store.open_report(output or written)


def _default_name(index: model.Index) -> str:
    """Return `<stack>-<SDK version>-<time>`, made safe for a file name."""
    stack = index.summary.stack or index.summary.source
    name = f"{stack}-{index.summary.sdk_version or 'unknown'}-{re.sub('[-:]', '', index.created)}"
    return re.sub(r"[^\w.+-]", "_", name)


def _background_import(scan: Scan, planned: list[registry.InstalledProbe]) -> contextlib.AbstractContextManager[None]:
    """Return a context that imports the stack in the background, if the scan needs that and has a core for it.

    Importing keeps one core busy for a long time, so it starts before the probe that needs it.
    """
    if not scan.live or scan.options.jobs < 2 or importing.PROBE not in [probe.name for probe in planned]:
        return contextlib.nullcontext()
    return importing.start_in_background(scan)


def _start_what_is_ready(scan: Scan, pending: list[registry.InstalledProbe], started: set[str]) -> None:
    """Call `start` of each pending probe that waits for no other, and add its name to `started`."""
    waiting = {installed.name for installed in pending}
    for installed in pending:
        probe = installed._probe
        if probe is None or probe.start is None or probe.name in started:
            continue
        if waiting.isdisjoint(probe.after) and all(scan.states.get(needed) == "ok" for needed in probe.requires):
            started.add(probe.name)
            scan.probe = probe.name
            with contextlib.suppress(Exception):  # its `run` meets the same error again, and reports it
                probe.start(StackContext(scan))


def _run_probes(source: Source, options: Options, folder: Path) -> Scan:
    """Run the chosen probes in order, writing their files into `folder`."""
    probes = registry.installed()
    scan = Scan(source, options, folder, cache.open_user_cache(), states={probe.name: "skipped" for probe in probes})
    planned = registry.plan(probes, options.only, options.skip)

    def run(probe: registry.InstalledProbe) -> None:
        scan.probe = probe.name
        options.progress(probe.name, 0, 0)
        scan.states[probe.name] = _run_probe(probe, scan)

    # Trials must know which cards are busy before a child of ours can make one look so.
    first = [probe for probe in planned if options.trials and probe.name == "devices"]
    pending = [probe for probe in planned if probe not in first]
    with contextlib.closing(source), scan.background:
        for probe in first:
            run(probe)
        with _background_import(scan, planned):
            started: set[str] = set()
            while pending:
                _start_what_is_ready(scan, pending, started)
                run(pending.pop(0))
    if scan.cache:
        scan.cache.trim()
    return scan


def _run_probe(installed: registry.InstalledProbe, scan: Scan) -> str:
    """Run one probe, store its section, and return its state: `ok`, `failed`, `skipped` or `not-applicable`."""
    name = installed.name
    probe = installed._probe
    if probe is None:
        scan.gap("probe", name, str(installed.error))
        return "failed"
    for needed in probe.requires:
        if scan.states.get(needed) == "not-applicable":
            return "not-applicable"
        if needed in scan.options.skip:
            return "skipped"
        if scan.states.get(needed) != "ok":
            scan.gap("probe", name, f"it requires the {needed} probe, which gave no result")
            return "skipped"
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            section = probe.run(StackContext(scan))
        if section is None:
            return "not-applicable"
        scan.write(f"{name}.yaml", [yamlio.dump(section).encode()])
    except (Exception, SystemExit) as error:
        if isinstance(error, BadRequest) or is_full_disk(error):
            raise
        scan.gap("probe", name, f"the probe failed: {redact_message(describe(error))}")
        return "failed"
    scan.sections[name] = section
    return "ok"
