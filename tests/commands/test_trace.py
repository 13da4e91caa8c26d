"""`trace` on the user's platform, through a framework's ways of dispatching, on one screen."""

from pathlib import Path

import pytest
from support.tools import ask, causes, cli, refusal, scanned, venv, write_files

import ixprobe

pytestmark = pytest.mark.slow

VLLM = {
    "vllm/__init__.py": "",
    "vllm/k.py": "".join(f"def {name}(): pass\n" for name in "cuda rocm hopper switched plain vendor".split()),
    "vllm/envs.py": "import os\nenvironment_variables = {'VLLM_FAST': lambda: bool(int(os.getenv('VLLM_FAST', '0')))}\n"
    "def __getattr__(name): return environment_variables[name]()",
    "vllm/platforms/__init__.py": "def __getattr__(name): pass",
    "vllm/model_executor/__init__.py": "",
    "vllm/model_executor/layers/__init__.py": "",
    "vllm/model_executor/layers/activation.py": """
from vllm import envs, k
from vllm.platforms import current_platform
class SiluAndMul:
    @classmethod
    def register_oot(cls, replacement): return replacement
    def forward(self, x):
        if current_platform.is_rocm():
            return k.rocm(), k.only_on_rocm()
        if current_platform.has_device_capability(90):
            k.hopper()
        if envs.VLLM_FAST:
            k.switched()
        if x.is_quantised:
            k.only_if_quantised()
        k.cuda()
""",
}
PLUGIN = {
    "plugin/__init__.py": "from vllm import k\nfrom vllm.model_executor.layers.activation import SiluAndMul\n"
    "def register(): return 'plugin.Platform'\nclass Platform: pass\n"
    "@SiluAndMul.register_oot\nclass Vendors(SiluAndMul):\n def forward(self, x): k.vendor()",
    "plugin-1.dist-info/METADATA": "Name: plugin\nVersion: 1\n",
    "plugin-1.dist-info/entry_points.txt": "[vllm.platform_plugins]\nnpu = plugin:register",
}
PLAIN_INPUT = ("--assume", "x.is_quantised=false")


@pytest.fixture
def source():
    return write_files(Path("src"), VLLM)


def ends(report, *flags, name="SiluAndMul"):
    leaves = ask("trace", name, "-r", report, *flags)[1]["leaves"]
    return {leaf["name"].rpartition(".")[2] for leaf in leaves if not leaf["ruled_out"]}


def test_the_platform_and_assumptions_rule_ways_out(source):
    assert ends(source) == {"rocm", "only_on_rocm", "hopper", "only_if_quantised", "cuda"}
    assert ends(source, "--platform", "rocm") == {"rocm", "only_on_rocm"}
    on_cuda = ("--platform", "cuda", *PLAIN_INPUT)
    assert ends(source, *on_cuda, "--assume", "capability=8.0", "--assume", "VLLM_FAST=1") == {"switched", "cuda"}
    code, answer = ask("trace", "SiluAndMul", "-r", source, *on_cuda)
    (leaf,) = [leaf for leaf in answer["leaves"] if leaf["name"] == "vllm.k.only_on_rocm"]
    assert (code, leaf["status"], leaf["ruled_out"]) == (0, "missing", True) and "is cuda" in leaf["ruled_out_by"]


def test_bad_flags(source):
    assert "did you mean cuda" in refusal("trace", "SiluAndMul", "-r", source, "--platform", "cdua")
    assert "NAME=VALUE" in refusal("trace", "SiluAndMul", "-r", source, "--assume", "VLLM_FAST")
    assert (
        "no condition on the way tests it" in cli("trace", "SiluAndMul", "-r", source, "--assume", "VLLM_FSAT=1").stdout
    )


def test_a_host_tells_its_platform_its_switches_and_no_key():
    python, site = venv("env")
    write_files(
        site, {**VLLM, "torch/__init__.py": "", "torch-2.dist-info/METADATA": "Name: torch\nVersion: 2.9.0+cu128"}
    )
    environment = {"VLLM_FAST": "1", "VLLM_API_KEY": "1", "VLLM_URL": "https://me:s3cret@host"}
    report = scanned("--python", python, "--static", "--skip", "devices", env=environment)
    assert ends(report, *PLAIN_INPUT) == {"hopper", "switched", "cuda"}
    assert ask("trace", "SiluAndMul", "-r", report)[1]["platform"] == {
        "value": "cuda",
        "source": "torch is 2.9.0+cu128",
    }
    stored = (report / "python.yaml").read_text()
    assert "s3cret" not in stored and "VLLM_API_KEY: null" in stored


def test_a_summary_has_an_error_only_where_the_platform_must_go(source):
    wrappers = {"vllm/_custom_ops.py": "from vllm import k\ndef idle(): k.never_called()"}
    report = scanned(write_files(source, wrappers))
    on_cuda, on_rocm = (ask("show", report, "--platform", name)[1] for name in ("cuda", "rocm"))
    assert [(each["name"], each["severity"]) for each in on_cuda["problems"]] == [
        ("vllm.k.only_if_quantised", "warning")
    ]
    assert [(each["name"], each["severity"]) for each in on_rocm["problems"]] == [("vllm.k.only_on_rocm", "error")]
    assert ask("trace", "vllm._custom_ops.idle", "-r", report)[0] == 1


def test_bind_takes_the_platform(source):
    Path("kernels.yaml").write_text(
        "kernels: {silu: {candidates: [{python: vllm.model_executor.layers.activation.SiluAndMul}]}}"
    )
    assert [
        ask("bind", "kernels.yaml", "-r", source, "--platform", name, *PLAIN_INPUT)[0] for name in ("cuda", "rocm")
    ] == [0, 1]


def test_a_platform_plug_in_replaces_a_layer_only_where_it_is_in_charge(source):
    write_files(source, PLUGIN)
    assert ends(source) == ends(source, "--platform", "npu") == {"vendor"}
    assert "vendor" not in ends(source, "--platform", "cuda")


def test_an_entry_point_follows_its_class_or_is_a_gap(source):
    layers = source / "vllm/model_executor/layers"
    (layers / "activation.py").rename(layers / "moved.py")
    assert [chain["name"] for chain in ask("show", source)[1]["chains"]] == [
        "vllm.model_executor.layers.moved.SiluAndMul.forward"
    ]
    (layers / "moved.py").write_text("")
    (layers / "activation.py").write_text("")
    assert [gap["subject"].rpartition(".layers.")[2] for gap in ask("show", source)[1]["gaps"]] == [
        "activation.SiluAndMul.forward"
    ]


def test_implementations_of_an_op_and_layers_from_a_factory(source):
    model = """
from vllm import k
from vllm.platforms import current_platform
def register_op(f): pass
def make_layers(count, layer_fn): pass
@register_op
def norm(): k.plain()
@norm.register_impl("c", supported=current_platform.is_cuda())
def _(): k.cuda()
@norm.register_impl("hip", supported=current_platform.is_rocm())
def _(): k.rocm()
class Layer:
    def forward(self): norm()
class Model:
    def __init__(self): self.first, self.last, self.layers = make_layers(2, layer_fn=lambda prefix: Layer())
    def forward(self):
        for layer in self.layers[self.first:]: layer()
"""
    write_files(source, {"vllm/model.py": model})
    assert ends(source, "--platform", "cuda", name="Model") == {"plain", "cuda"}


def test_the_calls_into_an_unscanned_package_are_one_open_leaf():
    text = (
        "try:\n import vendor\nexcept ImportError:\n vendor = None\ndef run():\n if vendor: vendor.a(); vendor.sub.b()"
    )
    code, answer = ask("trace", "p.run", "-r", write_files(Path("p"), {"__init__.py": text}))
    assert code == 3 and [(each["name"], each["calls"]) for each in answer["leaves"]] == [
        ("vendor", ["vendor.a", "vendor.sub.b"])
    ]


def fits_one_screen(done):
    lines = (done.stdout + done.stderr).splitlines()
    return len(lines) <= 60 and all(len(line) <= 80 for line in lines if not line.startswith("report: "))


def test_a_wide_chain_fits_one_screen_and_to_shows_one_way():
    names = [f"kernel_with_a_rather_long_name_{number}" for number in range(300)]
    kernels = "import triton\n" + "".join(f"@triton.jit\ndef {name}(): pass\n" for name in names)
    calls = "".join(f" if x == {number}: k.{name}[1](); k.{name}_is_gone()\n" for number, name in enumerate(names))
    folder = write_files(Path("p"), {"k.py": kernels, "__init__.py": f"from . import k\ndef run(x):\n{calls}"})
    done = cli("trace", "p.run", "-r", folder)
    assert done.stdout.startswith("Broken: p.run") and fits_one_screen(done)
    assert [each["name"] for each in ask("trace", "p.run", "-r", folder, "--to", "*_name_77")[1]["leaves"]] == [
        f"p.k.{names[77]}"
    ]
    assert "if x == 77" in cli("trace", "p.run", "-r", folder, "--to", "*_name_77").stdout.replace("\n      ", " ")


def test_the_dangling_call_of_corex_3_is_in_the_first_ten_lines(report3):
    assert "vllm_moe_topk_softmax" in "".join(cli("trace", "FusedMoE", "-r", report3).stdout.splitlines()[:10])


RUNS = {
    "RMSNorm": {"rms_norm", "fused_add_rms_norm"},
    "SiluAndMul": {"silu_and_mul"},
    "RotaryEmbedding": {"rotary_embedding"},
    "Attention": {"varlen_fwd", "reshape_and_cache_flash"},
    "the MoE layer": {"topk_softmax", "fused_moe_kernel", "moe_align_block_size", "moe_sum"},
}
RUNS["Qwen3MoeForCausalLM"] = set().union(*RUNS.values())


@pytest.mark.stacks
@pytest.mark.parametrize("layer", RUNS)
@pytest.mark.parametrize(("report", "moe"), [("vllm8", "FusedMoE"), ("vllm17", "FusedMoE"), ("vllm35", "MoERunner")])
def test_real_layers_reach_their_ops(request, report, moe, layer):
    result = ixprobe.trace(layer.replace("the MoE layer", moe), report=request.getfixturevalue(report), platform="cuda")
    left = [leaf for leaf in result.leaves if not leaf.ruled_out]
    assert RUNS[layer] <= {leaf.name.rpartition(".")[2] for leaf in left if leaf.status in ("native", "triton")}
    assert sum(leaf.status == "unknown" for leaf in left) <= 0.15 * len(left)
    foreign = {leaf.name for leaf in left if leaf.name.startswith(("torch.ops._rocm_C", "torch.ops._xpu_C"))}
    # 0.8.5 chooses this op by the device's name, which only a run can tell.
    assert foreign <= ({"torch.ops._rocm_C.paged_attention"} if report == "vllm8" else set())


@pytest.mark.stacks
@pytest.mark.parametrize("report", ["vllm8", "vllm17", "vllm35"])
def test_a_healthy_wheel_has_no_error(request, report):
    assert not causes(ask("show", request.getfixturevalue(report))[1])


@pytest.mark.stacks
def test_a_whole_model_fits_one_screen(vllm17):
    assert fits_one_screen(cli("trace", "Qwen3MoeForCausalLM", "-r", vllm17))


@pytest.mark.parametrize(("body", "ends"), [("native.silu()", ["pkg._C.silu"]), ("pass", ["pkg._C"])])
def test_a_missing_module_is_an_end_only_if_no_call_names_it(body, ends):
    write_files(Path("src"), {"pkg/__init__.py": "", "pkg/ops.py": f"import pkg._C as native\ndef run(): {body}"})
    code, answer = ask("trace", "pkg.ops.run", "-r", "src")
    assert code == 1
    assert [leaf["name"] for leaf in answer["leaves"] if leaf["status"] == "missing"] == ends
