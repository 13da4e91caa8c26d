"""Each question gives the same problems cold, warm, and from a stored scan, however many modules a package has."""

import random

import pytest
from support.installs import Install
from support.tools import ask, scanned, write_files

pytestmark = pytest.mark.slow

USES_TORCH = "namespace c10 { void set_device(int); } void use() { c10::set_device(0); }"
# Each may be added to vllm: the files, and a line of a user's that then fails.
DAMAGES = [
    (
        {"vllm/_custom_ops.py": "from vllm import kernels\ndef norm(x): kernels.gone(x)"},
        "import vllm._custom_ops as o; o.norm(1)",
    ),
    ({"vllm/serve.py": "from helper import gone"}, "import vllm.serve"),
    ({"vllm/broken.py": "def f(:"}, "from vllm.kernels import nothing"),
    (
        {"vllm/patches.py": "from vllm import kernels\ndef f(n): setattr(kernels, n, 1)"},
        "import vllm.kernels as k; k.norm",
    ),
    ({"vllm/call.py": "import helper\ndef go(): helper.fits(1, 2)"}, "import vllm.call; vllm.call.go()"),
]


def random_install(folder, seed):
    rng, install = random.Random(seed), Install(folder)
    chosen = rng.sample(DAMAGES, 3)
    files = {name: text for damage, _ in chosen for name, text in damage.items()}
    files |= {f"vllm/filler{number}.py": "" for number in range(rng.choice([0, 260]))}
    torch = install.torch("2.7.0+cpu", parameter=rng.choice(["int", "int", "signed char"]))
    install.vllm(USES_TORCH, *torch, requires=["helper>=1"], files={"vllm/kernels.py": "def silu(x): pass", **files})
    install.add("helper", rng.choice(["0.9", "1.0"]), {"helper/__init__.py": "def fits(x): pass"})
    return install, chosen[0][1]


@pytest.mark.parametrize("seed", range(5))
def test_cold_warm_and_stored_answers_agree(tmp_path, seed):
    install, line = random_install(tmp_path, seed)
    install.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    mine = write_files(tmp_path / "mine", {"use.py": line}) / "use.py"
    report = scanned("--python", install.python, "--no-cache", "--trials", to=tmp_path / "report", cwd=install.work)
    for question in (
        ["doctor"],
        ["explain", install.log_of(line)],
        ["check", mine],
        ["check", install.site / "vllm/_C.abi3.so"],
    ):
        cold = install.ask(*question, "--no-cache")
        install.ask(*question)
        warm, stored = install.ask(*question), ask(*question, "-r", report)
        answers = [(code, answer["problems"]) for code, answer in (cold, warm, stored)]
        assert answers[0] == answers[1] == answers[2], question


def test_doctor_sees_that_an_import_has_stopped_working(tmp_path):
    install = Install(tmp_path)
    table = write_files(tmp_path, {"kernels.table": ""}) / "kernels.table"
    install.add("vllm", "0.9.0", {"vllm/__init__.py": f"import os\nassert os.system('test -e {table}') == 0"})
    assert install.ask("doctor")[0] == 0
    table.unlink()
    assert install.ask("doctor")[0] == 1
