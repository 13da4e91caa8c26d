"""Tiny installs that the real interpreter and loader can run: distributions, a torch, and a driver."""

import functools
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from support.tools import ask, cli, library, run, venv, write_files

_PYTHON_HEADERS = f"-I{sysconfig.get_path('include')}"
_MODULE = """
#include <Python.h>
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", nullptr, -1, nullptr}};
PyMODINIT_FUNC PyInit_{name}() {{ return PyModule_Create(&definition); }}
"""
_DRIVER = """
#include <string.h>
int cuInit(int flags) { return STATUS; }
int cuDriverGetVersion(int* v) { *v = OFFERS; return 0; }
int cuDeviceGetCount(int* n) { *n = 1; return 0; }
int cuDeviceGet(int* d, int i) { *d = i; return 0; }
int cuDeviceGetName(char* s, int n, int d) { strcpy(s, "NVIDIA Miniature"); return 0; }
int cuDeviceGetPCIBusId(char* s, int n, int d) { strcpy(s, "0000:0C:00.0"); return 0; }
int cuDeviceGetAttribute(int* v, int a, int d) { *v = a == 75 ? 9 : a == 76 ? 0 : 32; return 0; }
"""


@functools.cache
def _init_function(name):
    """As an object file, since Python.h takes longer to compile than all the rest of an install."""
    with tempfile.TemporaryDirectory() as folder:
        run(
            "g++",
            "-xc++",
            "-c",
            "-fPIC",
            _PYTHON_HEADERS,
            "-o",
            f"{folder}/init.o",
            "-",
            input=_MODULE.format(name=name),
        )
        return Path(folder, "init.o").read_bytes()


class Install:
    def __init__(self, folder):
        self.folder, self.environment = folder, {}
        self.python, self.site = venv(folder / "env")
        self.work = write_files(folder / "work", {".keep": ""})

    def add(self, name, version, files, requires=(), binaries=()):
        write_files(self.site, files)
        owned = [*files, *(str(path.relative_to(self.site)) for path in binaries)]
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
        info = {"METADATA": "\n".join(lines) + "\n", "RECORD": "".join(f"{file},,\n" for file in owned)}
        write_files(self.site / f"{name.replace('-', '_')}-{version}.dist-info", info)

    def library(self, path, code, *flags):
        return library(self.site / path, code, f"-Wl,-soname,{os.path.basename(path)}", *flags)

    def module(self, dotted, code="", *flags):
        init = self.folder / "init.o"
        init.write_bytes(_init_function(dotted.rpartition(".")[2]))
        return library(self.site / (dotted.replace(".", "/") + ".abi3.so"), code, init, _PYTHON_HEADERS, *flags)

    def torch(self, version, cuda=None, parameter="int", requires=()):
        """Its one function is c10::set_device. Returns the libraries that an extension links to."""
        libraries = [self.library("torch/lib/libc10.so", f"namespace c10 {{ void set_device({parameter}) {{}} }}")]
        if cuda:
            libraries.append(self.library("torch/lib/libtorch_cuda.so", "void launch() {}"))
        core = self.module("torch._C", "", "-Wl,-rpath,$ORIGIN/lib", *libraries)
        files = {
            "torch/__init__.py": "from . import _C\n",
            "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n",
        }
        self.add("torch", version, files, requires, [core, *libraries])
        return libraries

    def vllm(self, code="", *flags, requires=(), files=None):
        core = self.module("vllm._C", code, *flags)
        self.add(
            "vllm", "0.9.0", {"vllm/__init__.py": "import torch\nimport vllm._C\n", **(files or {})}, requires, [core]
        )

    def driver(self, offers, status=0, folder="driver", flags=()):
        """With one sm_90 device."""
        major, minor = map(int, offers.split("."))
        flags = (f"-DOFFERS={major * 1000 + minor * 10}", f"-DSTATUS={status}", *flags)
        library(self.folder / folder / "libcuda.so.1", _DRIVER, *flags, language="c")
        self.environment["LD_LIBRARY_PATH"] = str(self.folder / folder)

    def log_of(self, code):
        """What the real interpreter says."""
        environment = {**os.environ, **self.environment}
        command = [self.python, "-B", "-c", code]
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=self.work).stderr

    def ask(self, *arguments, **options):
        return ask(*arguments, "--python", self.python, env=self.environment, cwd=self.work, **options)

    def screen(self, *arguments):
        return cli(*arguments, "--python", self.python, env=self.environment, cwd=self.work).stdout

    def explain(self, code):
        log = self.log_of(code)
        assert "Error" in log
        return self.ask("explain", "-", input=log)[1]["problems"][0]
