"""The user's own latency table, and what it says of each candidate at one workload."""

from collections import defaultdict
from collections.abc import Collection

from ixprobe.analysis.binding.latency import estimate
from ixprobe.analysis.binding.manifest import Kernel, Workload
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


def _refuse_mixed_rows(row: Row, earlier: Row, workload: Workload, known: Collection[str]) -> None:
    for column in row.cells:
        if column not in known and row.cells[column] != earlier.cells.get(column):
            raise InputError(
                f"{row.where}: rows differ in {column}; give it a value in the workload at {workload.where}"
            )


def _curves(workload: Workload) -> dict[str, dict[int, float]]:
    """For each candidate's name in lower case, its latency by token count."""
    key = {column_name(name, _ALIASES): value for name, value in workload.key.items()}
    columns = [*_COLUMNS, *key]
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    first: dict[tuple[str, int], Row] = {}
    for row in read_rows(workload.table, columns, _ALIASES):
        name, tokens, latency = row.text("candidate").lower(), row.integer("tokens"), row.number("latency")
        if not 0 <= latency < float("inf"):
            raise InputError(f"{row.where}: latency must be a number from 0 up, not {latency}")
        if all(_equals(row, column, value) for column, value in key.items()):
            _refuse_mixed_rows(row, first.setdefault((name, tokens), row), workload, known=columns)
            curves[name].setdefault(tokens, latency)
    return curves


def estimates(kernel: Kernel, workload: Workload) -> tuple[dict[str, float | None], list[str]]:
    """Milliseconds for each candidate, or None where it was not measured; and warnings."""
    curves, table = _curves(workload), workload.table.name
    ids = {candidate.id.lower(): candidate.id for candidate in kernel.candidates}
    found: dict[str, float | None] = dict.fromkeys(ids.values())
    warnings = []
    for name, curve in curves.items():
        if name in ids:
            found[ids[name]] = estimate(curve, workload.tokens).latency_ms
        else:
            warnings.append(f"{kernel.name}: {table} measures {name}, which is no candidate{did_you_mean(name, found)}")
    if not curves:
        warnings.append(f"{kernel.name}: no row of {table} fits the workload")
    return found, warnings
