"""`check` of Python, with the interpreter as the oracle."""

import json
import zipfile

import pytest
from support.tools import ask, causes, cli, python_says, refusal, scanned, shared, venv, write_files

STACK = {
    "vllm/__init__.py": "from vllm.layers import Layer\n",
    "vllm/utils/__init__.py": "def cdiv(a, b):\n    return -(a // -b)\n",
    "vllm/utils/memory.py": "def free_bytes(device=0):\n    return 1\n",
    "vllm/lazy/__init__.py": "def __getattr__(name):\n    raise AttributeError(name)\n",
    "vllm/deferring.py": "def Lazy(name, names, module): pass\nnp = Lazy('np', globals(), 'numpy')\n",
    "vllm/ops.py": "import vllm.utils\ndef norm(x): return _inner(x)\ndef _inner(x): return vllm.utils.gone(x)\n"
    "def sometimes(x):\n    if x: vllm.utils.gone(x)\n",
    "vllm/layers.py": (
        "from abc import ABC, abstractmethod\n"
        "class Layer:\n"
        "    def __init__(self, size):\n        self.size = size\n"
        "    def run(self, x):\n        return self.apply(x, scale=2)\n"
        "    def apply(self, x, scale):\n        return x\n"
        "class Backend(ABC):\n"
        "    @abstractmethod\n    def name(self): ...\n"
    ),
}

# Each is a whole script, so the interpreter tells whether it fails.
SCRIPTS = {
    "from vllm.utils import cdiv\ncdiv(1, 2)": None,
    "from vllm.utils import free_bytes": "attribute",
    "import vllm.gone": "module",
    "from vllm.lazy.gone import name": "module",
    "from vllm.deferring import np": None,
    "from vllm.deferring import gone": "attribute",
    "from vllm.gone.deeper import name": "module",
    "import vllm.utils\nvllm.utils.round_up": "attribute",
    "from vllm.utils import cdiv\ncdiv(1)": "arguments",
    "from vllm.utils import cdiv as d\nd(1, 2, up=True)": "arguments",
    "from vllm import Layer\nLayer()": "arguments",
    "from vllm import Layer\nLayer(1).size": None,
    "from vllm import Layer\nLayer(1).forward(1)": "attribute",
    "import vllm.layers\nclass Mine(vllm.layers.Gone): pass": "attribute",
    "from vllm import Layer\nclass Mine(Layer):\n    def apply(self, x): pass\nMine(1).run(1)": "arguments",
    "from vllm import Layer\nclass Mine(Layer):\n    def apply(self, x, **more): pass\nMine(1).run(1)": None,
    "from vllm import Layer\nclass Mine(Layer):\n    def go(self): super().go()\nMine(1).go()": "attribute",
    "from vllm.layers import Backend\nclass Mine(Backend): pass\nMine()": "stub",
    "try:\n    from vllm.utils import gone\nexcept ImportError:\n    gone = None": None,
    "try:\n    from vllm import Layer\nexcept ImportError:\n    from vllm.old import Layer": None,
    "try:\n    from vllm.new import Layer\nexcept ImportError:\n    from vllm.old import Layer": "module",
    "try:\n    from vllm.utils import gone\nexcept KeyError:\n    pass": "attribute",
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from vllm.gone import Name": None,
    "import vllm.utils\nif hasattr(vllm.utils, 'gone'):\n    vllm.utils.gone()": None,
    "import vllm.utils\nvllm.utils.cdiv = divmod": None,
    "from vllm import ops\nops.norm(1)": "attribute",
    "from vllm import ops\nops.sometimes(0)": None,
    "from vllm import ops\ntry:\n    ops.norm(1)\nexcept AttributeError:\n    pass": None,
    "import vllm.utils\ndef f(x: list[vllm.utils.Gone]): pass": "attribute",
    "import vllm.utils\ndef f(x: 'vllm.utils.Gone'):\n    y: vllm.utils.Gone = 1\nf(1)": None,
    "from __future__ import annotations\nimport vllm.utils\ndef f(x: vllm.utils.Gone): pass": None,
    "from unittest import mock\nwith mock.patch('vllm.utils.gone'): pass": "attribute",
}


@pytest.fixture(scope="module")
def site(once):
    return once("own-stack", lambda folder: write_files(folder, STACK))


@pytest.fixture(scope="module")
def report(site, report_of):
    return report_of("own-stack", site)


def checked(tmp_path, report, files, *more):
    write_files(tmp_path / "mine", files)
    return ask("check", "mine", "-r", report, *more)


def test_a_script_fails_where_the_interpreter_fails(tmp_path, site, report):
    import ixprobe

    for number, (script, cause) in enumerate(SCRIPTS.items()):
        path = write_files(tmp_path, {f"script{number}.py": script + "\n"}) / f"script{number}.py"
        assert bool(python_says(script, PYTHONPATH=str(site))) == bool(cause), script
        found = ixprobe.check(path, report=report)
        assert ([each.cause for each in found.problems], found.exit_code) == ([cause] * bool(cause), bool(cause)), (
            script
        )


def test_a_moved_name_is_one_problem_with_all_its_sites(tmp_path, report):
    files = {"a.py": "from vllm.utils import free_bytes\n", "b.py": "import vllm.utils\n\nvllm.utils.free_bytes()\n"}
    code, answer = checked(tmp_path, report, files)
    (problem,) = answer["problems"]
    assert (code, problem["name"]) == (1, "vllm.utils.free_bytes")
    assert problem["nearest"][0] == "vllm.utils.memory.free_bytes"
    assert [(each["path"][-4:], each["line"]) for each in problem["sites"]] == [("a.py", 1), ("b.py", 3)]


@pytest.mark.parametrize("patch", ["vllm.utils.gone = len", "setattr(vllm.utils, 'gone', len)"])
def test_a_patch_of_a_name_that_has_gone_has_no_effect(tmp_path, report, patch):
    code, answer = checked(tmp_path, report, {"a.py": f"import vllm.utils\n{patch}\n"})
    assert (code, answer["problems"][0]["name"]) == (1, "vllm.utils.gone")


def test_other_packages_are_named_and_not_judged(tmp_path, report):
    code, answer = checked(tmp_path, report, {"a.py": "import os, einops\nfrom scipy import gone\nimport vllm\n"})
    assert (code, answer["outside"]) == (0, ["einops", "scipy"])


def test_a_file_that_does_not_parse_is_a_gap_with_its_line(tmp_path, report):
    code, answer = checked(tmp_path, report, {"bad.py": "import vllm\n\ndef f(:\n"})
    assert code == 3 and answer["gaps"][0]["subject"].endswith("bad.py:3")
    code, answer = checked(tmp_path, report, {"other.py": "import vllm.gone\n"})
    assert (code, causes(answer)) == (1, ["module"])


def test_a_file_as_an_editor_saves_it(tmp_path, report):
    (tmp_path / "a.py").write_bytes(b"\xef\xbb\xbfimport os\r\n\r\nimport vllm.gone\r\n")
    assert ask("check", "a.py", "-r", report)[1]["problems"][0]["sites"][0]["line"] == 3


def test_a_wheel_is_checked_and_a_whole_environment_only_for_binaries(tmp_path, report, sdk):
    with zipfile.ZipFile("mine-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine/__init__.py", "import vllm.gone\n")
    assert causes(ask("check", "mine-1.0-py3-none-any.whl", "-r", report)[1]) == ["module"]
    write_files(tmp_path, {"site-packages/a.py": "import vllm.gone\n"})
    (tmp_path / "site-packages/libcuinfer.so").write_bytes((sdk(3) / "lib64/libcuinfer.so").read_bytes())
    code, answer = ask("check", "site-packages")
    assert code == 0 and "only its binaries" in answer["notes"][0]


def test_names_in_a_compiled_module_are_judged(tmp_path, report3):
    script = "from ixformer import _ixformer_torch as ext\next.silu_and_mul_forward(1, 2)\next.topk_softmax(1)\n"
    answer = checked(tmp_path, report3, {"a.py": script})[1]
    assert [each["name"] for each in answer["problems"]] == ["ixformer._ixformer_torch.topk_softmax"]


def test_an_accepted_problem_keeps_its_reason(tmp_path, report):
    write_files(tmp_path, {"ok.yaml": "- name: vllm.gone\n  reason: only for 0.6\n"})
    code, answer = checked(tmp_path, report, {"a.py": "import vllm.gone\n"}, "--ignore", "ok.yaml")
    assert (code, answer["problems"], answer["ignored"][0]["reason"]) == (0, [], "only for 0.6")


def test_ci_formats_mark_each_site(tmp_path, report):
    write_files(tmp_path, {"src/a,b.py": "import os\nimport vllm.gone\n"})
    done = cli("check", "src", "-r", report, "--format", "github")
    assert done.returncode == 1 and done.stdout.count("\n") == 1
    assert done.stdout.startswith("::error file=src/a%2Cb.py,line=2,title=ixprobe [module]::")
    (run,) = json.loads(cli("check", "src", "-r", report, "--format", "sarif").stdout)["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "src/a%2Cb.py"}, "region": {"startLine": 2}}
    assert "--used-by" in refusal("diff", report, report, "--format", "sarif")


def test_diff_lists_only_what_touches_the_code(tmp_path, report):
    old = {**STACK, "vllm/unused.py": "def f(): pass\n", "vllm/old.py": "def g(): pass\n"}
    old["vllm/layers.py"] = old["vllm/layers.py"].replace("    def run(", "    def hook(self): pass\n    def run(")
    scanned(write_files(tmp_path / "old", old), to="before")
    script = (
        "from vllm.old import g\nimport vllm.never\nimport vllm\nclass Mine(vllm.Layer):\n    def hook(self): pass\n"
    )
    write_files(tmp_path, {"mine.py": script})
    code, answer = ask("diff", "before", report, "--used-by", "mine.py")
    assert code == 1
    assert {(each["name"], each["sites"][0]["line"]) for each in answer["problems"]} == {
        ("vllm.old", 1),
        ("vllm.layers.Layer.hook", 5),
    }
    assert [each["name"] for each in answer["broken_before"]] == ["vllm.never"]
    assert not [each for each in answer["changes"] if "unused" in each["name"]]


@pytest.mark.parametrize(
    "listing",
    [b"gelu\nsilu\n", b"\xef\xbb\xbf>>> dir(F)\r\n['gelu',\r\n 'silu']\r\n", b"What it has:\n\ngelu, silu\n"],
)
def test_a_dir_listing_covers_its_module(tmp_path, listing):
    (tmp_path / "names.txt").write_bytes(listing)
    report = scanned("ixformer.functions=names.txt")
    answer = checked(tmp_path, report, {"a.py": "import ixformer.functions as F\nF.gelu(1)\nF.topk(1)\n"})[1]
    assert [each["name"] for each in answer["problems"]] == ["ixformer.functions.topk"]


@pytest.mark.parametrize(("listing", "exit_code"), [("gelu", 3), ("__name__, gelu", 1)])
def test_a_private_name_is_absent_only_from_a_listing_that_has_such_names(tmp_path, listing, exit_code):
    (tmp_path / "names.txt").write_text(f"silu, {listing}\n")
    report = scanned("ixformer.functions=names.txt")
    assert checked(tmp_path, report, {"a.py": "from ixformer.functions import _topk\n"})[0] == exit_code


def test_signatures_cover_only_themselves(tmp_path):
    write_files(tmp_path, {"signatures.txt": "gelu(input, out=None)\n"})
    report, start = scanned("ixformer.functions=signatures.txt"), "import ixformer.functions as F\n"
    assert checked(tmp_path, report, {"a.py": start + "F.topk(1)\n"})[0] == 3
    assert causes(checked(tmp_path, report, {"a.py": start + "F.gelu(1, 2, 3)\n"})[1]) == ["arguments"]


def test_the_real_listings_are_read():
    for number, path in enumerate(sorted(shared("corex").glob("ixformer-3.2.3-*.txt"))):
        report = scanned(f"ixformer.functions={path}", to=f"r{number}")
        assert len(ask("find", "--namespace", "ixformer.functions", "-r", report)[1]["matches"]) > 5


def test_code_for_a_stack_is_not_ok_on_a_host_without_one(tmp_path):
    python, _ = venv(tmp_path / "bare")
    write_files(tmp_path, {"serve.py": "from vllm.layers import Layer\n", "plot.py": "import scipy\n"})
    code, answer = ask("check", tmp_path / "serve.py", "--python", python)
    assert (code, answer["files"][0]["verdict"], answer["gaps"][0]["kind"]) == (3, "unknown", "stack")
    assert ask("check", tmp_path / "plot.py", "--python", python)[0] == 0
