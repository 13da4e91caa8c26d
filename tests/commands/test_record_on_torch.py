"""`record` with the real torch, against a plain run of torch's profiler."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support import miniature
from support.tools import cli, run, stack, write_files

from ixprobe.profiles import families

pytestmark = pytest.mark.stacks

LAYER = """
import torch

try:
    from vllm import _custom_ops as ops
except ImportError:
    ops = None


class Gated(torch.nn.Module):
    def forward(self, x):
        if ops is not None:
            return ops.silu_and_mul(x, x)
        return self.forward_native(x)

    def forward_native(self, x):
        return torch.nn.functional.silu(x[..., :4]) * x[..., 4:]
"""
SERVE = """
import collections, json, multiprocessing, sys

def work():
    import torch
    from vllm.gated import Gated
    def steps():
        for _ in range(50):
            Gated()(torch.ones(2, 8))
    if sys.argv[1] == "plain":
        return steps()
    with torch.profiler.profile() as profile:
        steps()
    print(json.dumps(collections.Counter(event.name for event in profile.events())))

if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=work)
    child.start()
    child.join()
    sys.exit(child.exitcode)
"""


@pytest.fixture(params=["torch-cpu-3.10", "torch-cpu-3.12"])
def python(request):
    return stack(f"{request.param}/bin/python")


@pytest.fixture
def environment(sdk):
    """The miniature's packages, but for its torch. Its module does not load beside the real one."""
    for name in ("vllm", "ixformer"):
        shutil.copytree(miniature.packages_of(sdk(3)) / name, Path("site", name))
    write_files(Path(), {"site/vllm/gated.py": LAYER, "serve.py": SERVE})
    return {"PYTHONPATH": str(Path("site").absolute())}


def test_a_fallback_in_a_spawned_child_with_the_profilers_own_counts(python, environment):
    done = cli("record", "-o", "run.yaml", "--", python, "serve.py", "plain", env=environment)
    recorded = yaml.safe_load(Path("run.yaml").read_text())
    assert done.returncode == 0 and [each["took"] for each in recorded["fallbacks"]] == [
        "vllm.gated.Gated.forward_native"
    ]
    (worker,) = [each for each in recorded["processes"] if each["layers"]]
    expected = json.loads(run(python, "serve.py", "profiled", env=environment))
    assert {op["name"]: op["count"] for op in worker["ops"]} == expected and expected["aten::silu"] == 50


def test_the_programs_own_profiler_still_works(python, environment):
    done = cli("record", "-o", "run.yaml", "--", python, "serve.py", "profiled", env=environment)
    assert json.loads(done.stdout)["aten::silu"] == 50 and "ran torch's profiler itself" in done.stderr


def test_torch_compile_gives_the_same_result(python, environment):
    code = (
        "import torch; from vllm.gated import Gated; x = torch.arange(8.0)\n"
        "print(torch.compile(Gated(), backend='aot_eager', fullgraph=True)(x).equal(Gated()(x)))"
    )
    assert cli("record", "--", python, "-c", code, env=environment).stdout == "True\n"


@pytest.mark.parametrize("build", ["torch-cpu", "torch-cuda"])
def test_every_op_of_a_bare_torch_is_known_as_its_own(build):
    listing = "import torch; print(*{schema.name for schema in torch._C._jit_get_all_schemas()})"
    ops = run(stack(build) / "bin/python", "-c", listing).split()
    assert len(ops) > 1000 and [op for op in ops if not families.is_torchs_op(op)] == []
