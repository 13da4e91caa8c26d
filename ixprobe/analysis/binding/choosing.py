"""Which implementation of each kernel does this stack offer, and how do I link it?"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe.analysis import device_fit
from ixprobe.analysis.binding import measurements
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Kernel, Manifest
from ixprobe.analysis.binding.result import BINDINGS_VERSION, Binding, Bindings, BuildSettings, Considered
from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import merged_flags
from ixprobe.analysis.loader.verdict import Judge
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import errors


def _choose(kernel: Kernel, prover: Prover, warnings: list[str]) -> Binding:
    estimates: dict[str, float | None] = {}
    if kernel.workload:
        estimates, remarks = measurements.estimates(kernel, kernel.workload)
        warnings += remarks
    # The sort is stable, so unmeasured candidates follow the measured ones in the manifest's order.
    ranked = sorted(kernel.candidates, key=lambda each: (estimates.get(each.id) is None, estimates.get(each.id) or 0))
    rejected: list[Considered] = []
    for place, candidate in enumerate(ranked, 1):
        outcome = prover.prove(candidate)
        if isinstance(outcome, Considered):
            rejected.append(outcome)
            continue
        warnings += [
            f"{kernel.name}: {each.name} was passed over only because {each.reason}"
            for each in rejected
            if each.status == "unknown"
        ]
        for later in ranked[place:] if estimates.get(candidate.id) is not None else ():
            reason = (
                "it was not measured"
                if estimates[later.id] is None
                else f"it is estimated at {estimates[later.id]:.4g} ms"
            )
            rejected.append(Considered(later.id, later.name, "slower", reason))
        return replace(outcome, optional=kernel.optional, estimates_ms=estimates, rejected=rejected)
    unsure = any(each.status == "unknown" for each in rejected)
    return Binding(
        "unknown" if unsure else "missing", optional=kernel.optional, estimates_ms=estimates, rejected=rejected
    )


def _load_warnings(report: ReportReader, kernels: dict[str, Binding]) -> Iterator[str]:
    """No reason to reject a candidate: the user's own link line or environment may bring what its library lacks."""
    chosen = {each.library: None for each in kernels.values() if each.kind == "symbol" and each.library}
    if not chosen or not report.section(model.Host):
        return
    files = Files([report])
    judge = Judge(files)
    for path in chosen:
        found = files.look_up(path)
        problems = judge.judge(found, path, []).problems if isinstance(found, Object) else []
        if failure := next((each for each in problems if each.severity == "error"), None):
            yield f"{path} fails `ixprobe check` on the scanned host: [{failure.cause}] {failure.summary}"


def _device_flags(template: list[str], architectures: list[str]) -> list[str]:
    flags = []
    for flag in template:
        each_device = [
            flag.replace("{arch}", name).replace("{number}", re.sub(r"\D", "", name)) for name in architectures
        ]
        flags += each_device if "{arch}" in flag else [flag]
    return flags


def _settings(report: ReportReader, kernels: dict[str, Binding]) -> BuildSettings:
    sdk, devices = report.section(model.Sdk), report.section(model.Devices)
    architectures = device_fit.architectures(devices.devices if devices else [])
    link_flags = merged_flags([binding.link_flags for binding in kernels.values()])
    if not sdk:
        return BuildSettings(None, None, None, None, architectures, None, None, [], [], [], link_flags)
    version, root, compiler, cutlass = (
        str(each.value) if each.value else None for each in (sdk.version, sdk.root, sdk.compiler, sdk.cutlass)
    )
    abi = None if sdk.cxx11_abi.value is None else int(sdk.cxx11_abi.value)
    # Naming /usr/include would break the C++ library's #include_next.
    includes = list(
        dict.fromkeys([*sdk.toolchain.include_dirs, *([cutlass] if cutlass and cutlass != "/usr/include" else [])])
    )
    cflags = [] if abi is None else [f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    device_flags = _device_flags(sdk.toolchain.device_flags, architectures)
    return BuildSettings(
        sdk.stack, version, root, compiler, architectures, abi, cutlass, includes, cflags, device_flags, link_flags
    )


def choose_kernels(manifest: Manifest, report: ReportReader) -> tuple[dict[str, Binding], list[str]]:
    """Each kernel's binding, and warnings about the choices."""
    prover, warnings = Prover(report), list[str]()
    return {name: _choose(kernel, prover, warnings) for name, kernel in manifest.kernels.items()}, warnings


def bind_manifest(manifest: Manifest, report: ReportReader) -> Bindings:
    kernels, warnings = choose_kernels(manifest, report)
    build = _settings(report, kernels)
    warnings += _load_warnings(report, kernels)
    dumps = {library.path for library in report.libraries if library.dump}
    if any(binding.library in dumps for binding in kernels.values()):
        warnings.append("dumps give no folders, so the link flags need -L and an rpath from you")
    if build.compiler and not build.architectures:
        warnings.append("the report has no device, so the device flags name no architecture")
    required = {binding.status for binding in kernels.values() if not binding.optional}
    code = errors.exit_code("missing" in required, "unknown" in required)
    kinds = {candidate.kind for kernel in manifest.kernels.values() for candidate in kernel.candidates}
    gaps = report.gaps("library", "partial") + report.not_run("elf") if "symbol" in kinds else []
    gaps += report.gaps("module", "import") + report.not_run("python", "ops") if kinds & {"python", "op"} else []
    return Bindings(BINDINGS_VERSION, kernels, build, warnings, gaps, code)
