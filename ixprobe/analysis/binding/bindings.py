"""Bind a manifest to a report: choose each kernel's implementation, and work out how to compile and link it."""

import re
from collections.abc import Iterator

from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.result import BINDINGS_VERSION, Binding, Bindings, BuildSettings
from ixprobe.analysis.binding.selection import Chooser
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.lookups.linker_flags import merged_flags
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.findings.gap import Gap
from ixprobe.findings.verdict import decide
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.arguments import optional_text


def _device_flags(template: list[str], architectures: list[str]) -> Iterator[str]:
    """Yield the vendor's device flags. A flag that contains `{arch}` is repeated for each architecture."""
    for flag in template:
        if "{arch}" not in flag:
            yield flag
            continue
        for name in architectures:
            yield flag.replace("{arch}", name).replace("{number}", re.sub(r"\D", "", name))


def _include_dirs(sdk: model.Sdk) -> list[str]:
    """Return the toolchain's include folders, and that of CUTLASS."""
    folders = list(sdk.toolchain.include_dirs)
    # Naming /usr/include would break the C++ library's #include_next.
    if sdk.cutlass.value not in (None, "/usr/include", *folders):
        folders.append(str(sdk.cutlass.value))
    return folders


def _build_settings(report: ReportReader, kernels: dict[str, Binding]) -> BuildSettings:
    """Return the compiler, flags and folders for building against the chosen kernels."""
    sdk = report.section(model.Sdk)
    architectures = compatibility.processors(report)
    link_flags = merged_flags([binding.link_flags for binding in kernels.values()])
    if sdk is None:
        return BuildSettings(architectures=architectures, link_flags=link_flags)
    abi = None
    cflags = []
    if sdk.cxx11_abi.value is not None:
        abi = int(sdk.cxx11_abi.value)
        cflags = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    return BuildSettings(
        stack=sdk.stack,
        sdk_version=optional_text(sdk.version.value),
        root=optional_text(sdk.root.value),
        compiler=optional_text(sdk.compiler.value),
        architectures=architectures,
        cxx11_abi=abi,
        cutlass=optional_text(sdk.cutlass.value),
        include_dirs=_include_dirs(sdk),
        cflags=cflags,
        device_flags=list(_device_flags(sdk.toolchain.device_flags, architectures)),
        link_flags=link_flags,
    )


def _load_warnings(report: ReportReader, kernels: dict[str, Binding]) -> Iterator[str]:
    """Yield a warning for each chosen symbol's library that would fail to load on the scanned host.

    The candidate stays bound, since the user's own link line or environment may supply what the library lacks.
    """
    if not report.section(model.Host):
        return
    loadability = Loadability(report)
    libraries = [binding.library for binding in kernels.values() if binding.kind == "symbol" and binding.library]
    for path in dict.fromkeys(libraries):
        faults = loadability.errors(path)
        if faults:
            yield f"{path} fails `ixprobe check` on the scanned host: [{faults[0].cause}] {faults[0].summary()}"


def _warnings(
    manifest: Manifest, report: ReportReader, kernels: dict[str, Binding], build: BuildSettings
) -> Iterator[str]:
    """Yield warnings about libraries that do not load and about flags that are incomplete."""
    yield from _load_warnings(report, kernels)
    dumps = {library.path for library in report.libraries if library.dump}
    if any(binding.library in dumps for binding in kernels.values()):
        yield "dumps give no folders, so the link flags need -L and an rpath from you"
    is_for_a_compiler = bool(manifest.targets) or "symbol" in manifest.kinds
    if is_for_a_compiler and build.compiler and not build.architectures:
        yield "the report has no device, so the device flags name no architecture"


def _gaps(manifest: Manifest, report: ReportReader, kernels: dict[str, Binding]) -> list[Gap]:
    """Return the report's gaps that matter for the kinds of candidate in this manifest."""
    gaps = []
    if "symbol" in manifest.kinds:
        gaps += report.gaps("library", "partial") + report.not_run("elf")
    if manifest.needs_python:
        gaps += report.gaps("module", "import") + report.not_run("python", "ops")
    if any(binding.status == "unknown" for binding in kernels.values()):
        gaps += report.gaps("compiled", "ops") + report.missed_stack()
    return gaps


def bind_manifest(manifest: Manifest, report: ReportReader, chooser: Chooser) -> Bindings:
    """Return the bindings of every kernel, with build settings, warnings and an exit code. No file is written."""
    choices = chooser.choose(manifest)
    build = _build_settings(report, choices.kernels)
    return Bindings(
        version=BINDINGS_VERSION,
        kernels=choices.kernels,
        build=build,
        warnings=[*choices.warnings, *_warnings(manifest, report, choices.kernels, build)],
        gaps=_gaps(manifest, report, choices.kernels),
        exit_code=decide(choices.kernels.values()).exit_code,
    )
