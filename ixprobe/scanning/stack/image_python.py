"""The interpreters in an image, and their search paths, worked out from files as `site` would."""

import os
import re
from collections.abc import Iterator, Sequence

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.report.model import Interpreter
from ixprobe.scanning.source import Source

PLACES = ("opt/*/bin/python3", "usr/local/bin/python3", "usr/bin/python3", "*/bin/python3", "*/.venv/bin/python3")


def _text(source: Source, path: str) -> str:
    if not source.is_file(path):
        return ""
    return source.read_text(path)


def _upstream_folders(prefix: str, python: str) -> list[str]:
    return [f"{prefix}/lib64/{python}/site-packages", f"{prefix}/lib/{python}/site-packages"]


def _debian_folders(prefix: str, python: str) -> list[str]:
    return [
        f"{prefix}/local/lib/{python}/dist-packages",
        f"{prefix}/lib/python3/dist-packages",
        f"{prefix}/lib/{python}/dist-packages",
    ]


def _site_folders(source: Source, prefix: str, python: str) -> list[str]:
    """Distributions patch site.py, so that file tells whose rules hold."""
    rules = _text(source, f"{prefix}/lib/{python}/site.py") or _text(source, f"{prefix}/lib64/{python}/site.py")
    is_debians = prefix == "/usr" and source.exists("/etc/debian_version")
    if "dist-packages" in rules or (is_debians and not rules):
        return _debian_folders(prefix, python)
    if "/usr/local" in rules:  # Fedora and its kin put pip's packages first
        return [*_upstream_folders(f"{prefix}/local", python), *_upstream_folders(prefix, python)]
    if rules:
        return _upstream_folders(prefix, python)
    return [
        *_upstream_folders(f"{prefix}/local", python),
        *_debian_folders(prefix, python),
        *_upstream_folders(prefix, python),
    ]


def _with_pth_folders(source: Source, folders: list[str]) -> Iterator[str]:
    """Each line of a .pth file adds a folder, unless it is a comment or code."""
    for folder in folders:
        yield folder
        for file in source.glob(folder, "*.pth"):
            for line in _text(source, file).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.normpath(os.path.join(folder, line.rstrip()))


def _user_folders(source: Source, python: str) -> list[str]:
    environment = source.start.environment if source.start else {}
    if environment.get("PYTHONNOUSERSITE"):
        return []
    base = environment.get("PYTHONUSERBASE") or f"{environment.get('HOME', '/root')}/.local"
    return [f"{base}/lib/{python}/site-packages"]


def _search_path(source: Source, path: str, python: str, first: Sequence[str]) -> list[str]:
    prefix = os.path.dirname(os.path.dirname(path))
    base = os.path.dirname(os.path.dirname(source.resolve(path)))
    settings = _text(source, f"{prefix}/pyvenv.cfg")
    home = re.search(r"^home *= *(.+)", settings, re.MULTILINE)
    if home:
        base = os.path.dirname(home[1].strip())
    standard = [f"{base}/{lib}/{python}{inner}" for lib in ("lib", "lib64") for inner in ("", "/lib-dynload")]
    system = [*_user_folders(source, python), *_site_folders(source, base, python)]
    if not settings:
        packages = system
    elif re.search(r"^include-system-site-packages *= *true", settings, re.MULTILINE | re.IGNORECASE):
        packages = [*_upstream_folders(prefix, python)[::-1], *system]
    else:
        packages = _upstream_folders(prefix, python)[::-1]
    folders: dict[str, str] = {}
    for folder in filter(source.is_dir, (*first, *standard, *_with_pth_folders(source, packages))):
        folders.setdefault(source.resolve(folder), folder)
    return list(folders.values())


def behind_script(source: Source, path: str) -> str:
    """The program that a script's first line names; for anything else, the path itself."""
    try:
        with source.open(path) as file:
            line = re.match(r"#!\s*(?:\S*/env\s+)?(\S+)", file.read(256).decode(errors="replace"))
    except OSError:
        return path
    return line[1] if line else path


def interpreter_at(source: Source, path: str, why: str, first: Sequence[str]) -> Interpreter | None:
    """`first` are the folders of PYTHONPATH."""
    if not source.is_file(path):
        return None
    real = source.resolve(path)
    beside = source.glob(os.path.dirname(os.path.dirname(path)), "lib/python3.*")
    named = re.search(r"python3\.(\d+)", " ".join([real, *beside]))
    if not named:
        return None
    try:
        with source.open(real) as file:
            machine = Layout(file).machine
    except (BadElf, OSError):
        return None
    return Interpreter(
        path=path,
        executable=real,
        version=f"3.{named[1]}",
        extension_suffixes=[f".cpython-3{named[1]}-{machine}-linux-gnu.so", ".abi3.so", ".so"],
        search_path=_search_path(source, path, named[0], first),
        source=why,
    )
