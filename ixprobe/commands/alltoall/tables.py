"""Reading TensorRT-LLM's all-to-all measurements from several table files, and merging them into curves."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ixprobe.formats.table_file import Row, read_rows
from ixprobe.support.errors import InputError
from ixprobe.support.text import count

_REQUIRED_COLUMNS = (
    "op_name",
    "moe_dtype",
    "num_tokens",
    "hidden_size",
    "topk",
    "num_experts",
    "moe_ep_size",
    "latency",
)
_DEFAULT_KERNEL = "NVLinkTwoSided"
_KERNELS = (_DEFAULT_KERNEL, "NVLinkOneSided", "DeepEP", "DeepEPLowLatency")
_TEXT_MISMATCH_RATIO = 8  # in `nearest`, a differing text counts as much as a number that is this many times off


class Key(NamedTuple):
    """The values that select one slice of a table: everything but the token count and the latency."""

    kernel: str
    op: str
    quant: str
    nodes: int
    hidden_size: int
    topk: int
    experts: int
    ep: int

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self._asdict().items())


class TableSource(NamedTuple):
    """One --table argument: a file, and the kernels whose rows to take from it."""

    path: Path
    kernels: frozenset[str] | None = None  # None admits every row

    @classmethod
    def parse(cls, given: str) -> "TableSource":
        """Parse FILE or FILE=KERNEL,KERNEL. A file name that itself contains `=` is not split."""
        path, equals, kernels = given.rpartition("=")
        if not equals or os.path.lexists(given) or "/" in kernels or "." in kernels:
            return cls(Path(given))
        names = [name.strip() for name in kernels.split(",")]
        return cls(Path(path), frozenset(name for name in names if name))

    def admits(self, kernel: str | None) -> bool:
        """Tell whether the rows of this kernel are taken from the file. Letter case does not matter."""
        if self.kernels is None:
            return True
        return (kernel or "").lower() in map(str.lower, self.kernels)


def nodes_for(ep: int) -> int:
    """Return the node count for an expert-parallel size. The tables assume four GPUs a node, whatever the machine."""
    return max(1, ep // 4)


def _distance(key: Key, other: Key) -> tuple[int, float]:
    """Return a sort key: how many fields differ, with the op counted twice, and then by how much."""
    ratios: list[float] = []
    for name, wanted, measured in zip(Key._fields, key, other, strict=True):
        if wanted == measured or name == "nodes":  # the node count usually follows from ep
            continue
        if isinstance(wanted, int) and isinstance(measured, int):
            ratios.append(max(wanted, measured) / max(1, min(wanted, measured)))
        else:
            ratios.append(_TEXT_MISMATCH_RATIO)
    differing_fields = len(ratios)
    if key.op != other.op:
        differing_fields += 1
    return differing_fields, sum(ratios)


def _row_key(row: Row, kernel: str | None) -> Key:
    """Return a row's slice. The node count is derived from ep if the row has no valid `num_nodes`."""
    hidden_size, topk, experts, ep = (
        row.integer(name) for name in ("hidden_size", "topk", "num_experts", "moe_ep_size")
    )
    nodes = nodes_for(ep)
    with contextlib.suppress(InputError):
        nodes = row.integer("num_nodes")
    return Key(
        kernel or _DEFAULT_KERNEL,
        row.text("op_name").lower(),
        row.text("moe_dtype").lower(),
        nodes,
        hidden_size,
        topk,
        experts,
        ep,
    )


class Tables:
    """The merged measurements of several files. They are read on first use, and the result or the error is cached."""

    def __init__(self, sources: Sequence[TableSource]) -> None:
        self._sources = sources
        self.skipped: list[Path] = []  # the files that do not exist
        self.devices: dict[Key, set[str]] = {}  # the devices that each slice was measured on

    @property
    def location(self) -> str:
        """Return the paths of the files that were read, for a message."""
        return ", ".join(str(source.path) for source in self._sources if source.path not in self.skipped)

    def _read(self) -> dict[Key, dict[int, float]]:
        """Read every source in order. For each point, the first row wins."""
        curves: dict[Key, dict[int, float]] = {}
        # The spelling of each kernel. An unknown kernel keeps the spelling of its first row.
        spellings = {name.lower(): name for name in _KERNELS}
        for source in self._sources:
            if not os.path.exists(source.path):
                self.skipped.append(source.path)
                continue
            for row in read_rows(source.path, _REQUIRED_COLUMNS, {}):
                cell = row.cells.get("kernel_source")
                kernel = spellings.setdefault(cell.lower(), cell) if isinstance(cell, str) else None
                if not source.admits(kernel):
                    continue
                key = _row_key(row, kernel)
                curve = curves.setdefault(key, {})
                curve.setdefault(row.integer("num_tokens"), row.number("latency"))
                devices = self.devices.setdefault(key, set())
                if row.cells.get("device"):
                    devices.add(str(row.cells["device"]))
        if not curves:
            what = "no table file exists" if len(self.skipped) == len(self._sources) else "no row was accepted"
            first = f", the first being {self._sources[0].path}" if self._sources else ""
            raise InputError(f"{what} among {count(len(self._sources), 'source')}{first}")
        return curves

    @cached_property
    def _outcome(self) -> dict[Key, dict[int, float]] | InputError:
        try:
            return self._read()
        except InputError as error:
            return error

    def curves(self) -> dict[Key, dict[int, float]]:
        """Return each slice's latencies by token count. Raise an InputError if the files are invalid or give no row."""
        if isinstance(self._outcome, InputError):
            raise self._outcome
        return self._outcome

    def nearest(self, key: Key, most: int = 3) -> list[Key]:
        """Return the measured slices that are closest to a key, the closest first."""
        return sorted(self.curves(), key=lambda other: (_distance(key, other), other))[:most]
