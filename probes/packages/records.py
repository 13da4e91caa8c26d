"""Hold each distribution's RECORD against the files that are there, and against the RECORDs of the others."""

import base64
import hashlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe.formats.dist_info import RecordedFile
from ixprobe.formats.python import syntax
from ixprobe.report.model import Clash
from ixprobe.scanning.stack.site import Metadata
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import limits, paths

# Wheels ship these by accident, and images often drop them to save space.
_NOT_FOR_IMPORT = re.compile(r"(^|/)(tests?|testing|docs?|examples?|benchmarks?|scripts|tools|samples)/|^setup\.py$")
_LARGEST_NAMESPACE_STUB = 2048


@dataclass
class Damage:
    """The code of one distribution that is not as it was installed."""

    lost: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)


def _code_of(context: StackContext, metadata: Metadata) -> Iterator[RecordedFile]:
    """Yield the libraries and modules in a distribution's RECORD."""
    for file in context.stack.site.record_of(metadata):
        is_a_module = file.path.endswith(".py") and not _NOT_FOR_IMPORT.search(file.path)
        if is_a_module or (".so" in file.path and paths.is_shared_object_name(file.path)):
            yield file


def _parses(context: StackContext, path: str) -> bool:
    try:
        syntax.parse(context.files.read_text(path), path)
    except syntax.NOT_PARSED:
        return False
    except OSError:  # nothing shows that it is damaged
        return True
    return True


def damage(context: StackContext, metadata: Metadata) -> Damage:
    """Compare the sizes of a distribution's libraries and modules with its RECORD."""
    folder = os.path.dirname(metadata.path)
    found = Damage()
    for file in _code_of(context, metadata):
        path = f"{folder}/{file.path}"
        try:
            size = context.files.size(path)
        except FileNotFoundError:
            if not context.files.exists(f"{path}c"):  # an image may keep only the bytecode
                found.lost.append(file.path)
            continue
        except OSError:
            continue
        if file.size is None or size == file.size:
            continue
        found.changed.append(file.path)
        if size < min(file.size, limits.PYTHON_FILE_BYTES) and path.endswith(".py") and not _parses(context, path):
            found.cut.append(file.path)
    return found


def _digest(context: StackContext, path: str) -> str:
    """Return a file's digest as a RECORD spells it."""
    hashed = hashlib.sha256()
    with context.open(path) as file:
        while chunk := file.read(limits.MIB):
            hashed.update(chunk)
    return "sha256=" + base64.urlsafe_b64encode(hashed.digest()).decode().rstrip("=")


def _written_last(context: StackContext, rows: dict[Metadata, RecordedFile]) -> str | None:
    """Return the distribution whose version of one shared file is there now."""
    owner, row = next(iter(rows.items()))
    path = f"{os.path.dirname(owner.path)}/{row.path}"
    try:
        size = context.files.size(path)
        fitting = [metadata for metadata, file in rows.items() if file.size == size]
        if len(fitting) > 1:
            digest = _digest(context, path)
            fitting = [metadata for metadata in fitting if rows[metadata].digest == digest]
    except OSError:
        return None
    return fitting[0].name if len(fitting) == 1 else None


def _is_a_namespace_stub(file: RecordedFile, one: dict[str, RecordedFile], other: dict[str, RecordedFile]) -> bool:
    """Tell whether a shared file is the __init__.py of a folder in which both keep modules of their own."""
    if not file.path.endswith("/__init__.py") or (file.size or 0) > _LARGEST_NAMESPACE_STUB:
        return False
    folder = file.path.removesuffix("__init__.py")
    only_in_one, only_in_other = one.keys() - other.keys(), other.keys() - one.keys()
    return all(any(path.startswith(folder) for path in own) for own in (only_in_one, only_in_other))


def _differing_files(one: dict[str, RecordedFile], other: dict[str, RecordedFile]) -> list[str]:
    """Return the files that two distributions both list, unless their digests show that the content is the same."""
    differing = []
    for path in sorted(one.keys() & other.keys()):
        is_the_same = one[path].digest and one[path].digest == other[path].digest
        if not is_the_same and not _is_a_namespace_stub(one[path], one, other):
            differing.append(path)
    return differing


def clashes(context: StackContext) -> Iterator[Clash]:
    """Yield each pair of distributions that wrote different code to the same files."""
    distributions = context.stack.site.distributions
    code = {metadata: {file.path: file for file in _code_of(context, metadata)} for metadata in distributions}
    owners: dict[tuple[str, str], list[Metadata]] = defaultdict(list)
    for metadata, files in code.items():
        folder = os.path.dirname(metadata.path)
        for path in files:
            owners[folder, path].append(metadata)
    pairs: set[tuple[Metadata, Metadata]] = set()
    for sharing in owners.values():
        pairs.update(itertools.combinations(sharing, 2))
    for one, other in sorted(pairs, key=lambda pair: (pair[0].name, pair[1].name)):
        files_in_clash = _differing_files(code[one], code[other]) if one.name != other.name else []
        if files_in_clash:
            first = files_in_clash[0]
            last = _written_last(context, {one: code[one][first], other: code[other][first]})
            yield Clash([one.name, other.name], files_in_clash, written_last=last)
