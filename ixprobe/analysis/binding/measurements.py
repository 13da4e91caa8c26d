"""Read the user's latency table, and estimate each candidate's latency at one workload."""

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


def _cell_equals(row: Row, column: str, wanted: str) -> bool:
    """Compare a cell with the wanted value: as numbers if both are numbers, or else as text in any case."""
    try:
        return row.number(column) == float(wanted)
    except (InputError, ValueError):
        return str(row.cells.get(column)).lower() == wanted.lower()


def _require_same_setting(row: Row, earlier: Row, workload: Workload, known: Collection[str]) -> None:
    """Raise InputError if two rows for one candidate and token count differ in a column that is not `known`.

    The workload must then say which of them it means.
    """
    for column in row.cells:
        if column not in known and row.cells[column] != earlier.cells.get(column):
            raise InputError(
                f"{row.where}: rows differ in {column}; give it a value in the workload at {workload.where}"
            )


def _curves(workload: Workload) -> dict[str, dict[int, float]]:
    """Return each candidate's latency by token count, from the rows that fit the workload. Names are in lower case."""
    key = {column_name(name, _ALIASES): value for name, value in workload.key.items()}
    columns = [*_COLUMNS, *key]
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    first_rows: dict[tuple[str, int], Row] = {}
    for row in read_rows(workload.table, columns, _ALIASES):
        name = row.text("candidate").lower()
        tokens = row.integer("tokens")
        latency = row.number("latency")
        if not 0 <= latency < float("inf"):
            raise InputError(f"{row.where}: latency must be a number from 0 up, not {latency}")
        if all(_cell_equals(row, column, value) for column, value in key.items()):
            _require_same_setting(row, first_rows.setdefault((name, tokens), row), workload, known=columns)
            curves[name].setdefault(tokens, latency)
    return curves


def estimates(kernel: Kernel, workload: Workload) -> tuple[dict[str, float | None], list[str]]:
    """Return each candidate's estimated latency in milliseconds (None if it has none), and a list of warnings."""
    curves = _curves(workload)
    table = workload.table.name
    ids = {candidate.id.lower(): candidate.id for candidate in kernel.candidates}
    latencies: dict[str, float | None] = dict.fromkeys(ids.values())
    warnings = []
    for name, curve in curves.items():
        if name in ids:
            latencies[ids[name]] = estimate(curve, workload.tokens).latency_ms
        else:
            hint = did_you_mean(name, latencies)
            warnings.append(f"{kernel.name}: {table} measures {name}, which is no candidate{hint}")
    if not curves:
        warnings.append(f"{kernel.name}: no row of {table} fits the workload")
    return latencies, warnings
