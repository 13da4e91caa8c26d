"""Describe the Python interpreters in an image without running them, following the rules of `site.py`.

In this module, `python` is a folder name such as `python3.10`, or `python3.14t` for a free-threaded build.
"""

import os
import re
from collections.abc import Iterator, Sequence

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.report.model import Interpreter
from ixprobe.scanning.source import Source

# Patterns for the usual places of an interpreter, relative to the image's root.
PLACES = ("opt/*/bin/python3", "usr/local/bin/python3", "usr/bin/python3", "*/bin/python3", "*/.venv/bin/python3")


def _text_or_empty(source: Source, path: str) -> str:
    if not source.is_file(path):
        return ""
    return source.read_text(path)


def _upstream_folders(prefix: str, python: str) -> list[str]:
    """Return the package folders of an unpatched CPython, with `lib64` before `lib`."""
    return [f"{prefix}/lib64/{python}/site-packages", f"{prefix}/lib/{python}/site-packages"]


def _debian_folders(prefix: str, python: str) -> list[str]:
    """Return the package folders of Debian's and Ubuntu's Python."""
    return [
        f"{prefix}/local/lib/{python}/dist-packages",
        f"{prefix}/lib/python3/dist-packages",
        f"{prefix}/lib/{python}/dist-packages",
    ]


def _site_folders(source: Source, prefix: str, python: str) -> list[str]:
    """Return the system's package folders. Linux distributions patch site.py, so its text tells the layout."""
    site_py = _text_or_empty(source, f"{prefix}/lib/{python}/site.py") or _text_or_empty(
        source, f"{prefix}/lib64/{python}/site.py"
    )
    is_debian_python = prefix == "/usr" and source.exists("/etc/debian_version")
    if "dist-packages" in site_py or (is_debian_python and not site_py):
        return _debian_folders(prefix, python)
    if "/usr/local" in site_py:  # Fedora and related systems put pip's packages first
        return [*_upstream_folders(f"{prefix}/local", python), *_upstream_folders(prefix, python)]
    if site_py:
        return _upstream_folders(prefix, python)
    # Without a site.py, any layout is possible.
    return [
        *_upstream_folders(f"{prefix}/local", python),
        *_debian_folders(prefix, python),
        *_upstream_folders(prefix, python),
    ]


def _expand_pth_files(source: Source, folders: list[str]) -> Iterator[str]:
    """Yield each folder, followed by the folders that its .pth files add.

    Each line of a .pth file adds a folder, unless it is a comment or an import.
    """
    for folder in folders:
        yield folder
        for file in source.glob(folder, "*.pth"):
            for line in _text_or_empty(source, file).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield os.path.normpath(os.path.join(folder, line.rstrip()))


def _user_folders(source: Source, python: str) -> list[str]:
    """Return the user's own site-packages (PEP 370), or an empty list if it is turned off."""
    environment = source.start.environment if source.start else {}
    if environment.get("PYTHONNOUSERSITE"):
        return []
    base = environment.get("PYTHONUSERBASE") or f"{environment.get('HOME', '/root')}/.local"
    return [f"{base}/lib/{python}/site-packages"]


def _search_path(source: Source, path: str, python: str, pythonpath: Sequence[str]) -> list[str]:
    """Return the `sys.path` that the interpreter at `path` would have, with only the folders that exist."""
    prefix = os.path.dirname(os.path.dirname(path))
    base_prefix = os.path.dirname(os.path.dirname(source.resolve(path)))
    # pyvenv.cfg marks a virtual environment. Its `home` is the bin folder of the base interpreter.
    venv_config = _text_or_empty(source, f"{prefix}/pyvenv.cfg")
    home = re.search(r"^home *= *(.+)", venv_config, re.MULTILINE)
    if home:
        base_prefix = os.path.dirname(home[1].strip())
    standard_library = []
    for lib in ("lib", "lib64"):
        standard_library += [f"{base_prefix}/{lib}/{python}", f"{base_prefix}/{lib}/{python}/lib-dynload"]
    system = [*_user_folders(source, python), *_site_folders(source, base_prefix, python)]
    if not venv_config:
        packages = system
    elif re.search(r"^include-system-site-packages *= *true", venv_config, re.MULTILINE | re.IGNORECASE):
        packages = [*_upstream_folders(prefix, python)[::-1], *system]
    else:
        packages = _upstream_folders(prefix, python)[::-1]
    by_real_path: dict[str, str] = {}
    for folder in filter(source.is_dir, (*pythonpath, *standard_library, *_expand_pth_files(source, packages))):
        by_real_path.setdefault(source.resolve(folder), folder)
    return list(by_real_path.values())


def shebang_program(source: Source, path: str) -> str:
    """Return the program that a script's `#!` line names. For any other file, return the path itself."""
    try:
        with source.open(path) as file:
            line = re.match(r"#!\s*(?:\S*/env\s+)?(\S+)", file.read(256).decode(errors="replace"))
    except OSError:
        return path
    return line[1] if line else path


def interpreter_at(source: Source, path: str, why: str, pythonpath: Sequence[str]) -> Interpreter | None:
    """Describe the Python 3 binary at a path, or return None if there is none.

    Its version comes from its real file name, or else from the `lib/python3.*` folder of its prefix.
    """
    if not source.is_file(path):
        return None
    real = source.resolve(path)
    library_folders = source.glob(os.path.dirname(os.path.dirname(path)), "lib/python3.*")
    version = re.search(r"python3\.(\d+)(t?)", " ".join([real, *library_folders]))
    if not version:
        return None
    try:
        with source.open(real) as file:
            machine = Layout(file).machine
    except (BadElf, OSError):
        return None
    suffixes = [f".cpython-3{version[1]}{version[2]}-{machine}-linux-gnu.so", ".abi3.so", ".so"]
    return Interpreter(
        path=path,
        executable=real,
        version=f"3.{version[1]}",
        extension_suffixes=suffixes,
        search_path=_search_path(source, path, version[0], pythonpath),
        source=why,
    )
