"""The Python that the stack runs under, which is not the one that runs ixprobe."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.report.model import Interpreter
from ixprobe.scanning import children
from ixprobe.scanning.context import Scan
from ixprobe.scanning.runner import BadRequest
from ixprobe.support import paths

_MARK = "ixprobe-interpreter:"
_QUESTION = f"""
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import importlib.machinery, json
version = "%d.%d.%d" % sys.version_info[:3]
print("\\n{_MARK}" + json.dumps([sys.executable, version, importlib.machinery.EXTENSION_SUFFIXES, sys.path]))
"""
_IMAGE_PLACES = ("opt/*/bin/python3", "usr/local/bin/python3", "usr/bin/python3")
_IMAGE_FOLDERS = (
    "lib/python{}",
    "lib/python{}/lib-dynload",
    "local/lib/python{}/dist-packages",
    "local/lib/python{}/site-packages",
    "lib/python{}/site-packages",
    "lib64/python{}/site-packages",
    "lib/python{}/dist-packages",
    "lib/python3/dist-packages",
)


def python_path(environment: Mapping[str, str]) -> list[str]:
    """PYTHONPATH without its empty entries, which come from `x:$UNSET` and would mean the working directory."""
    return [os.path.abspath(entry) for entry in environment.get("PYTHONPATH", "").split(":") if entry]


def find(scan: Scan) -> Interpreter | None:
    if scan.source.kind == "files":
        return None
    return _in_image(scan) if scan.source.kind == "image" else _on_host(scan)


def _default() -> tuple[str, str]:
    own = sys.prefix if sys.prefix != sys.base_prefix else None
    outside = [
        folder
        for folder in os.get_exec_path()
        if os.path.isabs(folder) and not (own and paths.is_under(os.path.realpath(folder), os.path.realpath(own)))
    ]
    found = shutil.which("python3", path=os.pathsep.join(outside))
    return (found, "python3 on PATH") if found else (sys.executable, "ixprobe's own, since PATH has no other")


def _on_host(scan: Scan) -> Interpreter | None:
    chosen = scan.options.python
    command, source = (shutil.which(chosen), "--python") if chosen else _default()
    if not command:
        raise BadRequest(f"--python {chosen}: no such program")
    environment = {**os.environ, "PYTHONPATH": ":".join(python_path(os.environ))}
    outcome = children.run([os.path.abspath(command), "-c", _QUESTION], scan.options.timeout, environment)
    answer = re.search(f"^{_MARK}(.*)", outcome.stdout, re.MULTILINE)
    if not answer:
        why = outcome.why() if outcome.failure else "did not answer as Python 3 does"
        if chosen:
            raise BadRequest(f"--python {chosen}: {why}")
        scan.gap("fact", command, f"the interpreter {why}")
        return None
    path, version, suffixes, folders = json.loads(answer[1])
    folders = [folder for folder in folders if scan.source.is_dir(folder)]
    return Interpreter(path, scan.source.resolve(path), version, suffixes, folders, source)


def _in_image(scan: Scan) -> Interpreter | None:
    source, chosen = scan.source, scan.options.python
    places = [os.path.join("/", chosen)] if chosen else [p for place in _IMAGE_PLACES for p in source.glob("/", place)]
    for path in filter(source.is_file, places):
        real, prefix = source.resolve(path), os.path.dirname(os.path.dirname(path))
        named = re.search(r"python(3)\.(\d+)", " ".join([real, *source.glob(prefix, "lib/python3.*")]))
        if not named:
            continue
        version = f"{named[1]}.{named[2]}"
        folders = [f"{prefix}/{folder.format(version)}" for folder in _IMAGE_FOLDERS]
        try:
            with source.open(real) as file:
                machine = Layout(file).machine
        except (BadElf, OSError):
            continue
        suffixes = [f".cpython-{named[1]}{named[2]}-{machine}-linux-gnu.so", ".abi3.so", ".so"]
        why = "--python" if chosen else "the first python3 in the image"
        return Interpreter(path, real, version, suffixes, list(filter(source.is_dir, folders)), why)
    if chosen:
        raise BadRequest(f"--python {chosen}: no Python 3 at that path inside the image")
    return None
