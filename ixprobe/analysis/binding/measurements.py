"""The user's own latency table, and what it says of each candidate at one workload."""

from collections import defaultdict

from ixprobe.analysis.binding.manifest import Kernel, Workload
from ixprobe.analysis.curve import estimate
from ixprobe.formats.table_file import Row, column_name, read_rows
from ixprobe.support.errors import InputError
from ixprobe.support.text import did_you_mean

_COLUMNS = ("candidate", "tokens", "latency")
_ALIASES = {
    "id": "candidate",
    "candidate_id": "candidate",
    "num_tokens": "tokens",
    "latency_ms": "latency",
    "latency_(ms)": "latency",
}


def _equals(row: Row, column: str, wanted: str) -> bool:
    try:
        return row.number(column) == float(wanted)
    except (InputError, ValueError):
        return str(row.cells.get(column)).lower() == wanted.lower()


def estimates(kernel: Kernel, workload: Workload) -> tuple[dict[str, float | None], list[str]]:
    """Milliseconds for each candidate, or None where it was not measured; and warnings."""
    key = {column_name(name, _ALIASES): value for name, value in workload.key.items()}
    ids = {candidate.id.lower(): candidate.id for candidate in kernel.candidates}
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    first: dict[tuple[str, int], Row] = {}
    for row in read_rows(workload.table, [*_COLUMNS, *key], _ALIASES):
        name, tokens, latency = row.text("candidate").lower(), row.integer("tokens"), row.number("latency")
        if not 0 <= latency < float("inf"):
            raise InputError(f"{row.where}: latency must be a number from 0 up, not {latency}")
        if all(_equals(row, column, value) for column, value in key.items()):
            earlier = first.setdefault((name, tokens), row)
            if differing := [
                c for c in row.cells if c not in (*_COLUMNS, *key) and row.cells[c] != earlier.cells.get(c)
            ]:
                raise InputError(
                    f"{row.where}: rows differ in {differing[0]}; give it a value in the workload at {workload.where}"
                )
            curves[name].setdefault(tokens, latency)
    warnings = [
        f"{kernel.name}: {workload.table.name} measures {name}, which is no candidate{did_you_mean(name, ids.values())}"
        for name in curves
        if name not in ids
    ]
    warnings += [f"{kernel.name}: no row of {workload.table.name} fits the workload"] * (not curves)
    return {
        own: estimate(curves[name], workload.tokens).latency_ms if name in curves else None for name, own in ids.items()
    }, warnings
