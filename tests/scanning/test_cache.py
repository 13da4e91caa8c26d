"""The cache may save time, and must change nothing."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.installs import Install
from support.tools import ask, cli, library, write_files

import ixprobe
from ixprobe.support import limits

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    return tmp_path / "cache/ixprobe"


def contents(report):
    return {str(path.relative_to(report)): path.read_bytes() for path in Path(report).rglob("*") if path.is_file()}


def inodes(cache):
    return {path: path.stat().st_ino for path in cache.iterdir()}


def test_cold_warm_and_uncached_reports_are_equal(sdk, cache):
    with ixprobe.settings(cache=False):
        ixprobe.scan(sdk(3), output="without")
    assert not cache.exists()
    ixprobe.scan(sdk(3), output="cold")
    written = inodes(cache)
    ixprobe.scan(sdk(3), output="warm")
    assert contents("without") == contents("cold") == contents("warm")
    assert len(written) > 15 and written.items() <= inodes(cache).items()


def test_the_problems_that_a_scan_stores_are_those_that_show_works_out(sdk):
    stored = ixprobe.scan(sdk(3), output="report")
    assert stored.problems and stored.problems == ixprobe.show("report", assume="UNUSED=1").problems


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_a_file_rewritten_with_the_same_size_and_time_is_read_again(padding):
    old, new = (
        library(
            Path(f"{name}/libk.so"),
            f"int {name}() {{ return 0; }} char pad[{padding + 1}] = {{1}};",
            "-Wl,--build-id=none",
        )
        for name in ("aaa", "bbb")
    )
    time.sleep(2.1 if padding else 0)  # until it goes by its inode and change time
    assert ixprobe.find("aaa()", report=old).matches
    before = old.stat()
    old.write_bytes(new.read_bytes())
    os.utime(old, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(2.1 if padding else 0)
    assert (old.stat().st_ino, old.stat().st_size) == (before.st_ino, before.st_size)
    assert ixprobe.find("bbb()", report=old).matches and not ixprobe.find("aaa()", report=old).matches


def test_doctor_sees_an_edit_in_a_neighbour_and_a_mended_path(tmp_path):
    install = Install(tmp_path)
    install.add("helper", "1", {"helper/__init__.py": "def tool(): pass\n"})
    needed = library(tmp_path / "lib/libneeded.so", "", "-Wl,-soname,libneeded.so")
    install.vllm("", needed, *install.torch("2.8.0+cpu"), files={"vllm/use.py": "from helper import tool\n"})
    time.sleep(2.1)
    first = install.ask("doctor")
    assert first == install.ask("doctor") and first[0] == 1
    install.environment["LD_LIBRARY_PATH"] = str(needed.parent)
    write_files(install.site, {"helper/__init__.py": "def toil(): pass\n"})
    code, answer = install.ask("doctor")
    assert code == 0 and "helper.tool" in [problem["name"] for problem in answer["problems"]]


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data.replace(b"silu", b"gelu"), lambda _: b""])
def test_damage_is_only_a_miss(sdk, cache, damage):
    ixprobe.scan(sdk(3), output="cold")
    for entry in cache.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    ixprobe.scan(sdk(3), output="again")
    assert contents("cold") == contents("again")


def test_scans_at_once_and_one_that_is_killed(sdk):
    scans = [subprocess.Popen([sys.executable, "-m", "ixprobe", "scan", sdk(3), "-o", f"r{n}"]) for n in range(4)]
    time.sleep(0.7)
    scans[3].kill()
    assert [scan.wait() for scan in scans][:3] == [0, 0, 0]
    cli("scan", sdk(3), "-o", "without", "--no-cache")
    assert contents("r0") == contents("r1") == contents("r2") == contents("without")


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "cache").write_text("no folder")
    assert ask("find", "work", "-r", library(Path("libk.so"), "void work() {}"))[0] == 0


def test_it_keeps_to_its_limit(cache, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 40_000)
    first = library(Path("in/lib0.so"), "void work() {}")
    for number in range(1, 40):
        shutil.copy(first, f"in/lib{number}.so")
    ixprobe.scan("in", output="r")
    assert 0 < sum(entry.stat().st_blocks * 512 for entry in cache.iterdir()) <= 40_000
