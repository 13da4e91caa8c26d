"""Compiling Python modules."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pybind11
import pytest

from support.tools import PROJECT, library, run

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
PYTHON_HEADERS = f"-I{sysconfig.get_path('include')}"
_C_MODULE = """#include <Python.h>
#define FUNCTION(name, body) static PyObject* name(PyObject*, PyObject*) {{ body; Py_RETURN_NONE; }}
{source}
static PyMethodDef methods[] = {{{methods} {{0}}}};
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", 0, -1, methods}};
PyMODINIT_FUNC PyInit_{name}() {{ PyObject* m = PyModule_Create(&definition); {init}; return m; }}
"""


def c_module(path, functions, *flags, source="", init=""):
    """`functions` maps each name to its body. Each takes one argument."""
    source += "".join(f"\nFUNCTION({name}, {body})" for name, body in functions.items())
    methods = "".join(f'{{"{name}", {name}, METH_O}},' for name in functions)
    text = _C_MODULE.format(name=Path(path).name.partition(".")[0], source=source, methods=methods, init=init)
    return library(Path(path), text, PYTHON_HEADERS, "-O2", "-s", *flags)


def pybind11_headers(version=None):
    if version is None:
        return pybind11.get_include()
    folder = PROJECT / f".stacks/pybind11-{version}"
    assert folder.exists(), f"{folder} is absent: run `make stacks`"
    return folder / "pybind11/include"


def pybind11_module(path, source, *flags, compiler="g++", version=None):
    """Stripped, and with hidden visibility, as wheels are."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    common = ["-std=c++17", "-w", "-shared", "-fPIC", "-s", "-fvisibility=hidden", f"-I{pybind11_headers(version)}"]
    run(compiler, *common, PYTHON_HEADERS, "-o", path, "-x", "c++", "-", "-x", "none", *flags, input=source)
    return Path(path)


def imported(folder, name):
    """What the interpreter finds in a module: for each dotted name, its kind and signatures."""
    return json.loads(
        run(sys.executable, PROJECT / "tests/support/introspect.py", name, env={"PYTHONPATH": str(folder)})
    )
