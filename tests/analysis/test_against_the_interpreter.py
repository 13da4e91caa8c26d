"""Generated packages, run by the interpreter: `trace` and `check` never contradict it, and seldom answer unknown."""

import json
import random
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
from support.reports import Stack
from support.tools import run, write_files

from ixprobe.analysis.user_code import code
from ixprobe.commands.check.question import check_code
from ixprobe.commands.trace.question import follow

OPS = """
import contextlib, dataclasses, typing
BLOCK = 16
def silu(x=0, *, scale=1): return x
def broken(x=0): return gone_global(x)
def only_raises(): raise RuntimeError("not built")
@dataclasses.dataclass
class Shape:
    rows: int
    columns: int = 1
class Pair(typing.NamedTuple):
    left: int
    right: int = 0
class Plain:
    SIZE = 1
    def __init__(self): self.weight = 1
@contextlib.contextmanager
def quiet():
    try: yield
    except Exception: pass
class Quiet:
    def __enter__(self): return self
    def __exit__(self, *error): return True
class Loud:
    def __enter__(self): return self
    def __exit__(self, *error): return False
"""
# Each line works with the first text in place of {}, and raises with the second.
USES = [
    ("ops.{}(1)", "silu", "gone"),
    ("ops.silu(ops.{})", "BLOCK", "GONE"),
    ("x = -ops.{}", "BLOCK", "GONE"),
    ("x = f'{{ops.{}}}'", "BLOCK", "GONE"),
    ("ops.silu({}=1)", "scale", "inplace"),
    ("partial(ops.silu, {}=1)()", "scale", "inplace"),
    ("partial(ops.silu, {})(1)", "scale=1", "1"),
    ("partial(ops.Shape, {}=1)(2)", "columns", "rows"),
    ("ops.Shape({})", "1", ""),
    ("ops.Shape(1, {}=2)", "columns", "depth"),
    ("ops.Pair({})", "1, 2", "1, 2, 3"),
    ("x = ops.Plain().{}", "weight", "bias"),
    ("x = ops.Plain.{}", "SIZE", "LENGTH"),
    ("{}(1)", "present", "left_none"),
    ("x = {}.BLOCK", "present_module", "none_module"),
    ("from PKG.ops import {}", "silu", "gone"),
    ("import PKG.{}", "ops", "lost"),
    ("import PKG.{}", "fine", "fails"),
    ("from PKG.{} import value", "fine", "fails"),
]
# The fault of these is in code that the line runs, and so only `trace` must see it.
DEEPER = [
    ("ops.{}(1)", "silu", "broken"),
    ("x = {}", "ops", "undefined"),
    ("x = list(map(ops.{}, [1]))", "silu", "broken"),
    ("x = sorted([1], key=ops.{})", "silu", "broken"),
    ("ops.silu(ops.{}())", "silu", "only_raises"),
    *((line, "Good", "Bad") for line in ["with {}(): pass", "{}()[0]", "{}() + 1", "1 + {}()", "len({}())"]),
    *((line, "Good", "Bad") for line in ["for _ in {}(): pass", "{}().size", "{}().size = 1", "1 in {}()", "{}()()"]),
    *((line, "Good", "Bad") for line in ["{}Data()", "{}New()", "{}Lazy().anything", "{}_wrapped()"]),
]
IMPLICIT = """
class NAME:
    def __enter__(self): return ops.CALLEE()
    def __exit__(self, *error): return False
    def __getitem__(self, key): return ops.CALLEE()
    def __add__(self, other): return ops.CALLEE()
    def __radd__(self, other): return ops.CALLEE()
    def __len__(self): return ops.CALLEE()
    def __iter__(self): return iter([ops.CALLEE()])
    def __contains__(self, item): return ops.CALLEE()
    def __call__(self): return ops.CALLEE()
    @property
    def size(self): return ops.CALLEE()
    @size.setter
    def size(self, value): ops.CALLEE()
@dataclass
class NAMEData:
    def __post_init__(self): ops.CALLEE()
class NAMENew:
    def __new__(cls): return ops.CALLEE()
class NAMELazy:
    def __getattr__(self, name): return ops.CALLEE()
def NAME_decorator(function):
    def wrapper(): return function(ops.CALLEE())
    return lambda: wrapper()
@NAME_decorator
def NAME_wrapped(*_): pass
"""
IMPLICIT_MODULE = (
    "from dataclasses import dataclass\nfrom PKG import ops\n"
    + IMPLICIT.replace("NAME", "Good").replace("CALLEE", "silu")
    + IMPLICIT.replace("NAME", "Bad").replace("CALLEE", "broken")
)
HEAD = """
import sys
from contextlib import suppress
from functools import partial
from PKG import ops
from PKG.implicit import Good, GoodData, GoodNew, GoodLazy, Good_wrapped, Bad, BadData, BadNew, BadLazy, Bad_wrapped
try: from PKG.ops import silu as present
except ImportError: present = None
try: from PKG.ops import fast as left_none
except ImportError: left_none = None
try: import PKG.ops as present_module
except ImportError: present_module = None
try: import PKG.lost as none_module
except ImportError: none_module = None
"""
AROUND = [
    *["{}"] * 6,
    "try:\n{}\nexcept Exception: pass",
    "try:\n{}\nexcept KeyError: pass",
    "with suppress(Exception):\n{}",
    "with ops.quiet():\n{}",
    "with ops.Quiet():\n{}",
    "with ops.Loud():\n{}",
    "if sys.version_info < (3, 6):\n{}",
    "if sys.version_info[:2] >= (3, 8):\n{}",
    "if sys.version_info.major == 2:\n{}",
    "if sys.platform == 'win32':\n{}",
    "if 'gone' in dir(ops):\n{}",
    "if 'gone' not in dir(ops):\n{}",
    "if hasattr(ops, 'gone'):\n{}",
    "if left_none is not None:\n{}",
]
FAILING_MODULES = [
    "from PKG.ops import gone",
    "import PKG.lost",
    "import not_installed_anywhere",
    "raise ImportError('no device')",
    "from PKG import ops\nsize = ops.GONE",
    "from PKG import ops\nops.broken()",
    "from PKG import ops\nops.silu(1, 2)",
    "from PKG import ops\nclass Layer(ops.Gone): pass",
    "from PKG import ops\ndef f(size=ops.GONE): pass",
    "from PKG import ops\n@ops.gone\ndef f(): pass",
]
RUN_ALL = """
import importlib, json, sys
works = {}
for name in sys.argv[1:]:
    try:
        importlib.import_module(name + "_layer").run()
        works[name] = True
    except Exception:
        works[name] = False
print(json.dumps(works))
"""


class Program:
    """A package, and a module `PKG_layer` that uses it in one line."""

    def __init__(self, name, chance):
        self.name = name
        self.is_direct = chance.random() < 0.55
        line, good, bad = chance.choice(USES if self.is_direct else DEEPER)
        line = line.format(bad if chance.random() < 0.7 else good)
        around = chance.choice(AROUND)
        self.code = line if around == "{}" else around.format(indent(line, "    "))
        tail = f"def run():\n{indent(self.code, '    ')}\n"
        if self.is_direct and chance.random() < 0.25:
            tail = f"{self.code}\ndef run(): pass\n"
        self.failing = chance.choice(FAILING_MODULES)
        sources = {"PKG": "", "PKG.ops": OPS, "PKG.fine": "value = 1", "PKG.fails": f"{self.failing}\nvalue = 1"}
        sources["PKG.implicit"] = IMPLICIT_MODULE
        self.modules = {key.replace("PKG", name): dedent(text).replace("PKG", name) for key, text in sources.items()}
        self.layer = (HEAD + tail).replace("PKG", name)
        self.summary = f"{tail}# fails.py: {self.failing!r}"

    def write(self):
        files = {f"{name.replace('.', '/')}.py": text for name, text in self.modules.items() if "." in name}
        write_files(Path(), {f"{self.name}/__init__.py": "", f"{self.name}_layer.py": self.layer, **files})

    def traced(self):
        report = Stack().python({**self.modules, f"{self.name}_layer": self.layer}).report()
        return follow(report, f"{self.name}_layer.run").exit_code

    def checked(self):
        report = Stack().python(self.modules).report()
        return check_code(code.read([f"{self.name}_layer.py"]), read=report, target=report).exit_code


@pytest.mark.parametrize("seed", range(2))
def test_trace_and_check_agree_with_the_interpreter(seed):
    chance = random.Random(seed)
    programs = [Program(f"p{number}", chance) for number in range(120)]
    for program in programs:
        program.write()
    works = json.loads(run(sys.executable, "-B", "-c", RUN_ALL, *(program.name for program in programs)))
    assert 0.25 < sum(works.values()) / len(works) < 0.75

    contradictions, unknown = [], 0
    for program in programs:
        wrong = 1 if works[program.name] else 0
        traced, checked = program.traced(), program.checked()
        unknown += traced == 3
        if traced == wrong:
            contradictions.append(f"trace exits {traced}:\n{program.summary}")
        if checked == wrong and (program.is_direct or wrong == 1):
            contradictions.append(f"check exits {checked}:\n{program.summary}")
    assert not contradictions, "\n\n".join(contradictions)
    assert unknown < 0.2 * len(programs)
