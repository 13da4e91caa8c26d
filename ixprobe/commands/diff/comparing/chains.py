"""Changes in where the dispatch chains end."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.analysis.python import chain_check
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, some


def _chains(report: ReportReader) -> dict[str, model.Chain]:
    """An entry point goes by its newest name, so that it is compared across a rename."""
    newest = {name: names[0] for names in profiles.entry_points() for name in names}
    return {newest.get(chain.name, chain.name): chain for chain in chain_check.of_report(report)}


def _comparable_ends(chains: Both[model.Chain]) -> Both[list[str]]:
    unknown = {end.name for chain in chains for end in chain.ends if end.status == "unknown"}

    def ends(chain: model.Chain) -> list[str]:
        known = (end for end in chain.ends if end.status != "stub" and end.name not in unknown)
        return sorted({f"{end.name} ({end.status})" for end in known})

    return chains.map(ends)


def _how_it_ends(ends: Both[list[str]]) -> str:
    gone = some([end for end in ends.old if end not in ends.new], 2)
    come = some([end for end in ends.new if end not in ends.old], 2)
    if gone and come:
        return f"{gone} -> {come}"
    if gone:
        return f"no longer reaches {gone}"
    if come:
        return f"also reaches {come}"
    return "a guard changed"


def _changed(chains: Both[model.Chain]) -> Iterator[Change]:
    ends = _comparable_ends(chains)
    if ends.old == ends.new and chains.old.broken == chains.new.broken:
        return
    state = {(False, True): "broke", (True, False): "mended"}.get((chains.old.broken, chains.new.broken))
    yield Change(
        kind="chain",
        change="changed",
        name=chains.new.name,
        breaking=chains.new.broken and not chains.old.broken,
        old=ends.old,
        new=ends.new,
        detail=joined("; ", state, _how_it_ends(ends)),
    )


def compare_chains(comparison: Comparison) -> None:
    chains = comparison.reports.map(_chains)
    static = [report for report in comparison.reports if not any(package.imported for package in report.packages)]
    if chains.old and chains.new and len(static) == 1:
        comparison.skip("dispatch", "the dispatch chains", lacking=static[0], why="nothing was imported")
        return
    for name in chains.old.keys() & chains.new.keys():
        comparison.changes += _changed(Both(chains.old[name], chains.new[name]))
