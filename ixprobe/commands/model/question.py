"""The result of `model`: the layers that a model has on a stack, and the problems that it meets there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.models import following, layers
from ixprobe.analysis.models.config_file import ModelConfig
from ixprobe.analysis.models.faults import PassedLimit, UnknownArchitecture
from ixprobe.analysis.models.following import Followed, Request
from ixprobe.analysis.models.layers import Layer, Layers
from ixprobe.analysis.python import set_up
from ixprobe.analysis.python.chains import Call, file_of
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.platform import Setting
from ixprobe.analysis.root_causes import reporting
from ixprobe.analysis.symbolic.machine import Reached, Refusal
from ixprobe.commands import inputs
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Problem, Site
from ixprobe.findings.verdict import decide
from ixprobe.formats.python.model import Import
from ixprobe.report.model import Devices, Fact
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.similarity import closest
from ixprobe.support.text import choices_hint, some

_DTYPES = {"auto": "auto", "half": "float16", "fp16": "float16", "bf16": "bfloat16", "float": "float32"}
_DTYPES |= {"fp32": "float32", "float16": "float16", "bfloat16": "bfloat16", "float32": "float32"}
_NEWER_CAPABILITIES = ("10.0", "12.0")
_LONGEST_MESSAGE = 300
_CONDITIONS_SHOWN = 2  # the innermost ones


@dataclass(frozen=True)
class Options:
    framework: str | None = None
    dtype: str = "auto"
    tensor_parallel: int = 1


@dataclass(frozen=True)
class Judged:
    """The result of `model`."""

    verdict: str
    architecture: str
    class_: str | None  # the dotted name of the class that serves it
    framework: str
    version: str | None
    platform: str | None
    capability: str | None
    is_capability_assumed: bool  # True if neither the report nor the user gave it
    dtype: str | None
    layers: list[Layer]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    _followed: Followed | None = field(default=None, repr=False, compare=False)
    _interpreter: Fact | None = None


def checked_options(framework: str | None, dtype: str, tensor_parallel: int) -> Options:
    known = profiles.model_frameworks()
    if framework and framework.lower() not in known:
        raise InputError(f"--framework {framework}: no such framework{choices_hint(framework, list(known))}")
    spelled = dtype.lower().removeprefix(f"{profiles.tensor_library().package}.")
    if spelled not in _DTYPES:
        raise InputError(f"--dtype {dtype}: write auto, float16, bfloat16 or float32")
    if tensor_parallel < 1:
        raise InputError(f"--tensor-parallel {tensor_parallel}: it is a number of devices, so at least 1")
    return Options(framework and framework.lower(), _DTYPES[spelled], tensor_parallel)


def extent_for(options: Options) -> inputs.HostScan:
    return inputs.HostScan(with_python=True, with_model_libraries=True)


def _framework(report: ReportReader, asked: str | None) -> str:
    """Return the framework that was asked for, or else the first that the report has."""
    scanned = {package.name for package in report.packages}
    for name in [asked] if asked else profiles.model_frameworks():
        if name in scanned:
            return name
    wanted = asked or some(list(profiles.model_frameworks()))
    raise InputError(f"{report.label} has no source of {wanted}; name a report or a --python that has")


def _assuming_capability(report: ReportReader, capability: str) -> ReportReader:
    assumed = {**report.assumptions.values, "capability": capability}
    return report.assuming(replace(report.assumptions, values=assumed))


def _assuming_a_driver(report: ReportReader) -> ReportReader:
    """On a host without a card, assume the driver's libraries. The question is about the host that will have one."""
    devices = report.section(Devices)
    if devices and devices.devices:
        return report
    libraries = [glob for vendor in profiles.vendors() for glob in vendor.driver.libraries]
    return report.assuming(replace(report.assumptions, present=(*report.assumptions.present, *libraries)))


def _follow(report: ReportReader, request: Request) -> tuple[Graph, Followed]:
    graph = Graph(report)
    capability = graph.resolver.setting.capability()
    return graph, following.follow(graph, request, capability and (capability.major, capability.minor))


def _end_faults(graph: Graph, followed: Followed) -> Iterator[Fault]:
    """Yield the faults behind the ends that fail. One that not every run reaches is a warning with its condition."""
    by_leaf: dict[Leaf, list[Reached]] = defaultdict(list)
    for end in followed.reached:
        if layers.fails(end.leaf) and (end.is_computing or not end.conditions):
            by_leaf[end.leaf].append(end)
    diagnosis = Diagnosis(graph)
    for leaf, ends in by_leaf.items():
        sure = [end for end in ends if not end.conditions]
        shown = sure or sorted(ends, key=lambda end: len(end.conditions))
        names = list(dict.fromkeys(end.layer.title for end in shown if end.layer))
        notes = [f"needed by {some(names)}"] if names else []
        if not sure:
            notes.insert(0, f"only when {' and '.join(shown[0].conditions[-_CONDITIONS_SHOWN:])}")
        for fault in diagnosis.of_leaf(leaf, [end.place for end in shown if end.place.caller.module.file]):
            yield replace(fault, severity=fault.severity if sure else "warning", notes=(*notes, *fault.notes))


def _import_faults(graph: Graph, followed: Followed) -> Iterator[Fault]:
    """Yield the fault that keeps the module of the model's class from being imported."""
    edges = set_up.of_import(graph, Import(followed.cls.definition.module.name)) if followed.cls else []
    for edge in edges:
        if isinstance(edge.target, Leaf) and edge.target.raises:
            yield from Diagnosis(graph).of_leaf(edge.target, [Call(edge.scope, edge.line)] if edge.scope else [])


def _remedy(report: ReportReader, request: Request) -> str:
    """Return the change of an option that the stack accepts, which is found by following the model with it."""
    sizes = [size for size in (8, 4, 2, 1) if size < request.tensor_parallel]
    for size in sizes:
        if not _follow(report, replace(request, tensor_parallel=size))[1].refusals:
            return f"run it with a tensor-parallel size of {size}"
    for dtype in ("bfloat16", "float16"):
        if dtype != request.dtype and not _follow(report, replace(request, dtype=dtype))[1].refusals:
            return f"run it in {dtype}"
    return "use another checkpoint or quantisation, a newer device, or a release that takes this one"


def _limit_fault(refusal: Refusal, request: Request, remedy: str) -> PassedLimit:
    error = refusal.error
    message = " ".join(error.message.split())[:_LONGEST_MESSAGE] or error.kinds[0]
    return PassedLimit(
        raiser=refusal.layer.title if refusal.layer else request.framework,
        message=message,
        remedy=remedy,
        sites=(Site(error.place.caller.module.file, error.place.line),),
        notes=(f"{error.kinds[0]} at {file_of(error.place.caller)}:{error.place.line}",),
    )


def _limit_faults(report: ReportReader, request: Request, followed: Followed, *, is_assumed: bool) -> Iterator[Fault]:
    """Yield the first refusal. Later ones may follow from it. One that an assumed capability causes is not sure."""
    for refusal in followed.refusals[:1]:
        for capability in _NEWER_CAPABILITIES if is_assumed else ():
            if not _follow(_assuming_capability(report, capability), request)[1].refusals:
                remedy = f"use a device of capability {capability}, and say so with --assume capability={capability}"
                yield replace(_limit_fault(refusal, request, remedy), severity="unknown")
                return
        yield _limit_fault(refusal, request, _remedy(report, request))


def _absence_faults(request: Request, followed: Followed) -> Iterator[Fault]:
    if followed.absence:
        observation, remedy = followed.absence
        yield UnknownArchitecture(
            framework=request.framework,
            architecture=followed.architecture,
            observation=observation,
            remedy=remedy,
            similar=tuple(closest(followed.architecture, followed.known_architectures)),
        )


def _gaps(followed: Followed, listed: list[Layer], doubtful: dict[str, str]) -> list[Gap]:
    """Return what was not followed, and could hide an error."""
    gaps = [Gap("model", "fact", followed.architecture, reason) for reason in followed.doubts]
    gaps += [Gap("model", "fact", layer.name, layer.reason) for layer in listed if layer.status == "unknown"]
    gaps += [Gap("model", "fact", name, f"the model has it only if {test}") for name, test in doubtful.items()]
    for end in followed.reached:
        may_be_needed_by_all = not end.is_computing or end.is_one_of_several  # no request decides those
        if layers.fails(end.leaf) and end.conditions and may_be_needed_by_all:
            gaps.append(Gap("model", "fact", end.leaf.name, f"it fails, and is needed if {end.conditions[-1]}"))
    return list(dict.fromkeys(gaps))


def judge(report: ReportReader, config: ModelConfig, options: Options) -> Judged:
    request = Request(config, _framework(report, options.framework), options.dtype, options.tensor_parallel)
    report = _assuming_a_driver(report)
    setting = Setting(report)
    if setting.profile is None:
        advice = "scan a whole environment, or run `model` with --platform, such as cuda"
        raise InputError(f"nothing in {report.label} tells its platform; {advice}")
    assumed = None if setting.capability() else setting.profile.usual_capability
    if assumed:
        report = _assuming_capability(report, assumed)
    graph, followed = _follow(report, request)
    grouped = Layers(followed, profiles.model_frameworks()[request.framework])
    listed = grouped.sure()
    faults = [
        *_absence_faults(request, followed),
        *_limit_faults(report, request, followed, is_assumed=bool(assumed)),
        *_import_faults(graph, followed),
        *_end_faults(graph, followed),
    ]
    problems = reporting.root_problems(report, faults)
    gaps = _gaps(followed, listed, grouped.doubtful())
    verdict = decide(problems, blocking_gaps=gaps)
    capability = graph.resolver.setting.capability()
    return Judged(
        verdict=verdict.word,
        architecture=followed.architecture,
        class_=followed.cls.definition.name if followed.cls else None,
        framework=request.framework,
        version=setting.version_of(request.framework),
        platform=str(setting.platform.value),
        capability=f"{capability.major}.{capability.minor}" if capability else None,
        is_capability_assumed=bool(assumed),
        dtype=followed.dtype,
        layers=listed,
        problems=problems,
        gaps=gaps,
        exit_code=verdict.exit_code,
        _followed=followed,
        _interpreter=report.interpreter(),
    )
