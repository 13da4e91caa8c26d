"""The text output for a run: its fallbacks, where its work was done, its failed imports and its gaps."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe.analysis.runs.work import Work
from ixprobe.commands.record.summary import RunOverview
from ixprobe.formats.cxx.names import split
from ixprobe.render.document import Block, Line
from ixprobe.render.wrapping import fitted
from ixprobe.report.runs import FailedImport, Fallback
from ixprobe.support.text import count, joined

_TITLES = {"vendor": "vendor kernels", "triton": "Triton", "torch": "plain torch", "other": "kernels outside any op"}
_FALLBACKS_SHOWN = 3
_IMPORTS_SHOWN = 2
_GAPS_SHOWN = 2


def _last_two_parts(dotted: str) -> str:
    return ".".join(dotted.split(".")[-2:])


def duration(microseconds: float) -> str:
    """Format a time in milliseconds, or in seconds if it is at least one second."""
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:.1f} s"
    return f"{microseconds / 1e3:.2f} ms"


def _headline(result: RunOverview) -> list[Line]:
    """Return the opening lines: the run file, how many layers fell back, and how the program ended."""
    if result.fallbacks:
        fallen_back = {fallback.layer for fallback in result.fallbacks}
        number = count(len(fallen_back), "layer took a fallback", "layers took a fallback")
        verdict = fitted(f"{result.run}: {number}", "warn")
    else:
        verdict = fitted(result.run, "plain")

    code = result.program_exit_code
    ending = f"exited with {code}" if code >= 0 else f"was killed by signal {-code}"
    processes = sum(process.copies for process in result.processes)
    layers: set[str] = set()
    for process in result.processes:
        layers.update(process.layers)
    ran = f"{count(processes, 'Python process', 'Python processes')}, {count(len(layers), 'kind', 'kinds')} of layer"
    return [*verdict, *fitted(f"{result.program} {ending}; {ran}", "dim")]


def _fallback_lines(fallback: Fallback, *, everything: bool) -> Iterator[Line]:
    """Yield the lines that say what a layer ran in place of its native kernel, and why."""
    name = fallback.layer.rpartition(".")[2]
    text = f"fallback: {name} ran {_last_two_parts(fallback.took)}, not {fallback.instead_of}"
    yield from fitted(text, "warn", most=None if everything else 3)
    yield from fitted(fallback.why or "", indent=1, most=None if everything else 2)
    if fallback.fix:
        yield from fitted(f"fix: {fallback.fix}", "good", indent=1)


def _one_for_each_fix(fallbacks: list[Fallback]) -> list[Fallback]:
    """Combine a layer's fallbacks that one change would end, such as installing one package."""
    groups: dict[object, list[Fallback]] = {}
    for fallback in fallbacks:
        groups.setdefault((fallback.layer, fallback.fix or fallback.took), []).append(fallback)
    combined = []
    for first, *others in groups.values():
        names = " and ".join(fallback.took.rpartition(".")[2] for fallback in (first, *others))
        combined.append(replace(first, took=names, instead_of=first.instead_of.partition(".")[0]) if others else first)
    return combined


def _fallbacks(fallbacks: list[Fallback], *, everything: bool) -> Iterator[Line]:
    """Yield the first fallbacks with their reasons, and only the layer names of the rest."""
    if not everything:
        fallbacks = _one_for_each_fix(fallbacks)
    shown = fallbacks if everything else fallbacks[:_FALLBACKS_SHOWN]
    for fallback in shown:
        yield from _fallback_lines(fallback, everything=everything)
    others = [fallback.layer.rpartition(".")[2] for fallback in fallbacks[len(shown) :]]
    if others:
        yield from fitted(f"also fell back: {', '.join(others)}", "warn", most=2)


def _work_label(work: Work) -> str:
    """Return the name of an op or kernel, with its number of calls."""
    name = work.name
    if work.place == "other" and "(" in name:  # a bare kernel is named by its whole C++ signature
        name = split(name).qualified
    calls = f"x{work.count:,}" if work.count else None
    return joined(" ", name, calls)


def _work_lines(result: RunOverview, *, everything: bool) -> Iterator[Line]:
    """Yield the ops and kernels that ran, grouped as in `_TITLES`, with each group's share of the device time."""
    total = sum(work.device_us for work in result.work)
    for place, title in _TITLES.items():
        group = [work for work in result.work if work.place == place]
        time = sum(work.device_us for work in group)
        share = f" ({duration(time)}, {time / total:.0%})" if time else ""
        if everything and group:
            yield Line(f"{title}{share}:")
            for work in group:
                device_time = duration(work.device_us) if work.device_us else None
                yield Line(joined(", ", _work_label(work), device_time), indent=1)
        elif group or place != "other":
            labels = ", ".join(map(_work_label, group)) or "none seen"
            yield from fitted(f"{title}{share}: {labels}", most=2)


def _is_of_an_absent_package(failed: FailedImport) -> bool:
    """Tell whether an import only found an optional package not installed, which is seldom news."""
    return re.match(r"PackageNotFoundError|ModuleNotFoundError: No module named '\w+'$", failed.error or "") is not None


def screen(result: RunOverview, *, everything: bool = False) -> list[Block]:
    """Return the output for a run. It fits one screen, unless `everything` is set."""
    failed_imports = result.failed_imports
    if not everything:
        failed_imports = sorted(failed_imports, key=_is_of_an_absent_package)[:_IMPORTS_SHOWN]
    gaps = result.gaps if everything else result.gaps[:_GAPS_SHOWN]
    blocks: list[Block] = [*_headline(result), *_fallbacks(result.fallbacks, everything=everything)]
    if result.bound:
        blocks += fitted(f"bound kernels: {', '.join(result.bound)}", "good", most=None if everything else 2)
    blocks += _work_lines(result, everything=everything)
    for failed in failed_imports:
        text = f"swallowed in {_last_two_parts(failed.by)}:{failed.site.line}: {failed.error or failed.name}"
        blocks += fitted(text, "dim", most=None if everything else 1)
    for gap in gaps:
        blocks += fitted(f"gap: {gap.reason}", "warn", most=None if everything else 2)
    left_out = len(result.failed_imports) - len(failed_imports) + len(result.gaps) - len(gaps)
    if left_out:
        blocks.append(Line(f"and {left_out} more failed imports and gaps (`ixprobe show RUN --all`)", "dim"))
    return blocks
