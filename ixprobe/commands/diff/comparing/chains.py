"""Changes in dispatch chains: the kernels and functions that each entry point reaches, and whether it is broken."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups.changes import Both, Change, Comparison
from ixprobe.analysis.python import chain_check
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, some


def _chains_by_name(report: ReportReader) -> dict[str, model.Chain]:
    """Return a report's chains, each under its entry point's newest name, so that it is matched across a rename."""
    newest: dict[str, str] = {}
    for names in profiles.entry_points():
        for name in names:
            newest[name] = names[0]
    return {newest.get(chain.name, chain.name): chain for chain in chain_check.of_report(report)}


def _comparable_ends(chains: Both[model.Chain]) -> Both[list[str]]:
    """Return each chain's ends as "name (status)", without stubs and without ends that are unknown on a side."""
    unknown = {end.name for end in (*chains.old.ends, *chains.new.ends) if end.status == "unknown"}

    def ends(chain: model.Chain) -> list[str]:
        known = (end for end in chain.ends if end.status != "stub" and end.name not in unknown)
        return sorted({f"{end.name} ({end.status})" for end in known})

    return chains.map(ends)


def _describe_ends(ends: Both[list[str]]) -> str:
    """Say how the ends differ. If they are equal, only a condition on the way to them can have changed."""
    removed = some([end for end in ends.old if end not in ends.new], 2)
    added = some([end for end in ends.new if end not in ends.old], 2)
    if removed and added:
        return f"{removed} -> {added}"
    if removed:
        return f"no longer reaches {removed}"
    if added:
        return f"also reaches {added}"
    return "a guard changed"


def _chain_change(chains: Both[model.Chain]) -> Iterator[Change]:
    """Yield a change if a chain has other ends, broke, or was mended."""
    ends = _comparable_ends(chains)
    if ends.old == ends.new and chains.old.broken == chains.new.broken:
        return
    state = None
    if chains.old.broken != chains.new.broken:
        state = "broke" if chains.new.broken else "mended"
    yield Change(
        kind="chain",
        change="changed",
        name=chains.new.name,
        breaking=chains.new.broken and not chains.old.broken,
        old=ends.old,
        new=ends.new,
        detail=joined("; ", state, _describe_ends(ends)),
    )


def compare_chains(comparison: Comparison) -> None:
    """Record the changes in the chains that both reports have, unless only one scan imported the packages."""
    chains = comparison.reports.map(_chains_by_name)
    static = [report for report in comparison.reports if not any(package.imported for package in report.packages)]
    if chains.old and chains.new and len(static) == 1:
        comparison.skip("dispatch", "the dispatch chains", lacking=static[0], why="nothing was imported")
        return
    for name in chains.old.keys() & chains.new.keys():
        comparison.changes += _chain_change(Both(chains.old[name], chains.new[name]))
