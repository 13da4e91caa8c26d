"""Python's own rules, with the interpreter as the oracle: each program's `run` calls exactly what `trace` leaves in."""

import random
import sys
from pathlib import Path

import pytest
from support.tools import python_says, run, write_files

import ixprobe

KERNELS = "".join(f"def {name}(*_): print('{name}')\n" for name in "abcd")


def package(text, **modules):
    files = {"__init__": f"from . import k\n{text}\n", "k": KERNELS, **modules}
    write_files(Path("p"), {f"{name}.py": source for name, source in files.items()})


def called(*arguments):
    return set(run(sys.executable, "-B", "-c", f"import p\nfor given in {arguments or [()]}: p.run(*given)").split())


def traced():
    result = ixprobe.trace("p.run", report="p")
    return {
        leaf.name.removeprefix("p.k.") for leaf in result.leaves if not leaf.ruled_out and leaf.name.startswith("p.k.")
    }


EXACT = {
    "a test that contradicts an outer one": "def run(x):\n if x is None:\n  if x is not None: k.a()\n  k.b()",
    "an elif that repeats its if": "def run(x):\n if x: k.a()\n elif not x: k.b()\n else: k.c()",
    "a test after a return": "def run(x):\n if not x: return k.a()\n if x: k.b()\n else: k.c()",
    "a variable that changes between tests": "def run(x):\n if x:\n  x = not x\n  if not x: k.a()",
    "a list that is emptied between tests": "def run(x):\n y = [x]\n if y:\n  y.pop()\n  if not y: k.a()",
    "a flag that a loop changes": "def run(x):\n on = False\n for _ in 'xy':\n  if on: k.a()\n  on = True",
    "a global that a function changes": (
        "ON = False\ndef on():\n global ON\n ON = True\ndef run(x):\n on()\n if ON: k.a()"
    ),
    "a field that is set from outside": "class C:\n on = False\ndef run(x):\n c = C()\n c.on = True\n if c.on: k.a()",
    "a default that a dataclass overrides": (
        "from dataclasses import dataclass\n@dataclass\nclass C:\n on: bool = False\ndef run(x):\n if C(True).on: k.a()"
    ),
    "a constant flag": "ON = False\nf = k.a if ON else k.b\ndef run(x):\n f()\n ON and k.c()",
    "a constant argument": "def pick(n):\n if n == 'a': return k.a\n return k.b\ndef run(x): pick('a')()",
    "only for a type checker": "from typing import TYPE_CHECKING\ndef run(x):\n if TYPE_CHECKING: k.a()\n else: k.b()",
    "an import that fails": "try:\n from .k import gone\n f = k.a\nexcept ImportError:\n f = k.b\ndef run(x): f()",
    "a callback": "def twice(f): f(); f()\ndef run(x): twice(k.a)",
    "a closure": "def make(f):\n return lambda: f()\ndef run(x): make(k.b)()",
    "a dict of functions": "T = {'a': k.a, 'b': k.b}\ndef run(x):\n T['a' if x else 'b']()\n T.get('a')()",
    "a registry with a decorator": (
        "T = {}\ndef add(name):\n def inner(f):\n  T[name] = f\n  return f\n return inner\n"
        "@add('x')\ndef one(): k.a()\ndef run(x):\n for f in T.values(): f()"
    ),
    "a list that is filled": "def run(x):\n fs = []\n fs.append(k.a)\n for i, f in enumerate(fs): f()",
    "a tuple's places": "def two(): return k.a, k.b\ndef run(x):\n _, f = two()\n f()",
    "an enum of dotted names": (
        "import enum\ndef resolve_obj_by_qualname(name): return getattr(k, name[-1])\n"
        "class E(enum.Enum):\n A = 'p.k.a'\n B = 'p.k.b'\ndef run(x): resolve_obj_by_qualname(E.B.value)()"
    ),
    "a weak reference": (
        "import weakref\nT = {}\nclass G:\n def go(self): k.a()\ndef keep(g: G): T[0] = weakref.ref(g)\n"
        "g = G()\nkeep(g)\ndef run(x): T[0]().go()"
    ),
}


@pytest.mark.parametrize("case", EXACT)
def test_what_runs_is_what_is_left_in(case):
    package(EXACT[case])
    assert traced() == called((None,), (1,))


@pytest.mark.parametrize("first", ["a", "gone"])
@pytest.mark.parametrize("indent", ["", " "])
def test_a_fallback_import_breaks_a_chain_only_where_the_first_fails(first, indent):
    lines = ["try:", f" from p.k import {first} as f", "except ImportError:", " from p.old import f"]
    trying = "".join(f"{indent}{line}\n" for line in lines)
    package("from p.user import run", user=f"def run():\n{trying} f()" if indent else f"{trying}def run(): f()")
    assert ixprobe.trace("p.user.run", report="p").exit_code == (first == "gone")


@pytest.mark.parametrize("seed", range(12))
def test_methods_are_found_in_the_order_of_random_hierarchies(seed):
    chance, classes, lines = random.Random(seed), [], []
    while len(classes) < 9:
        bases = chance.sample(classes, min(len(classes), chance.randint(0, 3)))
        try:
            classes.append(type(f"C{len(classes)}", tuple(bases), {}))
        except TypeError:
            continue
        body = f"def go(self): k.{chance.choice('abcd')}()" if chance.random() < 0.4 or not bases else "pass"
        lines.append(f"class {classes[-1].__name__}({', '.join(base.__name__ for base in bases)}):\n {body}")
    package("\n".join(lines) + "\ndef run(): C8().go()")
    assert traced() == called()


@pytest.mark.parametrize(
    "handler", ["ImportError", "ModuleNotFoundError", "Exception", "(KeyError, ImportError)", "OSError"]
)
@pytest.mark.parametrize("statement", ["from .k import gone", "import p.gone", "from .gone import x", "k.gone()"])
def test_a_handler_guards_only_what_it_catches(statement, handler):
    package(f"def run():\n try: {statement}\n except {handler}: pass")
    assert ixprobe.trace("p.run", report="p").exit_code == bool(python_says("import p; p.run()"))


@pytest.mark.parametrize(
    "binding",
    ["if False:\n from .k import a", "try:\n from .k import gone, a\nexcept ImportError: pass", "a = 1\ndel a"],
)
def test_a_name_that_is_never_bound(binding):
    package(f"{binding}\ndef run(): a()")
    assert python_says("import p; p.run()").startswith("NameError")
    assert [each.cause for each in ixprobe.trace("p.run", report="p").problems] == ["undefined-name"]


def test_an_absent_module_is_one_problem_and_its_leaves_keep_their_names():
    package("def run():\n import p._C as native\n native.one()\n native.sub.two()")
    result = ixprobe.trace("p.run", report="p")
    assert {leaf.name for leaf in result.leaves} == {"p._C.one", "p._C.sub.two"}
    assert [(each.cause, each.name) for each in result.problems] == [("module", "p._C")]


def test_stars_of_any_size_and_in_circles():
    stars = "".join(f"from .m{number} import *\n" for number in range(30))
    modules = {f"m{number}": stars for number in range(30)}
    modules["m29"] += "from . import k\n" + "".join(f"def f{number}(): k.a()\n" for number in range(700))
    package("from .m0 import *\ndef run(): f0(); f699()", **modules)
    assert traced() == called() and ixprobe.trace("p.run", report="p").exit_code == 0


def test_functions_that_return_each_other():
    choices = "".join(f" if n == {number}: return f{number}(n - 99)\n" for number in range(25))
    package("".join(f"def f{number}(n):\n{choices} return k.a\n" for number in range(25)) + "def run(n=3): f0(n)()")
    assert traced() == called()


def test_a_nested_function_serves_an_op_with_a_mutable_parameter():
    package(
        "import torch\nlib = torch.library.Library('p', 'DEF')\nlib.define('op(Tensor !out, Tensor(a!)? x) -> ()')\n"
        "def add():\n def inner(out, x): k.a()\n lib.impl('op', inner)\ndef run(): torch.ops.p.op(1, 2)"
    )
    assert traced() == {"a"}
