"""Built-in probes reach files, children and gaps as anyone's do."""

import ast

from support.tools import PROJECT

MODULES = {"subprocess", "glob", "shutil", "tempfile", "multiprocessing", "ixprobe.scanning.children"}
CALLS = {"open", "Path", "Gap", "os.listdir", "os.walk", "os.stat", "os.readlink"}
CALLS |= {f"os.path.{name}" for name in ("exists", "isfile", "isdir", "realpath", "getsize")}


def shortcuts(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from MODULES & {alias.name for alias in node.names}
        if isinstance(node, ast.ImportFrom):
            yield from MODULES & {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        if isinstance(node, ast.Call):
            yield from CALLS & {ast.unparse(node.func)}


def test_no_probe_goes_round_its_context():
    files = list(PROJECT.glob("probes/**/*.py"))
    assert len(files) > 7
    assert [(file.name, name) for file in files for name in shortcuts(file)] == []
