"""A probe's work, with the tables and gaps that it leaves, taken from the cache where it was done before."""

from collections.abc import Callable
from typing import Any, TypeVar

from ixprobe.findings.gap import Gap
from ixprobe.scanning.cache import Entry
from ixprobe.scanning.scan import Scan

T = TypeVar("T")


def _replayed(scan: Scan, entry: Entry) -> Any:
    for (name, checksum), table in zip(entry.data["tables"].items(), entry.blobs, strict=True):
        scan.write(name, [table], known_checksum=checksum)
    scan.gaps.update(Gap(**gap) for gap in entry.data["gaps"])
    return entry.data["result"]


def has(scan: Scan, key: object) -> bool:
    return scan.cache is not None and key is not None and scan.cache.has((scan.probe, key))


def cached(scan: Scan, key: Callable[[], object], work: Callable[[], T], restore: Callable[[Any], T]) -> T:
    """`key` gives all that the work depends on, or None. `restore` makes its result from the JSON form."""
    before = key() if scan.cache else None
    if scan.cache is None or before is None:
        return work()
    entry = scan.cache.get((scan.probe, before))
    if entry:
        return restore(_replayed(scan, entry))
    earlier_tables, earlier_gaps = set(scan.files), set(scan.gaps)
    result = work()
    if key() == before:  # a file may change while it is read
        tables = {name: checksum for name, checksum in scan.files.items() if name not in earlier_tables}
        data = {"result": result, "tables": tables, "gaps": scan.gaps - earlier_gaps}
        scan.cache.put((scan.probe, before), Entry(data, [(scan.folder / name).read_bytes() for name in tables]))
    return result
