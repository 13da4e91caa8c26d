"""Records a report, a brief report and a run of the installed ixprobe, and its answers: python record.py PYTHON"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPORT, BRIEF, RUN = (f"tests/released/format-2/{name}" for name in ("report.tar.gz", "brief.tar.gz", "run.yaml"))
QUESTIONS = [
    f"show {REPORT}",
    f"show {BRIEF}",
    f"show {RUN}",
    f"find scale -r {REPORT}",
    f"trace demo.Layer -r {REPORT}",
    f"trace demo.dangling -r {REPORT}",
    f"trace demo.Layer -r {REPORT} --run {RUN}",
    f"diff {RUN} {RUN}",
]
PACKAGE = """try:
    from demo import _gone
except ImportError:
    _gone = None
from demo import _fast
class Layer:
    def forward(self, x): return _gone.scale(x) if _gone else _fast.scale(x)
def dangling(x): return _fast.gone(x)
"""
MODULE = """#include <Python.h>
static PyObject* scale(PyObject* self, PyObject* x) { Py_INCREF(x); return x; }
static PyMethodDef methods[] = {{"scale", scale, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_fast", 0, -1, methods};
PyMODINIT_FUNC PyInit__fast() { return PyModule_Create(&definition); }
"""


def command(line, folder):
    program = Path(sys.executable).with_name("ixprobe")
    return subprocess.run([program, *shlex.split(line)], cwd=folder, capture_output=True, text=True)


def write_files(folder, python):
    (folder / "demo").mkdir()
    (folder / "demo/__init__.py").write_text(PACKAGE)
    asking = [sys.executable, "-c", "import sysconfig; print(sysconfig.get_path('include'))"]
    include = subprocess.check_output(asking, text=True).strip()
    compiler = ["gcc", "-shared", "-fPIC", "-s", f"-I{include}", "-xc", "-", "-o", "demo/_fast.so"]
    subprocess.run(compiler, input=MODULE, text=True, cwd=folder, check=True)
    command(f"scan demo -o {HERE}/report.tar.gz", folder)
    command(f"scan demo --brief -o {HERE}/brief.tar.gz", folder)
    command(f"record --package demo -o {HERE}/run.yaml -- {python} -c 'import demo; demo.Layer().forward(1)'", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), sys.argv[1])
    with (HERE / "answers.jsonl").open("w") as answers:
        for question in QUESTIONS:
            done = command(f"{question} --format json", HERE.parents[2])
            print(json.dumps([question, done.returncode, json.loads(done.stdout)]), file=answers)
