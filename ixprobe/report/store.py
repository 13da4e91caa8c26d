"""Publish reports atomically, and find and open them again."""

import contextlib
import ctypes
import fcntl
import gzip
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.report import model, tables, unpacking
from ixprobe.report.legacy import migrations
from ixprobe.report.legacy.modules import OutlinedModules, has_outlines
from ixprobe.report.python_modules import Modules
from ixprobe.report.reader import INDEX_FILE, ReportReader, read_file
from ixprobe.support import yamlio
from ixprobe.support.errors import InputError
from ixprobe.support.records import typed
from ixprobe.support.scratch import Scratch, replacing

REPORTS_FOLDER = Path("reports")
_ARCHIVE_SUFFIXES = (".tar.gz", ".tgz")
_DRAFT_PREFIX = ".ixprobe-draft-"
# Linux's constants for renameat2(2), which Python does not wrap.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def is_archive(path: Path) -> bool:
    """Tell whether a report at this path is written as a .tar.gz, and not as a folder."""
    return path.name.endswith(_ARCHIVE_SUFFIXES)


def is_itself_a_report(path: Path) -> bool:
    """Tell whether a path is a report's folder, its index file or an archive.

    A damaged report counts too, so that it is refused and not scanned as a folder of files.
    """
    if unpacking.is_packed(path) or path.name == INDEX_FILE:
        return True
    if os.path.exists(path / INDEX_FILE):
        return True
    # A report that lost its index still has some section beside that probe's folder of tables.
    return any(os.path.isfile(path / f"{probe}.yaml") and os.path.isdir(path / probe) for probe in model.SECTIONS)


def looks_like_report(path: Path) -> bool:
    """Tell whether a path is a report, or a folder that holds nothing but one."""
    return is_itself_a_report(path) or is_itself_a_report(unpacking.innermost(path))


def _open_packed(path: Path, label: str, nesting: int) -> ReportReader:
    """Unpack an archive to a temporary folder and open the report in it. Archives may be `nesting` deep."""
    scratch = Scratch()
    unpacking.unpack(path, scratch.path, label)
    inner = unpacking.innermost(scratch.path)
    if unpacking.is_packed(inner) and nesting > 1:  # as when a CI service zips what it is given
        return _open_packed(inner, label, nesting - 1)
    unpacking.refuse_several(inner, label)
    report = open_folder(inner, label)
    report.scratch = scratch
    return report


def open_report(path: Path) -> ReportReader:
    """Open a report, given its folder, its index file, an archive, or a folder that holds nothing but the report."""
    if not is_itself_a_report(path):
        path = unpacking.innermost(path)
    if unpacking.is_packed(path):
        return _open_packed(path, str(path), nesting=2)
    folder = path.parent if path.name == INDEX_FILE else path
    return open_folder(folder, str(folder))


def _written_at(report: Path) -> int:
    file = report if is_archive(report) else report / INDEX_FILE
    return file.stat().st_mtime_ns


def default_report() -> Path | None:
    """Return $IXPROBE_REPORT, or else the newest report directly in ./reports, which leaves out the examples."""
    if named := os.environ.get("IXPROBE_REPORT"):
        return Path(named)
    scans = [path for path in REPORTS_FOLDER.glob("[!.]*") if is_archive(path) or os.path.isfile(path / INDEX_FILE)]
    return max(scans, key=_written_at, default=None)


def refuse_to_replace(target: Path) -> None:
    """Raise an InputError unless the target is absent, an empty folder, or a report without any other files."""
    if not target.exists():
        return
    if target.is_dir() and not is_archive(target) and not any(target.iterdir()):
        return
    try:
        if is_archive(target):
            earlier = open_report(target)
            folder = earlier.folder
            index = earlier.index
        else:
            folder = target
            index = read_index(target, str(target))
    except InputError as error:
        raise InputError(f"{target} exists and is no ixprobe report that can be read; choose another -o") from error
    report_files = {INDEX_FILE, *index.files}
    for path in sorted(folder.rglob("*")):
        if not path.is_dir() and str(name := path.relative_to(folder)) not in report_files:
            raise InputError(f"{target} holds {name}, which is no part of a report; move it or choose another -o")


@contextlib.contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """Provide a hidden folder to build a report in, and delete it afterwards.

    It is made in `parent`, so that it can be renamed into place. Drafts that killed scans left there are deleted.
    """
    parent.mkdir(parents=True, exist_ok=True)
    with _locked(parent):
        for abandoned in parent.glob(f"{_DRAFT_PREFIX}*"):  # a running scan holds a lock on its own
            with contextlib.suppress(OSError), _locked(abandoned, wait=False):
                shutil.rmtree(abandoned)
        holder = Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=parent))
        draft_lock = contextlib.ExitStack()
        draft_lock.enter_context(_locked(holder))
    with draft_lock:
        try:
            (holder / "report").mkdir()
            yield holder / "report"
        finally:
            shutil.rmtree(holder, ignore_errors=True)


@contextlib.contextmanager
def _locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock on a folder. Without `wait`, raise OSError if the lock cannot be taken at once."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            if not wait:  # otherwise the file system has no locks (NFS), and we go on without
                raise
        yield
    finally:
        os.close(handle)


def write_index(folder: Path, index: model.Index) -> None:
    """Write report.yaml into a report's folder."""
    (folder / INDEX_FILE).write_text(yamlio.dump(index), encoding="utf-8")


def publish(draft: Path, target: Path, replace: bool) -> Path:
    """Move a finished draft to the target, and return its final path.

    Without `replace`, an existing target stays, and the report gets a free name such as `name-2`.
    """
    with _locked(target.parent):
        stem = target.name
        attempt = 1
        while not replace and target.exists():
            attempt += 1
            target = target.with_name(f"{stem}-{attempt}")
        refuse_to_replace(target)
        if is_archive(target):
            with replacing(target) as packed:
                _pack(draft, packed)
        elif not target.exists():
            draft.rename(target)
        elif target.samefile(os.curdir):  # swapping would leave the user's shell in a deleted folder
            raise InputError(f"{target} is the working directory; give -o a folder in it")
        else:
            shutil.copymode(target, draft)
            _exchange(draft, target)
    return target


def _exchange(draft: Path, target: Path) -> None:
    """Replace the target folder with the draft: atomically where renameat2 works, and else by two renames."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if swap and swap(_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE) == 0:
        return
    # If this process is killed between the renames, the old report remains under a name that the user can see.
    earlier = target.rename(target.with_name(f"{target.name}.earlier-{os.getpid()}"))
    draft.rename(target)
    shutil.rmtree(earlier)


def _pack(folder: Path, target: Path) -> None:
    """Write a folder as a .tar.gz without owners, times or its own name, so that equal reports give equal bytes."""
    with (
        target.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            member = tarfile.TarInfo(f"report/{path.relative_to(folder)}")
            member.size = path.stat().st_size
            with path.open("rb") as content:
                archive.addfile(member, content)


def read_index(folder: Path, label: str) -> model.Index:
    """Load and validate a report's report.yaml. Raise an InputError for a format version that is not supported."""
    where = f"{label}/{INDEX_FILE}"
    data = yamlio.load(read_file(folder / INDEX_FILE, where), where)
    if isinstance(data, dict):
        version = data.setdefault("version", 1)
        if version not in (*migrations.STEPS, model.FORMAT_VERSION):
            raise InputError(
                f"{where}: format version {version}, and this ixprobe reads up to version {model.FORMAT_VERSION}; "
                "a newer report needs a newer ixprobe"
            )
    return typed(model.Index, data, where)


def open_folder(folder: Path, label: str) -> ReportReader:
    """Open the report in a folder: check that all its files exist, and migrate it if its format is older."""
    index = read_index(folder, label)
    for name in index.files:
        if os.path.isabs(name) or ".." in name.split("/"):
            raise InputError(f"{label}/{INDEX_FILE}: damaged: it lists {name}, which is outside the report")
        if not os.path.isfile(folder / name):
            raise InputError(f"{label}/{name}: missing; the report is incomplete")
    report = ReportReader(folder, label, index)
    migrations.migrate(report)
    return report


def python_modules(report: ReportReader) -> Modules:
    """Open a report's Python modules, in whichever format it keeps them."""
    if has_outlines(report):
        return OutlinedModules(report)
    packages = [package.name for package in report.packages]
    return Modules(
        rows=(row for name in packages for row in report.rows(tables.ModuleRow, tables.module_table(name))),
        seen_rows=(row for name in packages for row in report.rows(SeenRow, tables.seen_table(name))),
    )
