import fcntl
import multiprocessing.forkserver
import os
import shutil
import sys

import pytest
from support import miniature
from support.tools import cli, shared, stack

_STEERING = ("IXPROBE_REPORT", "PYTHONPATH", "SOURCE_DATE_EPOCH", "CUDA_VISIBLE_DEVICES", "COREX_HOME", "COREX_ROOT")
for _name in _STEERING:
    os.environ.pop(_name, None)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _with_a_cache_of_their_own(once):
    os.environ["PIP_CACHE_DIR"] = os.environ.get("PIP_CACHE_DIR", os.path.expanduser("~/.cache/pip"))
    os.environ["XDG_CACHE_HOME"] = str(once("cache", os.mkdir))


@pytest.fixture(scope="session", autouse=True)
def _with_a_fork_server(_with_a_cache_of_their_own):
    """Start it outside any test's folder, since that folder is deleted when the test passes."""
    multiprocessing.forkserver.ensure_running()


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Makes a folder once for all the processes of a parallel run."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, make):
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                make(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return made


@pytest.fixture(scope="session")
def sdk(once):
    """The root of the miniature SDK's edition 3 or 4, inside a folder that is laid out as an image."""

    def root(edition):
        image = once(f"image-{edition}", lambda folder: miniature.build(folder / "usr/local", edition))
        return image / f"usr/local/corex-{miniature.VERSIONS[edition]}"

    return root


@pytest.fixture(scope="session")
def report_of(once):
    def scanned(name, *arguments):
        def scan(folder):
            done = cli("scan", *arguments, "-o", folder)
            assert done.returncode == 0, done.stderr

        return once(f"report-{name}", scan)

    return scanned


@pytest.fixture(scope="session")
def report3(sdk, report_of):
    return report_of("3", "--sdk", sdk(3), "--python", sys.executable)


@pytest.fixture(scope="session")
def report4(sdk, report_of):
    return report_of("4", "--sdk", sdk(4), "--python", sys.executable)


@pytest.fixture(scope="session")
def corex_dumps(report_of):
    return report_of("dumps", shared("corex/nm-3.2.3"))


@pytest.fixture(scope="session")
def torch_python():
    return stack("torch-cpu/bin/python")


@pytest.fixture(scope="session")
def torch_report(report_of, torch_python):
    return report_of("torch", "--python", torch_python)


@pytest.fixture(scope="session")
def vllm6(report_of):
    return report_of("vllm6", stack("wheels/vllm-0.6.3*"))


@pytest.fixture(scope="session")
def vllm8(report_of):
    return report_of("vllm8", stack("wheels/vllm-0.8.5*"))


@pytest.fixture(scope="session")
def vllm17(report_of):
    return report_of("vllm17", stack("wheels/vllm-0.17.0*"))


@pytest.fixture(scope="session")
def vllm35(report_of):
    return report_of("vllm35", stack("wheels/vllm-0.35.0*"))
