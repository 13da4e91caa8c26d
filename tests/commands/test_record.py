"""`record` under each of its two hooks: the program must not notice it, and the run must tell what happened."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import miniature, pythons
from support.tools import PROJECT, ask, cli, library, refusal, write_files

import ixprobe

pytestmark = pytest.mark.slow

LAYER = """
from torch import nn

try:
    from vllm import _custom_ops as ops
except ImportError:
    ops = None


class Gated(nn.Module):
    def forward(self, x):
        if ops is not None:
            return ops.silu_and_mul(x, x)
        return self.forward_native(x)

    def forward_native(self, x):
        return x
"""
SERVE = """
import multiprocessing, sys

def work():
    from vllm import gated
    tensor = gated.ops and gated.ops.F.rms_norm.__globals__["ops"].Tensor()
    for _ in range(int(sys.argv[2])):
        gated.Gated()(tensor)

if __name__ == "__main__":
    child = multiprocessing.get_context(sys.argv[1]).Process(target=work)
    child.start()
    child.join()
    sys.exit(child.exitcode)
"""
COMPILED = "ixformer._ixformer_torch.silu_and_mul_forward"


@pytest.fixture(params=["3.10", "3.12"])
def python(request):
    return pythons.other(request.param)


@pytest.fixture
def site(once, python):
    def build(folder):
        root = miniature.build(folder, 3, python)
        write_files(miniature.packages_of(root), {"vllm/gated.py": LAYER})
        library(root / "stale/libixformer.so", "int other() { return 0; }")

    return miniature.packages_of(once(f"for-{python.replace('/', '_')}", build) / "corex")


def recorded(python, code, *flags, env=None, **options):
    done = cli("record", "-o", "run.yaml", *flags, "--", python, "-c", code, env=env, **options)
    return done, yaml.safe_load(Path("run.yaml").read_text())


def serve(python, site, *, is_healthy, start="spawn", calls=3, to="run.yaml"):
    """With a stale library on the path, the vendor's module does not load."""
    Path("serve.py").write_text(SERVE)
    environment = {"PYTHONPATH": site, "LD_LIBRARY_PATH": "" if is_healthy else site.parents[2] / "stale"}
    done = cli("record", "-o", to, "--", python, "-B", "serve.py", start, calls, env=environment)
    assert done.returncode == 0, done.stderr
    return done, yaml.safe_load(Path(to).read_text())


@pytest.mark.parametrize("start", ["spawn", "fork"])
def test_a_fallback_in_a_child_is_reported_with_its_reason(python, site, start):
    done, run = serve(python, site, is_healthy=False, start=start)
    (fallback,) = run["fallbacks"]
    assert (fallback["layer"], fallback["took"]) == ("vllm.gated.Gated", "vllm.gated.Gated.forward_native")
    assert fallback["instead_of"].endswith("silu_and_mul_forward") and "undefined symbol" in fallback["why"]
    assert 0 not in fallback["processes"] and "fallback: Gated ran Gated.forward_native" in done.stderr
    screen = cli("show", "run.yaml", env={"COLUMNS": 80}).stdout
    assert "fallback: Gated" in screen and len(screen.splitlines()) <= 24
    jsonschema.validate(run, json.loads((PROJECT / "docs/schemas/run.schema.json").read_text()))


def test_a_healthy_run_has_no_fallback_and_does_not_grow_with_its_length(python, site):
    _, short = serve(python, site, is_healthy=True)
    _, long = serve(python, site, is_healthy=True, calls=200_000)
    (worker,) = [each for each in long["processes"] if each["layers"]]
    assert long["fallbacks"] == [] and COMPILED in worker["compiled"]
    assert any(path.endswith("libixformer.so") for path in worker["libraries"])
    assert worker["calls"] == next(each["calls"] for each in short["processes"] if each["layers"])


def test_trace_and_diff_take_runs(python, site):
    serve(python, site, is_healthy=True, to="good.yaml")
    serve(python, site, is_healthy=False, to="bad.yaml")
    ixprobe.scan(site, output="r")
    for run, has_run in (("good.yaml", True), ("bad.yaml", False)):
        leaves = ask("trace", "Gated", "-r", "r", "--run", run)[1]["leaves"]
        (leaf,) = [each for each in leaves if each["name"] == COMPILED]
        assert (leaf["ran"], leaf["ruled_out"]) == (has_run, False)
    assert {each["ran"] for each in ask("trace", "Gated", "-r", "r")[1]["leaves"]} == {None}
    code, worse = ask("diff", "good.yaml", "bad.yaml")
    assert code == 1 and [each["name"] for each in worse["changes"] if each["breaking"]] == ["vllm.gated.Gated"]
    assert ("removed", COMPILED) in [(each["change"], each["name"]) for each in worse["changes"]]
    assert ask("diff", "bad.yaml", "good.yaml")[0] == 0


def test_used_by_a_run_keeps_what_touches_it(site, python, report3, report4):
    serve(python, site, is_healthy=True)
    everything, touching = (
        ask("diff", report3, report4, *more)[1]["changes"] for more in ([], ["--used-by", "run.yaml"])
    )
    names = " ".join(each["name"] for each in touching)
    assert 0 < len(touching) < len(everything) / 4 and "silu_and_mul" in names and "rms_norm" not in names


def test_streams_and_the_exit_code_pass_through_and_nothing_private_is_kept(python):
    code = "import sys; print(input()); print('careful', file=sys.stderr); prompt = 'hunter2'; sys.exit(7)"
    done, run = recorded(python, code, input="my prompt\n", env={"HF_TOKEN": "hf_abcdefghijklmnop"})
    assert (done.returncode, done.stdout, done.stderr.splitlines()[0]) == (7, "my prompt\n", "careful")
    assert (run["exit_code"], run["program"]) == (7, os.path.basename(python))
    assert not any(word in Path("run.yaml").read_text() for word in ("hunter2", "my prompt", "hf_abc"))


def test_a_secret_in_a_swallowed_import_error_is_left_out(python):
    write_files(Path(), {"leaky.py": "import os\nraise ImportError('bad key ' + os.environ['API_KEY'])"})
    _, run = recorded(python, "try: import leaky\nexcept ImportError: pass", env={"API_KEY": "sk-0123456789abcdef"})
    (failed,) = run["processes"][0]["failed_imports"]
    assert failed["name"] == "leaky" and "bad key" in failed["error"] and "0123456789" not in failed["error"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM])
def test_a_process_that_dies_keeps_its_sightings_and_its_signal(python, number):
    write_files(Path(), {"mine.py": "def work(): pass"})
    done, run = recorded(python, f"import mine, os; mine.work(); os.kill(os.getpid(), {number:d})", "--package", "mine")
    assert done.returncode == run["exit_code"] == -number
    assert (run["processes"][0]["functions"], run["processes"][0]["ended"]) == (["mine.work"], False)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(python, send):
    code = (
        "import signal, sys, time; seen = []; signal.signal(2, lambda *_: seen.append(1)); print(flush=True)\n"
        "signal.alarm(50)\n"
        "while not seen: time.sleep(0.01)\n"
        "time.sleep(1); sys.exit(40 + len(seen))"
    )
    command = [sys.executable, "-m", "ixprobe", "record", "--", python, "-c", code]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as recording:
        recording.stdout.readline()
        time.sleep(0.2)
        send(recording.pid, signal.SIGINT)
        assert recording.wait(60) == 41


def test_the_programs_sitecustomize_and_path_stay(python):
    write_files(Path(), {"own/sitecustomize.py": "mark = 'mine'"})
    code = "import sys, sitecustomize; print(sitecustomize.mark, sys.path)"
    done, run = recorded(python, code, env={"PYTHONPATH": "own"})
    plain = subprocess.run(
        [python, "-c", code], capture_output=True, text=True, env={**os.environ, "PYTHONPATH": "own"}
    )
    assert done.stdout == plain.stdout and done.stdout.startswith("mine") and len(run["processes"]) == 1


def test_a_fault_in_the_hook_does_not_fail_the_program(python):
    write_files(Path(), {"mine.py": "def work(): return 5"})
    code = "import os, mine; os.open = None; print(mine.work())"
    done, _ = recorded(python, code, "--package", "mine")
    assert (done.returncode, done.stdout) == (0, "5\n")


def test_a_program_that_is_not_seen_is_a_gap():
    cli("record", "-o", "run.yaml", "--", sys.executable, "-I", "-c", "pass")
    assert "no Python process was seen" in ask("show", "run.yaml")[1]["gaps"][0]["reason"]


def test_bad_requests_lose_nothing():
    Path("notes.yaml").write_text("mine: 1\n")
    assert "no ixprobe run" in refusal("record", "-o", "notes.yaml", "--", "touch", "ran")
    assert Path("notes.yaml").read_text() == "mine: 1\n" and not Path("ran").exists()
    assert "no-such-program" in refusal("record", "--", "no-such-program")
    cli("record", "-o", "run.yaml", "--", sys.executable, "-c", "pass")
    text = Path("run.yaml").read_text()
    Path("saved.yaml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert ask("show", "saved.yaml")[1]["processes"] == ask("show", "run.yaml")[1]["processes"]
    Path("cut.yaml").write_text(text[:-9])
    Path("newer.yaml").write_text(text.replace("version: 1", "version: 2"))
    assert "cut.yaml" in refusal("show", "cut.yaml") and "format 2" in refusal("show", "newer.yaml")
