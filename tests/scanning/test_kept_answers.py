"""A slow answer about this host is given again only while all that it rests on is as it was."""

import os
import time

import pytest
from support.installs import Install
from support.tools import library, write_files

import ixprobe
from ixprobe.scanning import cache
from ixprobe.support import limits

IMPORTING = """
import os, torch, helper, vllm._C
with open({count!r}, "a") as count:
    count.write("x")
with open({setting!r}) as setting:
    if setting.read() == "b" or os.path.exists({flag!r}) or os.environ.get("BREAK_IT"):
        raise ImportError("it was broken")
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()  # now, since a scan lists the folder around it
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(limits, "ANSWER_KEPT_FROM_SECONDS", 0)
    monkeypatch.setattr(cache, "_COARSEST_CLOCK_SECONDS", 0.02)
    made = Install(tmp_path)
    write_files(tmp_path / "etc", {"setting": "a", "count": ""})
    places = {name: str(tmp_path / "etc" / name) for name in ("count", "setting", "flag")}
    made.add("helper", "1", {"helper/__init__.py": "from . import part\n", "helper/part.py": "pass\n"})
    needed = made.library("vllm/libneeded.so", "int needed() { return 0; }")
    core = "int needed(); int (*use)() = needed;"
    files = {"vllm/__init__.py": IMPORTING.format(**places), "vllm/unused.py": "pass\n"}
    made.vllm(core, needed, "-Wl,-rpath,$ORIGIN", *made.torch("2.8.0+cpu"), files=files)
    monkeypatch.chdir(made.work)
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    monkeypatch.setenv("PATH", os.defpath)  # its folders are watched, and other tests may change the usual ones
    time.sleep(0.05)
    return made


def imports_so_far(install):
    return len((install.folder / "etc/count").read_text())


def rewrite(path, text):
    """With the same size and time stamp."""
    before = path.stat()
    path.write_text(text.ljust(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "a file that the import reads": lambda install, _: rewrite(install.folder / "etc/setting", "b"),
    "a file that it asks about": lambda install, _: (install.folder / "etc/flag").touch(),
    "a variable": lambda _, monkeypatch: monkeypatch.setenv("BREAK_IT", "1"),
    "a neighbour's module": lambda install, _: rewrite(install.site / "helper/part.py", "1/0"),
    "a module that shadows": lambda install, _: write_files(install.site, {"helper/part/__init__.py": "1/0"}),
    "a library": lambda install, _: install.library("vllm/libneeded.so", "int other() { return 0; }"),
    "a lost library": lambda install, _: (install.site / "vllm/libneeded.so").unlink(),
    "a requirement": lambda install, _: install.add("vllm", "0.9.0", {}, requires=["torch<2"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_doctor_imports_once_until_something_changes(install, monkeypatch, change):
    first, second = (ixprobe.doctor(python=install.python) for _ in range(2))
    assert imports_so_far(install) == 1
    assert first.exit_code == 0 and {**vars(first), "_is_remembered": True} == vars(second)
    CHANGES[change](install, monkeypatch)
    after = ixprobe.doctor(python=install.python)
    with ixprobe.settings(cache=False):
        assert after == ixprobe.doctor(python=install.python)
    assert after.problems != first.problems


def test_a_driver_that_answers_otherwise_is_noticed(install, monkeypatch):
    status = install.folder / "etc/status"
    status.write_text("0")
    reading = f'({{ int n = 0; FILE* f = fopen("{status}", "r"); fscanf(f, "%d", &n); n; }})'
    (install.folder / "status.h").write_text(f"#include <stdio.h>\n#define FROM_A_FILE {reading}\n")
    install.driver("12.8", "FROM_A_FILE", flags=["-include", str(install.folder / "status.h")])
    monkeypatch.setenv("LD_LIBRARY_PATH", install.environment["LD_LIBRARY_PATH"])
    time.sleep(0.05)
    assert [ixprobe.doctor(python=install.python)._is_remembered for _ in range(2)] == [False, True]
    status.write_text("803")
    assert not ixprobe.doctor(python=install.python)._is_remembered


def test_a_library_that_an_import_opens_by_path_is_watched(install):
    wanted = install.folder / "etc/libwanted.so"
    write_files(install.site, {"helper/part.py": f"import ctypes\nctypes.CDLL({str(wanted)!r})\n"})
    time.sleep(0.05)
    first, second = (ixprobe.doctor(python=install.python) for _ in range(2))
    assert first.exit_code == 1 and second._is_remembered
    library(wanted, "int f() { return 0; }")
    assert ixprobe.doctor(python=install.python).exit_code == 0


def test_the_need_of_a_library_outside_the_scan_is_noticed(install):
    place = install.folder / "etc/libfar.so"
    far = library(place, "int f() { return 0; }", "-Wl,-soname,libfar.so")
    install.module("helper._x", "int f(); int (*use)() = f;", far, f"-Wl,-rpath,{place.parent}")
    write_files(install.site, {"helper/part.py": "from . import _x\n"})
    away = place.rename(install.folder / "away")
    time.sleep(0.05)
    assert ixprobe.doctor(python=install.python).exit_code == 1
    away.rename(place)
    assert ixprobe.doctor(python=install.python).exit_code == 0


@pytest.mark.parametrize("starter", ["early.pth", "sitecustomize.py"])
def test_what_the_interpreter_imports_as_it_starts_is_watched(install, starter):
    write_files(install.site, {starter: "import helper\n"})
    time.sleep(0.05)
    assert [ixprobe.doctor(python=install.python)._is_remembered for _ in range(2)] == [False, True]
    rewrite(install.site / "helper/part.py", "x=1")
    assert not ixprobe.doctor(python=install.python)._is_remembered


def test_asking_without_the_cache_removes_the_kept_answer(install):
    assert [ixprobe.doctor(python=install.python)._is_remembered for _ in range(2)] == [False, True]
    with ixprobe.settings(cache=False):
        ixprobe.doctor(python=install.python)
    assert not ixprobe.doctor(python=install.python)._is_remembered


BUSY = "raise RuntimeError('the device is busy')"


@pytest.mark.parametrize("failing", [BUSY, f"try: {BUSY}\nexcept Exception: raise ImportError('no backend')"])
def test_an_error_that_may_pass_is_never_kept(install, failing):
    write_files(install.site, {"helper/part.py": failing})
    time.sleep(0.05)
    assert not any(ixprobe.doctor(python=install.python)._is_remembered for _ in range(2))


def test_an_old_answer_and_a_quick_one_are_not_given_again(install, monkeypatch):
    monkeypatch.setattr(limits, "ANSWER_KEPT_FROM_SECONDS", 1000)
    assert not any(ixprobe.doctor(python=install.python)._is_remembered for _ in range(2))
    monkeypatch.setattr(limits, "ANSWER_KEPT_FROM_SECONDS", 0)
    monkeypatch.setattr(limits, "ANSWER_KEPT_SECONDS", 0)
    assert not any(ixprobe.doctor(python=install.python)._is_remembered for _ in range(2))


def test_check_sees_a_new_file_and_another_question(install):
    first, second = (ixprobe.check(install.site, python=install.python) for _ in range(2))
    assert second._is_remembered and (first.files, first.exit_code) == (second.files, 0)
    assert not ixprobe.check(install.site, python=install.python, assume_present="libx.so")._is_remembered
    library(install.site / "helper/libnew.so", "int lost(); int f() { return lost(); }")
    assert ixprobe.check(install.site, python=install.python).exit_code == 1


def test_explain_keeps_each_error_apart(install):
    texts = [f"AttributeError: module 'vllm' has no attribute '{name}'" for name in ("one", "two", "one")]
    answers = [ixprobe.explain(text, python=install.python) for text in texts]
    assert [each.problems[0].name for each in answers] == ["vllm.one", "vllm.two", "vllm.one"]
    assert answers[2]._is_remembered and answers[2].problems == answers[0].problems
