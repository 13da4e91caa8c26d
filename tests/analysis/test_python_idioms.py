"""Each case is a package `p` whose `p.entry` is traced, and the ends that it must have."""

import pytest
from support.tools import write_files

import ixprobe

KERNELS = """
import triton
@triton.jit
def a(): pass
@triton.autotune(configs=[])
@triton.jit
def b(): pass
def two(x, y): a[1]()
"""
A, B = "triton p.k.a", "triton p.k.b"
GONE, GUARDED = "missing p.k.gone", "guarded missing p.k.gone"

CASES = {
    "a constructor's argument": (
        "from .k import a, b\nclass L:\n def __init__(self, f): self.f = f\n def go(self): self.f[1]()\n"
        "other = L(b)\ndef entry(): L(a).go()",
        {A},
    ),
    "a constructor's argument, through super()": (
        "from .k import two\nclass B:\n def __init__(self, f): self.f = f\n def go(self): self.f(1, 2)\n"
        "class L(B):\n def __init__(self, n, g): super().__init__(g)\ndef entry(): L(1, two).go()",
        {A},
    ),
    "a base class that chooses the method": (
        "from .k import a\nclass BaseFusedOp:\n def forward(self): self.chosen()\n"
        "class L(BaseFusedOp):\n def forward_native(self): pass\n def forward_cuda(self): a[1]()\n"
        "def entry(): L().forward()",
        {A},
    ),
    "an alias that differs by file": (
        {"__init__": "from . import other as F\ndef entry(): F.go()", "other": "import p.k as F\ndef go(): F.a[1]()"},
        {A},
    ),
    "an import inside a function": ("def entry():\n from .k import b as c\n c[1]()", {B}),
    "a chain of stars": ({"__init__": "from .m import *\ndef entry(): a[1]()", "m": "from .k import *"}, {A}),
    "__all__ limits a star": (
        {
            "__init__": "from . import n\ndef entry(): n.a[1](); n.b[1]()",
            "n": "from .m import *",
            "m": "from .k import *\n__all__ = ['a']",
        },
        {A, "missing p.n.b"},
    ),
    "a function hides its submodule": (
        {"__init__": "from .go import go\nimport p\ndef entry(): p.go()", "go": "from . import k\ndef go(): k.a[1]()"},
        {A},
    ),
    "a missing name": ("def entry(): k.gone()", {GONE}),
    "hasattr": ("def entry():\n if hasattr(k, 'gone'): k.gone()\n else: k.a[1]()", {GUARDED, A}),
    "hasattr of another name": ("def entry():\n if hasattr(k, 'a'): k.gone()", {GONE}),
    "the else of hasattr": ("def entry():\n if hasattr(k, 'gone'): pass\n else: k.gone()", {GONE}),
    "an early return": ("def entry():\n if not hasattr(k, 'gone'): return\n k.gone()", {GUARDED}),
    "hasattr kept in a flag": ("HAS = hasattr(k, 'gone')\ndef entry():\n if HAS: k.gone()", {GUARDED}),
    "getattr with a default": ("def entry(): getattr(k, 'gone', k.two)(1, 2)", {GUARDED, A}),
    "getattr as a test": ("def entry():\n if getattr(k, 'gone', None) is not None: k.gone()", {GUARDED}),
    "a handler in a caller": ("def f(): k.gone()\ndef entry():\n try: f()\n except Exception: pass", {GUARDED}),
    "a handler that raises again": ("def entry():\n try: k.gone()\n except AttributeError: raise", {GONE}),
    "a handler of something else": ("def entry():\n try: k.gone()\n except KeyError: pass", {GONE}),
    "an import with a fallback": (
        "try: from .k import gone\nexcept ImportError:\n def gone(): return 1\ndef entry(): gone()",
        {GUARDED, "python p.gone"},
    ),
    "platform branches": ("import os\nif os.name: f = k.a\nelse: f = k.b\ndef entry(): f[1]()", {A, B}),
    "a later binding wins": ("f = k.a\nf = k.b\ndef entry(): f[1]()", {B}),
    "code after return": ("def entry():\n k.a[1]()\n return\n k.b[1]()", {A}),
    "a stub": ("def f():\n 'doc'\n raise NotImplementedError('no')\ndef entry(): f()", {"stub p.f"}),
    "decorators and rewrapping": (
        "def wrap(f):\n return lambda *a: f(*a)\n@wrap\ndef f(): k.a[1]()\ndef g(): k.b[1]()\ng = wrap(g)\n"
        "globals().update({})\ndef entry(): f(); g()",
        {A, B},
    ),
    "names made through globals()": (
        {"__init__": "from . import m\ndef entry(): m.made()", "m": "globals()['made'] = print"},
        {"unknown p.m.made"},
    ),
    "a module __getattr__": (
        {"__init__": "from . import m\ndef entry(): m.lazy()", "m": "def __getattr__(name): pass"},
        {"unknown p.m.lazy"},
    ),
    "a star from an unscanned package": (
        {"__init__": "from . import m\ndef entry(): m.f()", "m": "from vendor import *"},
        {"unknown p.m.f"},
    ),
    "a name set by another module": (
        {"__init__": "from . import k\ndef entry(): k.late[1]()", "m": "from . import k\nk.late = k.b"},
        {B},
    ),
    "an unscanned package": ("import vendor\ndef entry(): vendor.f()", {"unknown vendor.f"}),
    "a method chosen in __init__": (
        "class Op:\n def __init__(s): s.m = s.pick()\n def pick(s):\n  if s: return s.x\n  return s.y\n"
        " def forward(s): s.m()\nclass Mine(Op):\n"
        " def x(s): k.a[1]()\n def y(s): k.b[1]()\ndef entry(): Mine().forward()",
        {A, B},
    ),
    "an annotation with subclasses, one of two bases": (
        "class Base:\n def apply(s, x): raise NotImplementedError\nclass Mixin:\n def go(s): k.a[1]()\n"
        "class Fits(Base, Mixin):\n def apply(s, x): s.go()\nclass Other(Base):\n def apply(s, x, y): k.b[1]()\n"
        "def entry(method: 'Base'): method.apply(1)",
        {A, "stub p.Base.apply"},
    ),
    "super": ("class P:\n def f(s): k.a[1]()\nclass C(P):\n def f(s): super().f()\ndef entry(): C().f()", {A}),
    "autograd and nn.Module": (
        "import torch\nclass F(torch.autograd.Function):\n @staticmethod\n def forward(ctx, x): k.a[1]()\n"
        "class M(torch.nn.Module):\n def forward(s, x): F.apply(x)\ndef entry(): M()(1)",
        {A},
    ),
    "an op served by Python": (
        "import torch\nfrom .u import direct_register_custom_op\ndef f(): k.a[1]()\n"
        "direct_register_custom_op(op_name='mine', op_func=f)\ndef entry(): torch.ops.p.mine()",
        {A},
    ),
    "a returned function": ("def pick(): return k.two\ndef entry(): pick()(1, 2)", {A}),
    "partial": ("import functools\nf = functools.partial(k.two, 1)\ndef entry(): f(2)", {A}),
    "an object from a dict": ("TABLE = {}\ndef entry(): TABLE['x'](1)", {"unknown TABLE[...]"}),
    "one of several run-time targets does not fit": (
        "def one(x): pass\ndef entry(c):\n f = one if c else k.two\n f(1, 2)",
        {A, "unknown p.one"},
    ),
    "an import that fails, of a name that is never called": ("def entry():\n from .k import gone", {GONE}),
    "a function defined under hasattr": (
        "if hasattr(k, 'gone'):\n def entry(): k.gone()",
        {GUARDED, "missing p.entry"},
    ),
    "a flag on self": (
        "class C:\n def __init__(s): s.ok = hasattr(k, 'gone')\n def f(s):\n  if s.ok: k.gone()\ndef entry(): C().f()",
        {GUARDED},
    ),
    "a submodule as a bare name": ("def entry(): u.direct_register_custom_op(1, 2); k.a[1]()", {A}),
    "super with a class": (
        "class P:\n def f(s): k.a[1]()\nclass Q(P):\n def f(s, x): pass\n"
        "class R(Q):\n def f(s): super(Q, s).f()\ndef entry(): R().f()",
        {A},
    ),
    "computed names set from outside": ("for n in 'xy': setattr(k, n, print)\ndef entry(): k.x()", {"unknown p.k.x"}),
    "a global set in a function": ("def init():\n global t\n t = {}\ndef entry(): t.clear(); k.a[1]()", {A}),
    "__all__ filled by a decorator": (
        {
            "__init__": "from .m import *\ndef entry(): f()",
            "m": "from . import k\n__all__ = []\ndef out(f): __all__.append(f.__name__); return f\n"
            "@out\ndef f(): k.a[1]()",
        },
        {A},
    ),
    "a cycle": ("def f(): entry()\ndef entry(): f(); k.a[1]()", {A}),
    "too many arguments": ("def entry(): k.two(1, 2, 3)", {"mismatch p.k.two"}),
    "an unknown keyword": ("def entry(): k.two(1, z=2)", {"mismatch p.k.two"}),
    "a setting in a dict": ("C = {'x': False}\ndef entry():\n C.update(x=True)\n if C['x']: k.a[1]()", {A}),
    "nonlocal": ("def entry():\n f = False\n def s():\n  nonlocal f\n  f = True\n s()\n if f: k.a[1]()", {A}),
    "a try that is left midway": (
        "def entry():\n s = 0\n try: s = 1; int('x'); s = 2\n except ValueError:\n  if s == 1: k.a[1]()",
        {A},
    ),
    "finally after a return": (
        "def entry(c):\n f = False\n try:\n  if c: f = True; return\n finally:\n  if f: k.a[1]()",
        {A},
    ),
    "a walrus in a comprehension": ("def entry():\n h = None\n any((h := x) for x in (0, 1))\n if h: k.a[1]()", {A}),
    "a walrus that is skipped": ("def entry(c):\n f = True\n if c or (f := False): pass\n if f: k.a[1]()", {A}),
    "fields set by computed names": (
        "class C:\n f = False\n def __init__(self, **given):\n  for n in given: setattr(self, n, True)\n"
        " def go(self):\n  if self.f: k.a[1]()\ndef entry(): C(f=True).go()",
        {A},
    ),
    "an alias in an enum": (
        "import enum\nclass E(enum.Enum):\n X = 1\n Y = 1\ndef entry():\n if E.X == E.Y: k.a[1]()",
        {A},
    ),
    "a stub that a decorator dispatches for": (
        "import functools\n@functools.singledispatch\ndef g(x): raise NotImplementedError\ndef entry(): g(1)",
        {"unknown p.g"},
    ),
    "spread arguments": ("def entry(*a): k.two(*a)", {A}),
    "one variable, called once for each function": (
        "def one(x): k.b[1]()\ndef entry(c):\n f = one if c else k.two\n if c: f(1)\n else: f(1, 2)",
        {A, B},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_idiom(tmp_path, case):
    modules, expected = CASES[case]
    modules = modules if isinstance(modules, dict) else {"__init__": f"from . import k\n{modules}"}
    modules = {"k": KERNELS, "u": "def direct_register_custom_op(op_name, op_func): pass", **modules}
    write_files(tmp_path, {f"p/{name}.py": text + "\n" for name, text in modules.items()})
    result = ixprobe.trace("p.entry", report="p")
    ends = {f"{'guarded ' * leaf.guarded}{leaf.status} {leaf.name}" for leaf in result.leaves}
    assert {end for end in ends if not end.startswith("python") or end in expected} == expected
    has_only_stubs = bool(expected) and all(end.startswith("stub") for end in expected)
    assert (result.exit_code == 1) == (
        has_only_stubs or any(end.startswith(("missing", "mismatch")) for end in expected)
    )
