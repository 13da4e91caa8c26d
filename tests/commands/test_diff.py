import random
import shutil
import sys

import pytest
from support import miniature
from support.tools import PROJECT, ask, cli, library, refusal, run, write_files

import ixprobe

pytestmark = pytest.mark.slow

TYPES = "#include <optional>\n#include <string>\nnamespace c10 { template<class> struct optional {}; }\n"


def built(tmp_path, side, **sources):
    for name, source in sources.items():
        flags = [f"-D_GLIBCXX_USE_CXX11_ABI={int('NEW_ABI' in source)}"]
        library(tmp_path / side / f"lib{name}.so", TYPES + source, *flags)
    return tmp_path / side


def told(result, kind="symbol"):
    return sorted(
        (each.change, each.name, each.breaking, each.detail)
        for each in result.changes
        if each.kind == kind and not each.folded
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "void f() {}", [("added", "f()", False, None)]),
        ("void f() {}", "", [("removed", "f()", True, None)]),
        ("void f(int, int) {}", "void f(int, long) {}", [("changed", "f(int, int)", True, "parameter 2: int -> long")]),
        (
            "void f(int) {} void f(char*) {}",
            "void f(int, bool) {} void f(char*) {}",
            [("changed", "f(int)", True, "parameter 2 added: bool")],
        ),
        (
            "namespace a { void run(int) {} }",
            "namespace b { void run(int) {} }",
            [("changed", "a::run(int)", True, "a::run -> b::run")],
        ),
        (
            "void rms_norm(int) {}",
            "void rms_norm_fwd(int) {}",
            [
                ("added", "rms_norm_fwd(int)", False, "likely renamed from rms_norm"),
                ("removed", "rms_norm(int)", True, "likely renamed to rms_norm_fwd"),
            ],
        ),
        ('extern "C" void g() {}', "int g;", [("changed", "g", True, "func -> object")]),
        ("template<class T> void t(T) {} template void t(int);", "", []),
    ],
)
def test_symbol_changes(tmp_path, old, new, expected):
    result = ixprobe.diff(built(tmp_path, "old", a=old), built(tmp_path, "new", a=new))
    assert told(result) == expected and result.changes
    assert result.exit_code == any(breaking for _, _, breaking, _ in expected)


@pytest.mark.parametrize(
    ("old", "new", "headline"),
    [
        ("void f#(const std::string&) {}", "void f#(const std::string&) {} /*NEW_ABI*/", "string ABI 0 -> 1"),
        ("void f#(c10::optional<int>) {}", "void f#(std::optional<int>) {}", "c10::optional -> std::optional"),
        ("namespace ext { void f#() {} }", "namespace ix::infer { void f#() {} }", "namespace ext -> ix::infer"),
    ],
)
def test_a_sweeping_cause_is_one_headline(tmp_path, old, new, headline):
    sides = [
        built(tmp_path, side, a="".join(text.replace("#", str(n)) for n in range(40)))
        for side, text in (("old", old), ("new", new))
    ]
    lines = cli("diff", *sides).stdout.splitlines()
    assert f"  {headline}: 40 symbols" in lines and len(lines) < 10
    assert len(told(ixprobe.diff(*sides))) == 40


def test_a_move_breaks_unless_the_old_library_loads_the_new(tmp_path):
    old = built(tmp_path, "old", a="void f() {}", b="")
    new = built(tmp_path, "new", a="", b="void f() {}")
    assert told(ixprobe.diff(old, new)) == [("moved", "f()", True, "library liba.so -> libb.so")]
    library(new / "liba.so", "", f"-L{new}", "-lb")
    assert ixprobe.diff(old, new).exit_code == 0


def test_libraries_match_across_versions_and_single_files_whatever_their_names(tmp_path):
    for side, number, tag in (("old", 7, 310), ("new", 8, 312)):
        for name in (
            f"sdk-{number}/libx.so.{number}",
            f"a/_C.cpython-{tag}-x86_64-linux-gnu.so",
            f"b/_C.cpython-{tag}-x86_64-linux-gnu.so",
        ):
            library(tmp_path / side / name, f"int in_{name[0]};")
    assert ixprobe.diff("old", "new").changes == []
    single = ixprobe.diff(
        library(tmp_path / "one.so", "void f(int) {}"), library(tmp_path / "two.so", "void f(long) {}")
    )
    assert [each.change for each in single.changes] == ["changed"]


def test_what_one_side_did_not_scan_is_never_removed(sdk, report3, tmp_path):
    old = built(tmp_path, "old", a="void f() {} int data;", b="void g() {}")
    shutil.copytree(old, "cut")
    (tmp_path / "cut/libb.so").write_bytes((old / "libb.so").read_bytes()[:2000])
    strong = [line for line in run("nm", "-D", old / "liba.so").splitlines() if " T " in line]
    write_files(tmp_path, {"dumps/sym_liba.txt": "\n".join(strong)})
    host = ["--sdk", sdk(3), "--python", sys.executable]
    cli("scan", *host, "--static", "-o", "static")
    cli("scan", *host, "--skip", "elf", "--skip", "python", "-o", "skipped")
    for before, after in (
        (old, "cut"),
        (old, "dumps"),
        (old, old / "liba.so"),
        (report3, "static"),
        (report3, "skipped"),
    ):
        result = ixprobe.diff(before, after)
        assert (result.changes, result.exit_code) == ([], 3), after
        assert "not compared" in result.gaps[0].reason


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        ("a, b=1", "a, b=1, c=2", False),
        ("a, b=1", "a, b=2", False),
        ("a: int", "a: float", False),
        ("a, *, b", "a, b", False),
        ("a", "a, b", True),
        ("a, b", "b, a", True),
        ("a, b=1", "a, b", True),
        ("a, b", "a, *, b", True),
        ("a, **more", "a", True),
        ("a, b", "a, b, /", True),
    ],
)
def test_python_signatures(tmp_path, old, new, breaking):
    write_files(tmp_path, {"old/p/__init__.py": f"def f({old}): pass", "new/p/__init__.py": f"def f({new}): pass"})
    (change,) = ixprobe.diff("old", "new").changes
    assert (change.kind, change.change, change.name, change.breaking) == ("python", "changed", "p.f", breaking)


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [("", "@property", True), ("@staticmethod", "", True), ("@classmethod", "@staticmethod", False)],
)
def test_a_method_that_becomes_another_kind_of_method(tmp_path, old, new, breaking):
    for side, decorator in (("old", old), ("new", new)):
        write_files(tmp_path, {f"{side}/p/__init__.py": f"class C:\n {decorator}\n def f(*given): pass"})
    (change,) = ixprobe.diff("old", "new").changes
    assert (change.name, change.breaking) == ("p.C.f", breaking)


def test_python_names_that_stay_reachable_or_were_not_read(tmp_path):
    old = {"__init__": "def f(a): pass\nclass B: pass\nclass C(B):\n def m(s): pass", "bad": "def g(): pass"}
    new = {
        "__init__": "from .impl import f\nclass B:\n def m(s): pass\nclass C(B): pass",
        "impl": "def f(a): pass",
        "bad": "def (",
    }
    for side, modules in (("old", old), ("new", new)):
        write_files(tmp_path / side, {f"p/{name}.py": text for name, text in modules.items()})
    result = ixprobe.diff("old", "new")
    assert {each.change for each in result.changes} == {"added"} and result.exit_code == 3


def test_the_miniature_upgrade_note(report3, report4):
    done = cli("diff", report3, report4)
    assert done.returncode == 1 and len(done.stdout.splitlines()) < 70
    for words in (
        "namespace ixformer_torch_ext -> ixformer::infer: 5 symbols",
        "! changed C++ string ABI: 0 -> 1",
        "soname: libcuinfer.so.7 -> libcuinfer.so.8",
        "architectures: ivcore10 -> ivcore11",
        "vllm._custom_ops.topk_softmax: mended",
        "ixformer.functions.rms_norm: output is now keyword-only",
        "added   topk_softmax_kernel",
    ):
        assert words in done.stdout
    assert ("changed", "vllm._custom_ops.topk_softmax", True) in [
        each[:3] for each in told(ixprobe.diff(report4, report3), "chain")
    ]


def mirrored(result, swap):
    opposite = {"added": "removed", "removed": "added"} if swap else {}
    return sorted(
        (each.kind, opposite.get(each.change, each.change), *([each.old, each.new][:: -1 if swap else 1]))
        for each in result.changes
    )


def random_source(rng):
    functions = {
        (
            rng.choice("ab"),
            rng.choice(["run", "run_fast", "stop", "gemm"]),
            ",".join(rng.choices(["int", "long", "std::string"], k=rng.randrange(3))),
        )
        for _ in range(15)
    }
    return "".join(f"namespace {scope} {{ void {name}({types}) {{}} }}" for scope, name, types in sorted(functions))


@pytest.mark.parametrize("seed", range(4))
def test_self_is_empty_and_swapping_mirrors(tmp_path, seed):
    rng = random.Random(seed)
    for side in ("old", "new"):
        ixprobe.scan(built(tmp_path, side, a=random_source(rng), b=random_source(rng)), output=f"{side}-report")
    assert ixprobe.diff("old-report", "old").changes == []
    assert mirrored(ixprobe.diff("old-report", "new-report"), False) == mirrored(
        ixprobe.diff("new-report", "old-report"), True
    )


def test_whole_reports_mirror_too(report3, report4):
    assert (ixprobe.diff(report3, report3).changes, ixprobe.diff(report3, report3).exit_code) == ([], 0)
    assert mirrored(ixprobe.diff(report3, report4), False) == mirrored(ixprobe.diff(report4, report3), True)


def test_used_by_and_ignore(tmp_path):
    old = built(tmp_path, "old", a="void kept() {} void gone() {} template<class T> void t(T) {} template void t(int);")
    new = built(tmp_path, "new", a="void kept() {}")

    def code(source):
        return ixprobe.diff(old, new, used_by=library(tmp_path / "ext.so", source)).exit_code

    assert code("void kept(); void go() { kept(); }") == 0
    assert code("void gone(); void go() { gone(); }") == 1
    assert code("template<class T> void t(T); void go() { t(1); }") == 1
    write_files(
        tmp_path,
        {"ok.yaml": "- {name: gone, reason: never used}\n- {name: other, reason: old}", "bad.yaml": "- name: gone"},
    )
    done = cli("diff", old, new, "--ignore", "ok.yaml")
    assert (
        done.returncode == 0
        and "accepted in the ignore file: 1" in done.stdout
        and "ok.yaml:2: other matches no change" in done.stderr
    )
    assert "bad.yaml:1" in refusal("diff", old, new, "--ignore", "bad.yaml")


def test_used_by_follows_what_the_file_links(tmp_path):
    old, new = built(tmp_path, "old", a="void f() {}", b=""), built(tmp_path, "new", a="", b="void f() {}")
    both = library(tmp_path / "ext.so", "void f(); void go() { f(); }", f"-L{old}", "-la", "-lb")
    assert ixprobe.diff(old, new, used_by=both).exit_code == 0
    (new / "libb.so").rename(new / "libb.so.2")
    assert ixprobe.diff(old, new, used_by=both).exit_code == 1


def test_a_third_party_section_gets_a_structural_diff(tmp_path):
    probe = "import os, ixprobe\nprobe = ixprobe.Probe('mine', lambda c: eval(os.environ['SECTION']))"
    write_files(
        tmp_path,
        {
            "s/mine.py": probe,
            "s/m-1.dist-info/METADATA": "Name: m",
            "s/m-1.dist-info/entry_points.txt": "[ixprobe.probes]\nmine = mine:probe",
        },
    )
    for side, section in (("old", "{'a': {'b': 1}, 'c': 2}"), ("new", "{'a': {'b': 3}}")):
        cli("scan", "s", "--only", "mine", "-o", side, env={"PYTHONPATH": "s", "SECTION": section})
    changes = ask("diff", "old", "new")[1]["changes"]
    assert [(each["change"], each["name"], each["old"]) for each in changes] == [
        ("removed", "mine.c", ["2"]),
        ("changed", "mine.a.b", ["1"]),
    ]


def test_format_1_fixtures_open_whole():
    old, new = (PROJECT / f"reports/examples/miniature-{version}" for version in miniature.VERSIONS.values())
    assert ixprobe.diff(old, new).headlines["c10::optional -> std::optional"] == 3
    assert [ixprobe.trace("FusedMoE", report=report).exit_code for report in (old, new)] == [1, 0]
    assert ixprobe.show(old).devices.devices[0].architecture == "ivcore10"
    assert ixprobe.find("topk", kind="kernel", report=new).matches
