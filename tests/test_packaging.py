"""ixprobe as a stranger gets it: by the README, from a wheel or a git URL, and as a bundle."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from support.kernels import FEW_CASES, project, torch_python
from support.tools import PROJECT, cli, lacking_lines, run, sessions_in

import ixprobe

pytestmark = pytest.mark.slow

COMMANDS = (
    "doctor record fleet init scan show find trace check explain diff bind build alltoall probes model verify".split()
)


def test_the_readme_shows_real_output(tmp_path):
    for folder in ("reports", "examples"):
        (tmp_path / folder).symlink_to(PROJECT / folder)
    sessions = sessions_in(PROJECT / "README.md")
    assert len(sessions) >= 4
    for command, shown in sessions:
        printed = cli(*shlex.split(command)[1:], env={"IXPROBE_REPORT": "reports/examples/miniature-3.2.3"}).stdout
        assert lacking_lines(shown, printed) == []


def test_links_in_the_docs_lead_somewhere():
    pages = [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)\)", page.read_text())]
    assert len(links) > 15 and [link for link in links if not link.exists()] == []


def test_help_version_and_completion():
    for command in COMMANDS:
        assert f"Example: ixprobe {command}" in cli(command, "--help").stdout
    assert cli("--version").stdout == f"ixprobe {ixprobe.__version__}\n"
    completing = {"_IXPROBE_COMPLETE": "complete_bash", "COMP_WORDS": "ixprobe tr", "COMP_CWORD": 1}
    assert cli(env=completing).stdout.split() == ["trace"]


def test_the_public_names():
    assert set(ixprobe.__all__) == {
        *COMMANDS,
        "list_probes",
        "settings",
        "InputError",
        "Probe",
        "ProbeContext",
        "__version__",
    } - {"probes"}


def test_the_ci_examples_run(tmp_path, sdk):
    github, gitlab = (
        yaml.safe_load((PROJECT / f"examples/ci/{name}.yml").read_text()) for name in ("github", "gitlab")
    )
    lines = [step["run"] for step in github["jobs"]["ixprobe"]["steps"] if "run" in step] + gitlab["ixprobe"]["script"]
    environment = {**os.environ, "COREX_HOME": str(sdk(3)), "GITHUB_STEP_SUMMARY": "summary.md"}
    script = f'ixprobe() {{ {shlex.quote(sys.executable)} -m ixprobe "$@"; }}; ixprobe scan -o ci/baseline.tar.gz\n'
    run("sh", "-ec", script + "\n".join(lines), env=environment)
    assert "0 changes" in (tmp_path / "summary.md").read_text() and "0 changes" in (tmp_path / "diff.html").read_text()


@pytest.fixture
def clone(tmp_path):
    """The project's files as a fresh repository."""
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "dist", "reports")
    folder = shutil.copytree(PROJECT, tmp_path / "clone", ignore=unwanted)
    run(
        "sh",
        "-ec",
        "git init -q; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm all",
        cwd=folder,
    )
    return folder


@pytest.fixture
def oldest_python():
    return os.environ.get("IXPROBE_TEST_PYTHON310") or pytest.skip("IXPROBE_TEST_PYTHON310 names no Python 3.10")


def assert_doctor_and_verify_work(command, **options):
    kernel = {"cases": FEW_CASES, "candidates": [{"fallback": "torch", "call": "reference"}]}
    manifest = project({"silu_and_mul": kernel})
    assert "1 passed" in run(*command, "verify", manifest, "--python", torch_python(), "--device", "cpu", **options)
    assert run(*command, "doctor", "--python", torch_python(), **options).startswith("healthy")


@pytest.mark.stacks
def test_make_scan_and_installs_from_a_wheel_and_a_git_url(clone, tmp_path, oldest_python):
    assert "checked: " in run("make", "scan", f"PYTHON={oldest_python}", cwd=clone)
    pip, command = clone / ".venv/bin/pip", clone / ".venv/bin/ixprobe"
    run(pip, "wheel", "-q", "--no-deps", "-w", "wheels", clone)
    for source in (*tmp_path.glob("wheels/*.whl"), f"git+{clone.as_uri()}"):
        run(pip, "install", "-q", "--force-reinstall", "--no-deps", source)
        assert " libraries" in run(command, "scan", "--skip", "devices", "-o", "r")
        assert "</html>" in run(command, "show", "r", "--format", "html")
        assert not list(clone.glob(".venv/lib/*/site-packages/probes"))
        assert_doctor_and_verify_work([command])


@pytest.mark.stacks
def test_the_bundle_runs_on_310_without_pip_or_network(clone, tmp_path, sdk, oldest_python):
    bundle = run(sys.executable, clone / "tools/bundle.py", "3.10", os.uname().machine, "dist").split()[-1]
    run(oldest_python, "-m", "venv", "--without-pip", "bare")
    offline = ["unshare", "--net"] if subprocess.run(["unshare", "--net", "true"]).returncode == 0 else []
    command, environment = [*offline, "bare/bin/python", bundle], {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    assert "traced functions broken, 0 gaps" in run(
        *command, "scan", "--sdk", sdk(3), "--python", sys.executable, env=environment
    )
    assert "cuinferTopK" in run(*command, "find", "topk", env=environment)
    assert_doctor_and_verify_work(command, env=environment)
