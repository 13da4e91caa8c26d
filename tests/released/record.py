"""Records what the installed ixprobe writes and answers: python record.py EMPTY_FOLDER"""

import inspect
import json
import shlex
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import typer
from ixprobe.cli.main import app

import ixprobe

HERE = Path(__file__).resolve().parent
V3, V4 = "reports/examples/miniature-3.2.3", "reports/examples/miniature-4.4.0"
WHEEL, MANIFEST = "tests/released/wheel.tar.gz", "tests/released/kernels.yaml"
SILU = "_ZN8ixformer5infer12silu_and_mulERN2at6TensorES3_"
QUESTIONS = [
    f"show {V3}",
    f"show {V4}",
    f"show {WHEEL}",
    f"find silu_and_mul topk_softmax -r {V3}",
    f"find no_such_name -r {V4}",
    f"find --namespace ixformer::infer -r {V4}",
    f"find topk --kind kernel -r {V4}",
    f"find scale -r {WHEEL}",
    f"trace FusedMoE --source -r {V3}",
    f"trace FusedMoE -r {V4}",
    f"trace demo.run -r {WHEEL}",
    f"trace demo.dangling -r {WHEEL}",
    f"explain {SILU} -r {V3}",
    f"explain \"module 'ixformer.functions' has no attribute 'vllm_moe_topk_softmax'\" -r {V3}",
    f"diff {V3} {V4} --manifest {MANIFEST}",
    f"diff {WHEEL} {WHEEL}",
    f"bind {MANIFEST} -r {V3} --check",
    "probes",
]
PACKAGE = """import torch
from demo import _fast, helpers
def run(x): return _fast.scale(helpers.prepare(x))
def gelu(x): return torch.ops._fast.gelu(x)
def dangling(x): return helpers.gone(x)
"""
MODULE = """#include <Python.h>
int aoti_torch_library_init_fragment(const char*, const char*, unsigned, void**);
int aoti_torch_library_def(void*, const char*);
static PyObject* scale(PyObject* self, PyObject* x) { return x; }
static PyMethodDef methods[] = {{"scale", scale, METH_O}, {"shift", scale, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_fast", 0, -1, methods};
PyMODINIT_FUNC PyInit__fast() {
  void* library;
  aoti_torch_library_init_fragment("_fast", "fast.c", 1, &library);
  aoti_torch_library_def(library, "gelu(Tensor x) -> Tensor");
  return PyModule_Create(&definition);
}
"""


def command(line, folder=HERE.parents[1]):
    program = Path(sys.executable).with_name("ixprobe")
    return subprocess.run([program, *shlex.split(line)], cwd=folder, capture_output=True, text=True)


def write_wheel_report(folder):
    compiler = ["gcc", "-shared", "-fPIC", "-s", f"-I{sysconfig.get_path('include')}", "-xc", "-", "-o", "fast.so"]
    subprocess.run(compiler, input=MODULE, text=True, cwd=folder, check=True)
    with zipfile.ZipFile(folder / "demo-1.0-cp38-abi3-linux_x86_64.whl", "w") as wheel:
        wheel.write(folder / "fast.so", "demo/_fast.abi3.so")
        wheel.writestr("demo/__init__.py", PACKAGE)
        wheel.writestr("demo/helpers.py", "def prepare(x, scale=1): return x\n")
    command(f"scan {wheel.filename} -o {HERE / 'wheel.tar.gz'}", folder)


def interface():
    flags = {}
    for name, verb in typer.main.get_command(app).commands.items():
        flags[name] = sorted(flag for parameter in verb.params for flag in parameter.opts if flag.startswith("-"))
    signatures = {}
    for name in ixprobe.__all__:
        value = getattr(ixprobe, name)
        if inspect.isfunction(value) or value is ixprobe.Probe:
            parameters = inspect.signature(value).parameters.values()
            signatures[name] = [[each.name, each.kind.name, each.default is each.empty] for each in parameters]
    context = [name for name in vars(ixprobe.ProbeContext) if not name.startswith("_")]
    return {"names": ixprobe.__all__, "flags": flags, "signatures": signatures, "context": context}


if __name__ == "__main__":
    write_wheel_report(Path(sys.argv[1]))
    command(f"bind {MANIFEST} -r {V3}")
    with (HERE / "answers.jsonl").open("w") as answers:
        for question in QUESTIONS:
            done = command(f"{question} --format json")
            print(json.dumps([question, done.returncode, json.loads(done.stdout)]), file=answers)
    (HERE / "interface.json").write_text(json.dumps(interface()) + "\n")
