"""Kills, full disks, closed pipes and input past the limits."""

import io
import os
import resource
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pytest
from support.tools import cli, library, refusal, run, write_files

import ixprobe
from ixprobe.support import limits

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "ixprobe"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.fixture
def small(tmp_path):
    return library(tmp_path / "lib.so", "void f() {}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_killed_scan_leaves_the_earlier_report_and_no_child(tmp_path, small, number):
    ixprobe.scan(small, output="out/r")
    hanging = f"import os, time\nos.fork() or open('{tmp_path}/pid', 'w').write(str(os.getpid()))\ntime.sleep(600)"
    write_files(tmp_path, {"site/app/__init__.py": hanging})
    command = [*COMMAND, "scan", "--only", "python", "--package", "app", "--python", sys.executable, "-o", "out/r"]
    with subprocess.Popen(
        command,
        env={**os.environ, "PYTHONPATH": "site"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as scan:
        until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        scan.send_signal(number)
        assert b"Traceback" not in scan.stderr.read()
    until(lambda: not is_running((tmp_path / "pid").read_text()))
    assert ixprobe.find("f()", report="out/r").matches
    ixprobe.scan(small, output="out/r")
    assert os.listdir("out") == ["r"]


@pytest.mark.parametrize("output", ["r", "r.tar.gz"])
def test_a_full_disk_loses_nothing(tmp_path, small, output):
    ixprobe.scan(small, output=f"out/{output}")
    large = library(tmp_path / "large.so", "".join(f"void function_{n}() {{}}" for n in range(2000)))
    message = refusal(
        "scan",
        large,
        "-o",
        f"out/{output}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2),
    )
    assert "cannot write the report" in message
    assert os.listdir("out") == [output] and ixprobe.find("f()", report=f"out/{output}").matches


def test_scans_into_one_folder(small):
    scans = [subprocess.Popen([*COMMAND, "scan", small, *more]) for more in ([], [], ["-o", "r"], ["-o", "r"])]
    assert [scan.wait() for scan in scans] == [0] * 4
    reports = [*Path("reports").iterdir(), "r"]
    assert len(reports) == 3 and all(ixprobe.find("f()", report=each).matches for each in reports)


def test_without_privileges(tmp_path, small):
    def drop_root_powers():  # still uid 0, so the interpreter is in reach, but permissions now hold
        import ctypes

        for capability in (1, 2):
            ctypes.CDLL(None).prctl(24, capability)

    write_files(tmp_path, {"in/libsecret.so": "x", "in/closed/a": "", "readonly/a": ""})
    for name, mode in (("in/libsecret.so", 0), ("in/closed", 0), ("readonly", 0o555)):
        (tmp_path / name).chmod(mode)
    assert "Permission denied" in refusal("scan", small, "-o", "readonly/r", preexec_fn=drop_root_powers)
    done = cli("find", "-r", "in", "x", preexec_fn=drop_root_powers)
    assert done.returncode == 3 and done.stderr.count("Permission denied") == 2


def test_lang_c_and_a_closed_pipe(tmp_path):
    path = library(tmp_path / "libé.so", "".join(f"void größe_{n}() {{}}" for n in range(3000)))
    plain = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert cli("scan", path, "-o", "r", env=plain).returncode == 0
    assert "größe_7()" in cli("find", "-r", "r", "e_7(", env=plain).stdout
    with subprocess.Popen([*COMMAND, "find", "-r", "r", "gr"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as find:
        find.stdout.readline()
        find.stdout.close()
        assert find.stderr.read() == b"report: r\n"
    assert find.returncode == 141


def test_a_version_table_that_is_not_utf_8_is_a_gap(tmp_path):
    path = library(tmp_path / "odd.so", "#include <stdio.h>\nvoid f(char *s) { puts(s); }")
    path.write_bytes(path.read_bytes().replace(b"libc.so.6", b"lib\xff.so.6"))
    (gap,) = ixprobe.scan(path, output="r").gaps
    assert "not UTF-8" in gap.reason


def test_a_crash_in_the_parser_costs_one_file(tmp_path, small, monkeypatch):
    from ixprobe.probes.elf import reading

    real = reading.read_linking
    monkeypatch.setattr(
        reading, "read_linking", lambda file: os.kill(os.getpid(), 9) if file.seek(0, 2) > 10**6 else real(file)
    )
    result = ixprobe.scan([small, library(tmp_path / "big.so", "char data[2000000] = {1};")], output="r")
    assert [each.path for each in result.libraries] == [str(small)]
    assert "killed by a signal" in result.gaps[0].reason


def capped(*arguments):
    return cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2))


def test_limits_on_symbols_and_names(tmp_path):
    library(tmp_path / "in/long.so", f"int {'x' * (limits.NAME_LENGTH + 1)};")
    run("as", "-o", "a.o", input="".join(f".globl s{n}\ns{n}:\n" for n in range(limits.SYMBOLS_PER_LIBRARY + 1)))
    run("ld", "-shared", "-s", "-o", "in/many.so", "a.o")
    done = capped("scan", "in", "-o", "r", "--strict")
    assert done.returncode == 3 and "limit of 65,536 characters" in done.stderr and "limit of 1,000,000" in done.stderr


def test_limits_on_archives(tmp_path):
    zeros = bytes(100 * limits.MIB)
    with (
        zipfile.ZipFile("bomb.whl", "w", zipfile.ZIP_DEFLATED) as wheel,
        tarfile.open("bomb.tar.gz", "w:gz") as archive,
    ):
        wheel.writestr("a.so", zeros)
        member = tarfile.TarInfo("report/report.yaml")
        member.size = len(zeros)
        archive.addfile(member, io.BytesIO(zeros))
    for name in ("bomb.whl", "bomb.tar.gz"):
        assert "expands past the limit" in capped("show", name).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[" * 100_000, "nest"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30)), "aliases expand"),
        ("a: &a [*a]", "aliases expand"),
    ],
    ids=["nesting", "aliases", "cycle"],
)
def test_limits_on_yaml(tmp_path, small, text, words):
    write_files(tmp_path, {"m.yaml": text, "r/report.yaml": text})
    assert words in capped("bind", "m.yaml", "-r", small).stderr
    assert words in capped("show", "r").stderr
