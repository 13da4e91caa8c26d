"""The verbs as functions. Each imports its machinery when called, so that no command pays for another's."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ixprobe import limits
from ixprobe.errors import InputError
from ixprobe.paths import AnyPath, is_shared_object_name

if TYPE_CHECKING:
    from ixprobe.binding.building import Built
    from ixprobe.binding.result import Bindings
    from ixprobe.loading.verdict import FileVerdict
    from ixprobe.questions.alltoall import AllToAll
    from ixprobe.questions.check import Checked
    from ixprobe.questions.diff import Diff
    from ixprobe.questions.explain import Explained
    from ixprobe.questions.find import Found
    from ixprobe.questions.show import Overview
    from ixprobe.questions.trace import Trace
    from ixprobe.scanning.registry import InstalledProbe


def _listed(value: object) -> list[Any]:
    """One name or path may stand for a list of them."""
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def scan(
    paths: AnyPath | Sequence[AnyPath] = (),
    *,
    output: AnyPath | None = None,
    root: AnyPath | None = None,
    sdk: AnyPath | None = None,
    python: AnyPath | None = None,
    packages: str | Sequence[str] = (),
    static: bool = False,
    only: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    jobs: int | None = None,
    timeout: float = limits.CHILD_SECONDS,
    progress: Callable[[str, int, int], None] | None = None,
) -> Overview:
    """Scan this host, some paths or an unpacked image. The result's `report` is where the report was written."""
    from ixprobe.questions.show import overview
    from ixprobe.scanning import context, runner, source, workers

    given: list[AnyPath] = _listed(paths)
    if given and (root or python):
        raise InputError(f"paths are only read, so they do not go with {'--root' if root else '--python'}")
    for name in _listed(packages):
        if not name.isidentifier():
            raise InputError(f"--package {name}: give the top-level name that `import` takes, such as flash_attn")
    options = context.Options(
        sdk=str(sdk) if sdk else None,
        python=str(python) if python else None,
        packages=_listed(packages),
        static=static,
        only=_listed(only),
        skip=_listed(skip),
        jobs=max(1, jobs or workers.default_jobs()),
        timeout=timeout,
        progress=progress or context.no_progress,
    )
    scanned = source.of_files(given) if given else source.of_image(root) if root else source.Source("host")
    return overview(runner.scan_to(Path(output) if output else None, scanned, options))


def show(report: AnyPath | None = None) -> Overview:
    """What a report holds, in brief."""
    from ixprobe import opening
    from ixprobe.questions.show import overview

    return overview(opening.open_any(report))


def find(
    patterns: str | Sequence[str] = (),
    *,
    report: AnyPath | None = None,
    regex: bool = False,
    exact: bool = False,
    namespace: str | None = None,
    kind: str | Sequence[str] = (),
    library: str | None = None,
) -> Found:
    """Who has these names."""
    from ixprobe import opening
    from ixprobe.questions.find import Query, search

    query = Query(_listed(patterns), regex, exact, namespace, _listed(kind), library)
    return search(opening.open_any(report), query)


def trace(name: str, *, report: AnyPath | None = None, everything: bool = False, source: bool = False) -> Trace:
    """Where a function, class or module ends up. `everything` keeps the branches of `tree` that reach no kernel."""
    from ixprobe import opening
    from ixprobe.questions.trace import follow

    return follow(opening.open_any(report), name, everything, source)


def check(
    files: AnyPath | Sequence[AnyPath], *, report: AnyPath | None = None, python: AnyPath | None = None
) -> Checked:
    """Whether these extensions, libraries, folders or wheels will load: on this host, or on a report's."""
    from ixprobe import opening
    from ixprobe.questions.check import check_files

    given = [str(file) for file in _listed(files)]
    world = opening.report_or_host(report, python, given)
    return check_files(opening.read_files(given) if report else world, world, given)


def explain(text: str, *, report: AnyPath | None = None, python: AnyPath | None = None) -> Explained:
    """The causes of the errors in a message or a log: on this host, or on a report's."""
    from ixprobe import opening
    from ixprobe.questions.explain import PYTHON_SIDE, explain_errors
    from ixprobe.questions.log_errors import pick_errors

    logged = pick_errors(text)
    named = {path for error in logged for path in (error.file, error.needer, error.name)}
    at_hand = sorted(
        path for path in named if os.path.isabs(path) and is_shared_object_name(path) and os.path.isfile(path)
    )
    whole = any(error.kind in PYTHON_SIDE for error in logged)
    return explain_errors(opening.report_or_host(report, python, at_hand, whole), logged)


def diff(
    old: AnyPath,
    new: AnyPath,
    *,
    used_by: AnyPath | Sequence[AnyPath] = (),
    manifest: AnyPath | None = None,
    ignore: AnyPath | None = None,
) -> Diff:
    """What changed between two reports. `used_by` and `manifest` narrow the verdict to what is imported or bound."""
    from ixprobe import opening
    from ixprobe.diffing.ignoring import read_rules
    from ixprobe.questions.diff import Use, diff_reports

    rules = read_rules(Path(ignore)) if ignore else []
    reports = opening.open_pair(old, new)
    use = Use() if used_by or manifest else None
    if use and used_by:
        use.add_files(opening.read_files(_listed(used_by)), reports[1])
    if use and manifest:
        from ixprobe.binding.manifest import read_manifest
        from ixprobe.questions.bind import choose_kernels

        wanted = read_manifest(Path(manifest))
        use.add_bindings(*(choose_kernels(wanted, report)[0] for report in reports))
    return diff_reports(*reports, use, rules)


def bind(
    manifest: AnyPath, *, report: AnyPath | None = None, output: AnyPath | None = None, check: bool = False
) -> Bindings:
    """Choose each kernel, and write the bindings. With `check`, nothing is written and stale files are a failure."""
    from ixprobe import opening
    from ixprobe.binding import outputs
    from ixprobe.binding.manifest import read_manifest
    from ixprobe.questions.bind import bind_manifest

    wanted = read_manifest(Path(manifest))
    folder = Path(output) if output else wanted.path.parent / "bindings"
    return outputs.settle(bind_manifest(wanted, opening.open_any(report)), wanted, folder, check)


def build(
    manifest: AnyPath,
    *,
    report: AnyPath | None = None,
    output: AnyPath | None = None,
    python: AnyPath | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Built:
    """Bind, compile each target in the stack's interpreter, and keep those that will load."""
    from ixprobe import opening
    from ixprobe.binding import building, outputs
    from ixprobe.binding.manifest import read_manifest
    from ixprobe.questions.bind import bind_manifest

    wanted = read_manifest(Path(manifest))
    building.check_manifest(wanted)
    folder = Path(output) if output else wanted.path.parent / "prebuilt"
    progress("binding")
    world = opening.report_or_host(report, None if report else python, whole=wanted.needs_python)
    interpreter = building.interpreter(world, python)
    bindings = outputs.settle(bind_manifest(wanted, world), wanted, folder, check=False)

    def verdict(file: str) -> FileVerdict:
        return check(file, report=report, python=None if report else python).files[0]

    builder = building.Builder(bindings, world, interpreter, verdict)
    return building.build_all(wanted, bindings, builder, folder, lambda name: progress(f"building {name}"))


def alltoall(
    tables: AnyPath | Sequence[AnyPath],
    *,
    op: str,
    quant: str,
    hidden_size: int,
    topk: int,
    experts: int,
    ep: int,
    tokens: int | Sequence[int] = (),
    backend: str | None = None,
    system: AnyPath | None = None,
    report: AnyPath | None = None,
    points: bool = False,
    kernel: str | None = None,
    nodes: int | None = None,
) -> AllToAll:
    """The all-to-all kernel for a machine and a layer, and its latency; or with `points`, one slice's measurements."""
    from ixprobe.latency.alltoall_table import Tables, TableSource
    from ixprobe.questions import alltoall as question

    sources = Tables([TableSource.parse(str(table)) for table in _listed(tables)])
    layer = question.Layer(op, quant, hidden_size, topk, experts, ep)
    if points:
        return question.measured_points(sources, layer, kernel, nodes)
    if (system and report) or kernel or nodes is not None:
        raise InputError(
            "give --system or -r, not both" if system and report else "--kernel and --nodes go with --points"
        )
    question.check_query(layer, _listed(tokens))
    if system:
        return question.latency(sources, question.read_system(Path(system)), layer, backend, _listed(tokens))
    from ixprobe import opening

    return question.latency(sources, question.machine_in(opening.open_any(report)), layer, backend, _listed(tokens))


def list_probes() -> list[InstalledProbe]:
    """The installed probes, in the order that they run."""
    from ixprobe.scanning import registry

    return registry.plan(registry.installed(), (), ())
