"""The one screen of a run."""

from collections.abc import Iterator

from ixprobe.analysis.runs.work import Work
from ixprobe.commands.record.summary import RunOverview
from ixprobe.formats.cxx.names import split
from ixprobe.render.document import Block, Line
from ixprobe.render.wrapping import fitted
from ixprobe.report.runs import Fallback
from ixprobe.support.text import count, joined

_TITLES = {"vendor": "vendor kernels", "triton": "Triton", "torch": "plain torch", "other": "kernels outside any op"}
_FALLBACKS_SHOWN, _IMPORTS_SHOWN, _GAPS_SHOWN = 3, 2, 2


def _brief(dotted: str) -> str:
    return ".".join(dotted.split(".")[-2:])


def duration(microseconds: float) -> str:
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:.1f} s"
    return f"{microseconds / 1e3:.2f} ms"


def _headline(result: RunOverview) -> list[Line]:
    code, number = result.program_exit_code, sum(process.copies for process in result.processes)
    end = f"exited with {code}" if code >= 0 else f"was killed by signal {-code}"
    layers = {name for process in result.processes for name in process.layers}
    fell_back = count(len({each.layer for each in result.fallbacks}), "layer took a fallback", "layers took a fallback")
    ran = f"{count(number, 'Python process', 'Python processes')}, {count(len(layers), 'kind', 'kinds')} of layer"
    verdict = fitted(f"{result.run}: {fell_back}", "warn") if result.fallbacks else fitted(result.run, "plain")
    return [*verdict, *fitted(f"{result.program} {end}; {ran}", "dim")]


def _fallback(fallback: Fallback, most: int | None) -> Iterator[Line]:
    name = fallback.layer.rpartition(".")[2]
    yield from fitted(f"fallback: {name} ran {_brief(fallback.took)}, not {fallback.instead_of}", "warn", most=most)
    yield from fitted(fallback.why or "", indent=1, most=most and 1)


def _fallbacks(fallbacks: list[Fallback], *, everything: bool) -> Iterator[Line]:
    shown = fallbacks if everything else fallbacks[:_FALLBACKS_SHOWN]
    for fallback in shown:
        yield from _fallback(fallback, most=None if everything else 2)
    others = [each.layer.rpartition(".")[2] for each in fallbacks[len(shown) :]]
    if others:
        yield from fitted(f"also fell back: {', '.join(others)}", "warn", most=2)


def _item(work: Work) -> str:
    name = split(work.name).qualified if work.place == "other" and "(" in work.name else work.name
    return joined(" ", name, f"x{work.count:,}" if work.count else None)


def _work(result: RunOverview, *, everything: bool) -> Iterator[Line]:
    total = sum(each.device_us for each in result.work)
    for place, title in _TITLES.items():
        own = [each for each in result.work if each.place == place]
        time = sum(each.device_us for each in own)
        share = f" ({duration(time)}, {time / total:.0%})" if time else ""
        if everything and own:
            yield Line(f"{title}{share}:")
            yield from (
                Line(joined(", ", _item(each), (each.device_us and duration(each.device_us)) or None), indent=1)
                for each in own
            )
        elif own or place != "other":
            yield from fitted(f"{title}{share}: {', '.join(map(_item, own)) or 'none seen'}", most=2)


def screen(result: RunOverview, *, everything: bool = False) -> list[Block]:
    most = None if everything else 1
    failed = result.failed_imports if everything else result.failed_imports[:_IMPORTS_SHOWN]
    gaps = result.gaps if everything else result.gaps[:_GAPS_SHOWN]
    blocks: list[Block] = [*_headline(result), *_fallbacks(result.fallbacks, everything=everything)]
    blocks += _work(result, everything=everything)
    for each in failed:
        blocks += fitted(
            f"swallowed in {_brief(each.by)}:{each.site.line}: {each.error or each.name}", "dim", most=most
        )
    blocks += [line for gap in gaps for line in fitted(f"gap: {gap.reason}", "warn", most=most and 2)]
    left_out = len(result.failed_imports) - len(failed) + len(result.gaps) - len(gaps)
    if left_out:
        blocks.append(Line(f"and {left_out} more failed imports and gaps (show --all)", "dim"))
    return blocks
