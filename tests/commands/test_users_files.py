"""Files as people save and send them are understood, and nothing of theirs is harmed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.tools import ask, cli, library, refusal, run, scanned, venv, write_files

import ixprobe

pytestmark = pytest.mark.slow

SOURCE = """
#include <cstdio>
#include <string>
namespace vendor {
void attention_with_a_sliding_window_and_a_quantized_cache_of_keys(std::string&, float*) { puts("x"); }
template <class T> T twice(T x) { return x + x; }
template int twice(int);
int counter = 1;
}
"""
MANIFEST = "version: 1\nkernels:\n  gemm:\n    candidates:\n      - fallback: own\n"


def symbols(dump):
    found = ixprobe.find(["vendor", "puts"], kind=["symbol", "import"], report=dump)
    assert [gap.kind for gap in found.gaps] == ["partial"]
    return sorted((each.kind, each.name, each.version) for each in found.matches)


@pytest.mark.parametrize(
    "command",
    [
        "objdump -T {}",
        "objdump -TC {}",
        "readelf --dyn-syms -W {}",
        "readelf --dyn-syms -WC {}",
        "nm -D -l {}",
        "nm -DC -l {}",
        "nm -D {} | fold -w 80; echo 'me@host:~$'",
        "nm -DC {} | fold -w 100",
    ],
)
@pytest.mark.parametrize("flags", [[], ["-Wl,--default-symver"]])
def test_every_tools_dump_gives_what_nm_does(command, flags):
    library(Path("libk.so"), SOURCE, "-g", *flags)
    write_files(
        Path(),
        {"a/libk.so.txt": run("nm", "-D", "libk.so"), "b/libk.so.txt": run("sh", "-c", command.format("libk.so"))},
    )
    assert symbols("b/libk.so.txt") == symbols("a/libk.so.txt") and len(symbols("a/libk.so.txt")) == 4


def test_names_that_readelf_cut_are_a_gap():
    Path("libk.so.txt").write_text(run("readelf", "--dyn-syms", library(Path("libk.so"), SOURCE)))
    assert ixprobe.find("quantized", report="libk.so.txt").exit_code == 3


@pytest.mark.parametrize(
    "command",
    [
        "nm -D lib?.so",
        "nm -DA lib?.so",
        "objdump -T lib?.so",
        "readelf -W --dyn-syms lib?.so",
        'for f in lib?.so; do echo "=== $f ==="; nm -D $f; done',
    ],
)
def test_several_libraries_in_one_dump(command):
    for name in "ab":
        library(Path(f"lib{name}.so"), f"void vendor_{name}() {{}}")
    Path("all.txt").write_text(run("sh", "-c", command))
    found = ixprobe.find("vendor_", report="all.txt").matches
    assert [(each.name, each.library) for each in found] == [("vendor_a()", "liba.so"), ("vendor_b()", "libb.so")]


@pytest.mark.parametrize(
    ("repack", "name"),
    [
        ("mkdir -p got/in; mv r got/in", "got"),
        ("touch ._r r/._report.yaml r/.DS_Store; tar -czf got.tgz ._r r", "got.tgz"),
        ("mkdir out; mv r out; tar -cf got.tar out", "got.tar"),
        ("tar -cf got.tar.gz r", "got.tar.gz"),
        ("cd r; {python} -m zipfile -c ../got.zip *", "got.zip"),
        ("tar -czf r.tar.gz r; {python} -m zipfile -c got.ZIP r.tar.gz", "got.ZIP"),
    ],
)
def test_a_repacked_report_opens(repack, name):
    ixprobe.scan(library(Path("libk.so"), SOURCE), output="r")
    expected = ixprobe.find("vendor", report="r").matches
    run("sh", "-ec", repack.format(python=sys.executable))
    assert ixprobe.find("vendor", report=name).matches == expected


def test_several_reports_together_are_named():
    for name in ("all/one", "all/two"):
        ixprobe.scan(library(Path("libk.so"), SOURCE), output=name)
    shutil.make_archive("both", "zip", "all")
    assert "one, two" in refusal("show", "all") and "one, two" in refusal("show", "both.zip")


@pytest.mark.parametrize("name", ["bindings.h", "bindings.yaml", "bindings.cmake", "bindings.env"])
def test_bind_spares_a_file_that_it_did_not_write(name):
    write_files(Path(), {"kernels.yaml": MANIFEST, f"src/{name}": "mine"})
    assert name in refusal("bind", "kernels.yaml", "-o", "src", "-r", library(Path("libk.so"), ""))
    assert [(path.name, path.read_text()) for path in Path("src").iterdir()] == [(name, "mine")]


@pytest.mark.parametrize(("report", "mode"), [("r", 0o700), ("r.tar.gz", 0o600)])
def test_a_private_report_stays_private(report, mode):
    for _ in range(2):
        ixprobe.scan(library(Path("libk.so"), ""), output=report)
        found = os.stat(report).st_mode & 0o777
        os.chmod(report, mode)
    assert found == mode


def test_a_secret_in_an_import_error_is_not_stored():
    python, site = venv("env")
    write_files(site, {"hub.py": "import os\nraise ImportError(os.environ['HUB_TOKEN'] + os.environ['WHERE'])"})
    secrets = {"HUB_TOKEN": "made-up-token", "WHERE": "https://me:made-up-word@models.example/x"}
    report = scanned("--python", python, "--package", "hub", env=secrets)
    assert "import" in [gap["kind"] for gap in ask("show", report)[1]["gaps"]]
    assert not [path for path in report.rglob("*") if path.is_file() and b"made-up" in path.read_bytes()]


def test_closed_streams_change_no_exit_code():
    question = [sys.executable, "-m", "ixprobe", "find", "vendor", "-r", library(Path("libk.so"), SOURCE)]
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *question]).returncode == 0


def test_a_grandchild_in_a_group_of_its_own_is_asked_to_end(tmp_path):
    """As ninja does with its compilers."""
    script = f"setsid sleep 60 & echo $! > {tmp_path}/pid; trap 'kill $!' TERM; wait"
    code = f"from ixprobe.scanning import children; children.run(['sh', '-c', {script!r}], 60)"
    with subprocess.Popen([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(tmp_path)}) as parent:
        while not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.05)
        time.sleep(0.2)
        parent.send_signal(signal.SIGKILL)
    status, deadline = Path(f"/proc/{Path('pid').read_text().strip()}/cmdline"), time.monotonic() + 20
    while status.exists() and status.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_earlier_reports_tables_are_no_libraries():
    library(Path("sdk/libk.so.1"), SOURCE)
    cli("scan", "sdk", "-o", "sdk/earlier")
    assert ixprobe.scan("sdk", output="r").gaps == []
