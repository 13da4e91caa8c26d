"""Cache a probe's work: its result, and the tables and gaps that it added to the scan."""

from collections.abc import Callable
from typing import Any, TypeVar

from ixprobe.findings.gap import Gap
from ixprobe.scanning.cache import Entry
from ixprobe.scanning.scan import Scan

T = TypeVar("T")


def _replay(scan: Scan, entry: Entry) -> Any:
    """Add a cache entry's tables and gaps to the scan, and return its result in JSON form."""
    for (name, checksum), table in zip(entry.data["tables"].items(), entry.blobs, strict=True):
        scan.write(name, [table], known_checksum=checksum)
    scan.gaps.update(Gap(**gap) for gap in entry.data["gaps"])
    return entry.data["result"]


def has(scan: Scan, key: object) -> bool:
    """Tell whether the cache has an entry of the running probe for this key."""
    return scan.cache is not None and key is not None and scan.cache.has((scan.probe, key))


def cached(scan: Scan, key: Callable[[], object], work: Callable[[], T], restore: Callable[[Any], T]) -> T:
    """Return the cached result of `work`; on a miss, run it and store the result.

    `key` returns everything that the work depends on, or None if the work cannot be cached.
    `restore` rebuilds the result from its JSON form.
    """
    if scan.cache is None:
        return work()
    key_before = key()
    if key_before is None:
        return work()
    entry = scan.cache.get((scan.probe, key_before))
    if entry:
        return restore(_replay(scan, entry))
    earlier_tables = set(scan.files)
    earlier_gaps = set(scan.gaps)
    result = work()
    if key() == key_before:  # a file may change while it is read
        tables = {name: checksum for name, checksum in scan.files.items() if name not in earlier_tables}
        data = {"result": result, "tables": tables, "gaps": scan.gaps - earlier_gaps}
        blobs = [(scan.folder / name).read_bytes() for name in tables]
        scan.cache.put((scan.probe, key_before), Entry(data, blobs))
    return result
