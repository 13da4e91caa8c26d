"""Which Python a scan takes, and why."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from support.tools import ask, library, run, scanned, venv, write_files

pytestmark = pytest.mark.slow

VLLM = {"vllm/__init__.py": "def only_here(): pass\n"}


def chosen(report):
    return yaml.safe_load((report / "host.yaml").read_text())["python"]


def path_of(*pythons):
    return {"PATH": ":".join([*(str(python.parent) for python in pythons), os.defpath]), "VIRTUAL_ENV": ""}


def test_the_one_that_runs_ixprobe_when_it_has_the_stack():
    (bare, _), (python, site) = venv("bare"), venv("stack")
    write_files(site, {**VLLM, "ixprobe.pth": f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"})
    run(python, "-m", "ixprobe", "scan", "--only", "host", "-o", "report", env={**os.environ, **path_of(bare)})
    assert chosen(Path("report"))["path"] == str(python)
    assert chosen(Path("report"))["source"] == "the one that runs ixprobe, which has vllm"


def test_one_further_on_the_path_when_the_first_has_no_stack():
    (bare, _), (python, site) = venv("bare"), venv("stack")
    write_files(site, VLLM)
    report = scanned("--only", "host", env=path_of(bare, python))
    assert Path(chosen(report)["path"]).parent == python.parent


def test_no_stack_is_a_gap_that_changes_no_verdict_on_a_file_that_was_read_whole():
    bare, _ = venv("bare")
    environment = {**path_of(bare), "VIRTUAL_ENV": bare.parents[1]}
    report = scanned("--skip", "devices", "--sdk", bare.parents[1], env=environment)
    assert "stack" in [gap["kind"] for gap in ask("show", report)[1]["gaps"]]
    assert ask("check", library(Path("plain.so"), "void work() {}"), "-r", report)[0] == 0
    library(Path("gone/libc10.so"), "")
    assert ask("check", library(Path("ext.so"), "", "-Lgone", "-lc10"), "-r", report)[0] == 3


def test_an_image_is_searched_as_its_own_site_module_would():
    version = "python{}.{}".format(*sys.version_info)
    files = {
        f"usr/lib/{version}/os.py": "",
        f"usr/lib/{version}/site.py": 'FOLDER = "dist-packages"',
        "usr/lib/python3/dist-packages/vllm/__init__.py": "def debians(): pass",
        f"usr/lib/{version}/site-packages/vllm/__init__.py": "def upstreams(): pass",
    }
    image = write_files(Path("image"), files)
    library(image / "usr/bin" / version, "")
    (image / "usr/bin/python3").symlink_to(version)
    assert ask("find", "debians", "-r", scanned("--root", image))[0] == 0
    write_files(image, {f"usr/lib/{version}/site.py": 'FOLDER = "site-packages"'})
    assert ask("find", "upstreams", "-r", scanned("--root", image))[0] == 0
