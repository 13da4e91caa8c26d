"""TensorRT-LLM's all-to-all measurements, merged from several sources."""

import contextlib
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ixprobe.formats.table_file import Row, read_rows
from ixprobe.support.errors import InputError
from ixprobe.support.text import count

_REQUIRED = ("op_name", "moe_dtype", "num_tokens", "hidden_size", "topk", "num_experts", "moe_ep_size", "latency")
_DEFAULT_KERNEL = "NVLinkTwoSided"
_KERNELS = (_DEFAULT_KERNEL, "NVLinkOneSided", "DeepEP", "DeepEPLowLatency")


class Key(NamedTuple):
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
    path: Path
    kernels: frozenset[str] | None = None  # None admits every row

    @classmethod
    def parse(cls, given: str) -> "TableSource":
        """FILE or FILE=KERNEL,KERNEL. A file whose own name has `=` in it stays whole."""
        path, equals, kernels = given.rpartition("=")
        if not equals or os.path.lexists(given) or "/" in kernels or "." in kernels:
            return cls(Path(given))
        return cls(Path(path), frozenset(filter(None, map(str.strip, kernels.split(",")))))


def nodes_for(ep: int) -> int:
    """The table's own rule, whatever a node of the machine holds."""
    return max(1, ep // 4)


def _key(row: Row, kernel: str | None) -> Key:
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
    """Nothing is read before the first question, and its outcome is kept, a failure too."""

    def __init__(self, sources: Sequence[TableSource]) -> None:
        self._sources = sources
        self.skipped: list[Path] = []
        self.devices: dict[Key, set[str]] = {}

    @property
    def location(self) -> str:
        return ", ".join(str(source.path) for source in self._sources if source.path not in self.skipped)

    def _read(self) -> dict[Key, dict[int, float]]:
        curves: dict[Key, dict[int, float]] = {}
        spellings = {name.lower(): name for name in _KERNELS}  # of any other, the first
        for source in self._sources:
            if not os.path.exists(source.path):
                self.skipped.append(source.path)
                continue
            for row in read_rows(source.path, _REQUIRED, {}):
                named = row.cells.get("kernel_source")
                kernel = spellings.setdefault(named.lower(), named) if isinstance(named, str) else None
                if source.kernels is None or (kernel or "").lower() in map(str.lower, source.kernels):
                    key = _key(row, kernel)
                    curves.setdefault(key, {}).setdefault(row.integer("num_tokens"), row.number("latency"))
                    self.devices.setdefault(key, set()).update(filter(None, [str(row.cells.get("device") or "")]))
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
        if isinstance(self._outcome, InputError):
            raise self._outcome
        return self._outcome

    def nearest(self, key: Key, most: int = 3) -> list[Key]:
        def distance(other: Key) -> tuple[int, float]:
            differing = [
                (ours, theirs)
                for name, ours, theirs in zip(Key._fields, key, other, strict=True)
                if ours != theirs and name != "nodes"
            ]
            ratios = [
                max(a, b) / max(1, min(a, b)) if isinstance(a, int) and isinstance(b, int) else 8 for a, b in differing
            ]
            return len(differing) + (key.op != other.op), sum(ratios)

        return sorted(self.curves(), key=lambda other: (distance(other), other))[:most]
