"""bindings.py and the plug-in, run by real torch and installed by real pip."""

import shutil
import zipfile
from pathlib import Path

import pytest
from support.kernels import FEW_CASES, from_file, passes, project, torch_python, verified, with_torch
from support.tools import ask, cli, refusal, run, scanned, stack, venv, write_files

pytestmark = pytest.mark.stacks

MINE = """
import torch
from helper import calls

def picky(x, weight, eps):
    calls.append("picky")
    assert len(x) <= 64 and x.is_contiguous()
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)

def slow(x, weight, eps):
    calls.append("slow")
    __import__("time").sleep(0.002)
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)
"""
FILES = {"mine.py": MINE, "helper.py": "calls = []\n"}


def environment_on(base, files=(), distributions=()):
    """Return the interpreter of a new environment that also sees the packages of a stack."""
    python, site = venv(Path("env").absolute())
    folders = [stack(f"{name}/lib/*/site-packages") for name in (*base, "torch-cpu")]
    write_files(site, {"stack.pth": "".join(f"{folder}\n" for folder in folders), **dict(files)})
    for name, version in dict(distributions).items():
        info = {"METADATA": f"Name: {name}\nVersion: {version}\n", "top_level.txt": name}
        write_files(site / f"{name}-{version}.dist-info", info)
    return python, site


def bind_and_install(manifest, python, report):
    assert verified(manifest, python=python)[0] == 0
    code, answer = ask("bind", manifest, "-r", report)
    assert code == 0, answer
    run(python, "-m", "pip", "install", "--no-index", manifest.parent / "bindings/plugin")
    shutil.rmtree(manifest.parent)  # the plug-in needs none of it


def test_a_call_goes_to_the_fastest_that_takes_it_eagerly_and_compiled():
    manifest = project({"rms_norm": {"cases": FEW_CASES, "candidates": from_file("slow", "picky")}}, FILES)
    verified(manifest)
    ask("bind", manifest, "-r", scanned("--python", torch_python()))
    program = """
import torch, bindings, helper
weight = torch.randn(16).half()
inputs = [torch.randn(tokens, width).half()[:, :16] for tokens, width in [(5, 16), (900, 16), (5, 32), (70, 16)]]
compiled = torch.compile(bindings.rms_norm, fullgraph=True, dynamic=True, backend="aot_eager")
for function in (bindings.rms_norm, compiled):
    helper.calls.clear()
    for x in inputs:
        assert torch.equal(function(x, weight, 1e-5), torch.nn.functional.rms_norm(x, (16,), weight, 1e-5))
    assert helper.calls == ["picky", "slow", "slow", "slow"], helper.calls
"""
    log = passes(program, PYTHONPATH=str(manifest.parent / "bindings")).stderr
    assert log.count("falling back to slow, since picky refuses calls where tokens is above 64") == 1


VLLM = {
    "vllm/__init__.py": "",
    "vllm/_custom_ops.py": """
def rms_norm(out, input, weight, epsilon): raise NotImplementedError
def rotary_embedding(positions, query, key, head_size, cos_sin_cache, is_neox, inverse=False): return "the stack's"
def reshape_and_cache(key, value, key_cache, value_cache, slot_mapping, kv_cache_dtype, k_scale: float, v_scale): ...
""",
    "vllm/layer.py": "from vllm._custom_ops import rms_norm as norm\n",
}
REFERENCE = [{"fallback": "torch", "call": "reference"}]


def test_the_plugin_takes_the_place_of_functions_and_ops_and_refuses_another_stack():
    python, site = environment_on([], VLLM, {"vllm": "0.6.3"})
    kernels = {
        "rms_norm": {
            "replaces": ["vllm._custom_ops.rms_norm", "torch.ops._C.rms_norm"],
            "candidates": from_file("slow"),
        },
        "rotary_embedding": {"replaces": "vllm._custom_ops.rotary_embedding", "candidates": REFERENCE},
        "reshape_and_cache": {"replaces": "vllm._custom_ops.reshape_and_cache", "candidates": REFERENCE},
    }
    manifest = project({name: kernel | {"cases": {"tokens": 3}} for name, kernel in kernels.items()}, FILES)
    bind_and_install(manifest, python, scanned("--python", python))
    program = """
import torch, vllm.layer
from importlib.metadata import entry_points
from vllm import _custom_ops as ops
for entry in 2 * list(entry_points(group="vllm.general_plugins")):
    entry.load()()
x, weight = torch.randn(2, 3, 16), torch.randn(16)
for norm in (vllm.layer.norm, torch.ops._C.rms_norm, torch.compile(ops.rms_norm, fullgraph=True, backend="aot_eager")):
    out = torch.empty_like(x)
    norm(out, x, weight, epsilon=1e-5)
    torch.testing.assert_close(out, torch.nn.functional.rms_norm(x, (16,), weight, 1e-5))
assert ops.rotary_embedding(*[None] * 6, inverse=True) == "the stack's"
key, keys, values = torch.randn(1, 2, 8), torch.zeros(3, 2, 2, 16, 4), torch.zeros(3, 2, 8, 16)
ops.reshape_and_cache(key, key, keys, values, torch.tensor([21]), "auto", 1.0, 1.0)
assert torch.equal(keys[1, :, :, 5].flatten(1), key[0]) and torch.equal(values[1, :, :, 5], key[0])
"""
    passes(program, python=python)
    write_files(site, {"vllm-0.6.3.dist-info/METADATA": "Name: vllm\nVersion: 0.7.0\n"})
    assert "made for vllm 0.6.3, and this stack has 0.7.0" in with_torch(program, python=python).stderr


def test_bind_overwrites_and_removes_only_what_it_wrote_and_names_stay_data():
    python, _ = environment_on([], VLLM, {"vllm": "0.6.3"})
    report = scanned("--python", python, "--static")
    hostile = '"""\'); open("injected", "w") #'
    kernel = {"candidates": [{"fallback": hostile, "call": f"{hostile}/mine.py:slow"}]}
    files = {f"{hostile}/{name}": text for name, text in FILES.items()}
    manifest = project({"class": {"operation": "rms_norm", "replaces": "vllm._custom_ops.rms_norm", **kernel}}, files)
    plugin = write_files(manifest.parent / "bindings/plugin", {"pyproject.toml": "mine", "notes": "mine"})
    assert "did not write it" in refusal("bind", manifest, "-r", report)
    (plugin / "pyproject.toml").unlink()
    assert [cli("bind", manifest, "-r", report, *flags).returncode for flags in ([], ["--check"])] == [0, 0]
    passes("import bound_kernels; bound_kernels.register()", python=python, PYTHONPATH=str(plugin))
    assert not Path("injected").exists()
    cli("bind", project({"rms_norm": kernel}), "-r", report)
    assert [path.name for path in plugin.iterdir()] == ["notes"]


LAYERS = """
import multiprocessing, torch

def worker():
    from vllm.config import VllmConfig, set_current_vllm_config, DeviceConfig
    from vllm.model_executor.layers.activation import SiluAndMul
    from vllm.model_executor.layers.layernorm import RMSNorm
    from vllm.model_executor.layers.rotary_embedding import RotaryEmbedding
    from vllm.plugins import load_general_plugins
    load_general_plugins()
    config = VllmConfig(device_config=DeviceConfig("cpu"))
    config.compilation_config.custom_ops = ["all"]
    with set_current_vllm_config(config):
        norm, activation = RMSNorm(64), SiluAndMul()
        rotary = RotaryEmbedding(32, 32, 128, 10000, True, torch.float32)
    norm.weight.data.normal_()
    x, y, positions = torch.randn(5, 64), torch.randn(5, 64), torch.arange(5) * 7
    calls = [(norm, x), (norm, x, y), (activation, x), (rotary, positions, x, y)]
    names = ["rms_norm", "fused_add_rms_norm", "silu_and_mul", "rotary_embedding"]
    import counted
    for layer, *arguments in calls:
        expected = layer.forward_native(*(tensor.clone() for tensor in arguments))
        for forward in (layer, layer.forward_cuda, layer.forward_oot):
            torch.testing.assert_close(forward(*(tensor.clone() for tensor in arguments)), expected)
    assert counted.calls == [name for name in names for _ in range(3)], counted.calls

if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=worker)
    child.start()
    child.join()
    raise SystemExit(child.exitcode)
"""
COUNTING = """
import counted, others

def __getattr__(name):
    return lambda *arguments: counted.calls.append(name) or getattr(others, name)(*arguments)
"""


def test_the_layers_of_real_vllm_run_the_bound_kernels_in_a_spawned_child():
    python, _ = environment_on(["vllm-python"])
    names = ["rms_norm", "fused_add_rms_norm", "silu_and_mul", "rotary_embedding"]
    kernels = {
        name: {"cases": {"tokens": 3}, "replaces": f"torch.ops._C.{name}", "candidates": from_file(name)}
        for name in names
    }
    others = Path(__file__).parent.with_name("support").joinpath("other_implementations.py").read_text()
    manifest = project(kernels, {"mine.py": COUNTING, "counted.py": "calls = []\n", "others.py": others})
    bind_and_install(manifest, python, scanned("--python", python, "--only", "packages"))
    passes(LAYERS, python=python)


# vllm 0.6.3's own MoE layer, whose three kernels are sent to ixformer as on CoreX 3.2.3. That lacks all three.
TO_IXFORMER = """
import ixformer.functions as ixf_F

def topk_softmax(topk_weights, topk_ids, token_expert_indicies, gating_output):
    ixf_F.vllm_moe_topk_softmax(topk_weights, topk_ids, token_expert_indicies, gating_output)

def moe_align_block_size(topk_ids, num_experts, block_size, sorted_token_ids, experts_ids, count):
    ixf_F.vllm_moe_align_block_size(topk_ids, num_experts, block_size, sorted_token_ids, experts_ids, count)

def invoke_fused_moe_kernel(A, B, C, A_scale, B_scale, weights, ids, rows, experts, count, weighted, k, config, **_):
    ixf_F.vllm_invoke_fused_moe_kernel(A, B, C, weights, ids, rows, experts, count, weighted, k, config["BLOCK_SIZE_M"])

def silu_and_mul(out, x):
    ixf_F.silu_and_mul(x, out)
"""
MOE_LAYER = """
import torch
from vllm.model_executor.layers.fused_moe.fused_moe import fused_experts, fused_topk

class FusedMoE(torch.nn.Module):
    def forward(self, x, gate_up, down, logits, k):
        weights, ids = fused_topk(x, logits, k, True)
        return fused_experts(x, gate_up, down, weights, ids)
"""
MOE_PROGRAM = """
import torch
from importlib.metadata import entry_points
from vllm.model_executor.layers.fused_moe.layer import FusedMoE
for entry in entry_points(group="vllm.general_plugins"):
    entry.load()()
x, logits, gate_up, down = torch.randn(9, 32), torch.randn(9, 4), torch.randn(4, 48, 32) / 6, torch.randn(4, 32, 24) / 5
expected = torch.zeros_like(x)
for token, (chosen, experts) in enumerate(zip(*logits.topk(2))):
    for weight, expert in zip(chosen.softmax(0), experts):
        gate, up = (gate_up[expert] @ x[token]).chunk(2)
        expected[token] += weight * down[expert] @ (torch.nn.functional.silu(gate) * up)
torch.testing.assert_close(FusedMoE()(x, gate_up, down, logits, 2), expected)
"""


def stack_without_moe_kernels():
    layers = "vllm/model_executor/layers"
    with zipfile.ZipFile(stack("wheels/vllm-0.6.3*")) as wheel:
        real = wheel.read(f"{layers}/fused_moe/fused_moe.py").decode()
    real += "\ndef invoke_fused_moe_kernel(*given, **named):\n    ops.invoke_fused_moe_kernel(*given, **named)\n"
    real += "\ndef get_moe_configs(*_):\n    return None\n"
    silu = "import torch\ndef silu_and_mul(x, out):\n    gate, up = x.chunk(2, -1)\n"
    silu += "    out.copy_(torch.ops.aten.silu(gate) * up)\n"
    packages = ["vllm", "vllm/model_executor", layers, f"{layers}/fused_moe", "ixformer"]
    files = {f"{package}/__init__.py": "" for package in packages} | {
        f"{layers}/fused_moe/fused_moe.py": real,
        f"{layers}/fused_moe/layer.py": MOE_LAYER,
        "vllm/_custom_ops.py": TO_IXFORMER,
        "vllm/envs.py": "VLLM_FUSED_MOE_CHUNK_SIZE = 32768\n",
        "vllm/logger.py": "from logging import getLogger as init_logger\n",
        "vllm/platforms.py": "current_platform = None\n",
        "triton/__init__.py": "jit = lambda function: function\ncdiv = lambda a, b: -(-a // b)\n",
        "triton/language.py": "constexpr = dtype = float16 = bfloat16 = None\n",
        "ixformer/functions.py": silu,
    }
    return environment_on([], files, {"vllm": "0.6.3", "ixformer": "3.2.3"})[0]


def test_init_verify_and_bind_mend_a_moe_layer_with_no_code_by_hand():
    python = stack_without_moe_kernels()
    before = scanned("--python", python, to="before")
    assert ask("trace", "FusedMoE", "-r", before)[0] == 1
    assert "vllm_moe_topk_softmax" in with_torch(MOE_PROGRAM, python=python).stderr
    manifest = Path("project/kernels.yaml").absolute()
    assert cli("init", "-r", before, "-o", manifest).returncode == 0
    bind_and_install(manifest, python, before)
    for flags in ([], ["--static"]):
        code, answer = ask("trace", "FusedMoE", "-r", scanned("--python", python, *flags, to="after"))
        assert (code, answer["problems"]) == (0, []), flags
    assert ask("doctor", "--python", python)[1]["problems"] == []
    passes(MOE_PROGRAM, python=python)
    write_files(Path(), {"program.py": MOE_PROGRAM})
    cli("record", "-o", "run", "--", python, "program.py")
    answer = ask("show", "run")[1]
    assert (len(answer["bound"]), answer["fallbacks"]) == (3, [])
