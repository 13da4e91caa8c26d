"""What is read from a module's machine code, against what the interpreter finds by importing it."""

import random
from pathlib import Path

import pytest
from support.modules import c_module, imported, pybind11_module
from support.tools import library, stack

from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.formats.extensions import reader
from ixprobe.formats.python.signatures import parameters
from ixprobe.support import limits

pytestmark = pytest.mark.slow

BOUND = (Path(__file__).parent / "modules/bound.cpp").read_text()
VENDOR = 'extern "C" { int vendorGemm(int x) { return x; } int vendorSoftmax(int x) { return x; } }'
stacks = pytest.mark.stacks


def read(path):
    with open(path, "rb") as file:
        return {member.name: member for member in reader.read(file).members}


def is_own(name):
    """As against what Python and pybind11 give every module or class."""
    last = name.rpartition(".")[2]
    return not last.startswith(("__", "_pybind11")) or last == "__init__"


def shape(signature):
    return [(each.name, each.required) for each in parameters(signature)]


def compare(members, oracle):
    """The functions that were found, lost and invented, and the names that are wrongly absent."""
    functions = {name for name, (kind, _) in oracle.items() if kind == "function" and is_own(name)}
    found = {name for name, member in members.items() if member.kind == "function" and is_own(name)}
    closed = {name for name, member in members.items() if member.kind in ("module", "class") and not member.doubt}
    unlisted = {name for name in oracle.keys() - members.keys() if not name.rpartition(".")[2].startswith("_")}
    absent = {name for name in unlisted if name.rpartition(".")[0] in closed}
    return found & functions, functions - found, found - functions, absent


@pytest.mark.parametrize(
    ("compiler", "version", "flags"),
    [
        ("g++", None, "-O0"),
        ("clang++-16", None, "-O2"),
        pytest.param("g++", None, "-O3 -flto", marks=stacks),
        pytest.param("g++", "2.11.1", "-O0", marks=stacks),
        pytest.param("g++", "2.11.1", "-O2 -fno-plt -fstack-protector-strong -fcf-protection", marks=stacks),
        pytest.param("clang++-16", "2.11.1", "-O2 -D_GLIBCXX_USE_CXX11_ABI=0", marks=stacks),
        pytest.param("clang++-16", "2.11.1", "-O3 -flto", marks=stacks),
        pytest.param("clang++-16", None, "-O0", marks=stacks),
        pytest.param("aarch64-linux-gnu-g++", "2.11.1", "-O2", marks=stacks),
        pytest.param("aarch64-linux-gnu-g++", None, "-O0", marks=stacks),
    ],
)
def test_a_pybind11_module(tmp_path, compiler, version, flags):
    vendor = library(tmp_path / "libvendor.so", VENDOR)
    if compiler.startswith("aarch64"):  # the oracle is the same source, built for this machine
        module = pybind11_module("arm/bound.so", BOUND, *flags.split(), compiler=compiler, version=version)
        pybind11_module("bound.so", BOUND, vendor, version=version)
    else:
        module = pybind11_module("bound.so", BOUND, vendor, *flags.split(), compiler=compiler, version=version)
    members, oracle = read(module), imported(tmp_path, "bound")
    found, lost, invented, absent = compare(members, oracle)
    assert len(found) == 17 and lost == invented == absent == set()
    for name in found:
        assert [shape(each.signature) for each in members[name].overloads] == list(map(shape, oracle[name][1])), name
    assert [members[name].doubt for name in ("bound", "bound.infer", "bound.Cache")] == ["", "", ""]
    assert members["bound.PagedCache"].doubt


@stacks
@pytest.mark.parametrize(
    "name", ["iminuit._core", "boost_histogram._core", "contourpy._contourpy", "re2._re2", "optree._C", "ujson"]
)
def test_a_real_wheel(name):
    path = stack(f"modules/{name.replace('.', '/')}.*so")
    found, lost, invented, absent = compare(read(path), imported(stack("modules"), name))
    assert len(found) >= 0.98 * len(found | lost) and invented == absent == set()


HIDDEN_WAYS = {
    "a computed name": 'char name[9]; snprintf(name, 9, "f%d", getpid() > 0); PyModule_AddIntConstant(m, name, 1)',
    "another library": "add_more(m)",
    "Python code": 'PyObject* d = PyModule_GetDict(m); PyRun_String("f1 = 1", Py_file_input, d, d)',
    "a condition of the host": 'if (getenv("PYTHONPATH")) PyModule_AddIntConstant(m, "f1", 1)',
    "a pointer": 'auto add = (void (*)(PyObject*))dlsym(RTLD_DEFAULT, "add_more"); add(m)',
}


@pytest.mark.parametrize("way", HIDDEN_WAYS)
def test_a_name_that_cannot_be_read_leaves_the_module_open(tmp_path, way):
    declared = '#include <dlfcn.h>\nextern "C" void add_more(PyObject* m)'
    adder = c_module(tmp_path / "adder.so", {}, source=declared + '{ PyModule_AddIntConstant(m, "f1", 1); }')
    module = c_module("ext.so", {"plain": ""}, adder, source=declared + ";", init=HIDDEN_WAYS[way])
    members = read(module)
    assert "ext.f1" in imported(tmp_path, "ext") and "ext.f1" not in members
    assert members["ext"].doubt and members["ext.plain"].kind == "function"


def test_tables_of_functions_types_and_two_phases(tmp_path):
    source = """#include <Python.h>
    static PyObject* none(PyObject*, PyObject*) { Py_RETURN_NONE; }
    static PyMethodDef first[] = {{"no_arguments", none, METH_NOARGS}, {"any", none, METH_VARARGS}, {0}};
    static PyMethodDef later[] = {{"added", none, METH_O}, {0}}, methods[] = {{"step", none, METH_O}, {0}};
    static PyType_Slot type_slots[] = {{Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"ext.Heap", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, type_slots};
    static PyTypeObject Static = {PyVarObject_HEAD_INIT(0, 0) "ext.Static", sizeof(PyObject)};
    static int fill(PyObject* m) {
      Static.tp_methods = methods;
      if (PyModule_AddFunctions(m, later) < 0 || PyModule_AddType(m, &Static) < 0) return -1;
      return PyModule_AddObject(m, "Heap", PyType_FromSpec(&spec));
    }
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void*)fill}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext", 0, 0, first, slots};
    PyMODINIT_FUNC PyInit_ext() { return PyModuleDef_Init(&definition); }"""
    members = read(pybind11_module("ext.so", source, "-O2"))
    found, lost, invented, absent = compare(members, imported(tmp_path, "ext"))
    assert len(found) == 5 and lost == invented == absent == set() and not members["ext"].doubt
    assert [members[f"ext.{name}"].overloads[0].signature for name in ("no_arguments", "any")] == ["()", ""]


def test_another_binding_library_is_not_read():
    module = c_module("ext.so", {"f": ""}, init='PyImport_AddModule("cython_runtime")')
    assert "Cython" in read(module)["ext"].doubt


def test_damaged_code_and_tables_raise_only_our_own_error(monkeypatch):
    monkeypatch.setattr(limits, "WALKED_BLOCKS", 3000)
    whole = c_module("ext.so", {"f": "", "g": ""}, init='PyModule_AddIntConstant(m, "N", 1)').read_bytes()
    with open("ext.so", "rb") as file:
        sections = [each for each in Layout(file).sections if each.address and each.size and each.name != ".bss"]
    chance, outcomes = random.Random(13), set()
    for _ in range(400):
        damaged = bytearray(whole)
        for section in chance.choices(sections, k=4):
            damaged[section.offset + chance.randrange(section.size)] = chance.randrange(256)
        Path("damaged.so").write_bytes(damaged)
        try:
            outcomes.add("ext.f" in read("damaged.so"))
        except BadElf:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}
