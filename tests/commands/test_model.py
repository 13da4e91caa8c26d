"""`model` and `init CONFIG`, on real wheels of vllm; `record` and `model` on real transformers."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.tools import ask, cli, refusal, stack, write_files

from ixprobe import InputError
from ixprobe.analysis.models import config_file
from ixprobe.report.reader import checksum

SIZES = {"hidden_size": 1024, "intermediate_size": 2048, "num_hidden_layers": 2, "vocab_size": 1024}
SIZES |= {"num_attention_heads": 8, "num_key_value_heads": 8, "max_position_embeddings": 512, "rms_norm_eps": 1e-5}
LLAMA = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "hidden_act": "silu", **SIZES}
LLAMA |= {"torch_dtype": "float16", "rope_theta": 10000.0, "tie_word_embeddings": False}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
MIXTRAL = {**LLAMA, "architectures": ["MixtralForCausalLM"], "model_type": "mixtral", **EXPERTS}
AWQ = {**LLAMA, "quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True}}
BERT = {**SIZES, "architectures": ["BertModel"], "model_type": "bert", "hidden_act": "gelu", "torch_dtype": "float16"}
BERT |= {"layer_norm_eps": 1e-12, "type_vocab_size": 2}
DEEPSEEK = {**LLAMA, "architectures": ["DeepseekV3ForCausalLM"], "model_type": "deepseek_v3", "torch_dtype": "bfloat16"}
DEEPSEEK |= {
    "q_lora_rank": 1536,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
}
DEEPSEEK |= {"n_routed_experts": 16, "n_shared_experts": 1, "num_experts_per_tok": 2, "n_group": 4, "topk_group": 2}
DEEPSEEK |= {
    "first_k_dense_replace": 0,
    "moe_intermediate_size": 256,
    "norm_topk_prob": True,
    "topk_method": "noaux_tc",
}
DEEPSEEK |= {"scoring_func": "sigmoid", "routed_scaling_factor": 2.5}


def saved(values, folder="model"):
    return write_files(Path(folder), {"config.json": json.dumps(values)})


def statuses(answer):
    return {layer["name"]: layer["status"] for layer in answer["layers"]}


def test_a_config_is_found_as_people_have_it():
    text = json.dumps(LLAMA, indent=1)
    files = {"a/config.json": "\ufeff" + text.replace("\n", "\r\n"), "hub/refs/main": "abc\n"}
    files |= {"hub/snapshots/abc/config.json": text, "hub/snapshots/old/config.json": "{}"}
    write_files(Path(), files)
    assert [config_file.read(Path(path)).values for path in ("a", "a/config.json", "hub")] == [LLAMA] * 3
    own_code = saved({"auto_map": {"AutoModelForCausalLM": "modeling_x.XForCausalLM"}})
    assert config_file.read(own_code).architectures == ["XForCausalLM"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1", "not JSON"),
        ("[]", "no JSON object"),
        (json.dumps({**LLAMA, "text_config": {"hidden_size": "1024"}}), "hidden_size is text"),
        ('{"name": "left-pad"}', "no model's config"),
        ('{"model_type": "llama"}', "names no class"),
        ('{"architectures": ["A"], "num_hidden_layers": 1000000}', "limit"),
    ],
)
def test_a_file_that_is_no_config_is_refused(text, words):
    assert words in refusal("model", write_files(Path(), {"config.json": text}))


KEYS = st.sampled_from(["architectures", "auto_map", "model_type", "text_config", "depth", "AutoModel"])
VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=3), lambda v: st.lists(v) | st.dictionaries(KEYS, v))


@settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES))
def test_any_json_is_a_config_or_is_refused(values):
    try:
        assert config_file.read(saved(values)).architectures
    except InputError as error:
        assert "config.json" in str(error)


@pytest.mark.stacks
def test_only_the_models_that_need_a_missing_op_are_broken(vllm6):
    report = Path(shutil.copytree(vllm6, "report"))
    for table in [*report.glob("ops/*"), *report.glob("native/*")]:
        before = table.read_bytes()
        table.write_bytes(before.replace(b"topk_softmax", b"TOPK_SOFTMAX").replace(b"swap_blocks", b"SWAP_BLOCKS"))
        index = (report / "report.yaml").read_text().replace(checksum(before), checksum(table.read_bytes()))
        (report / "report.yaml").write_text(index)
    code, llama = ask("model", saved(LLAMA), "-r", report)
    assert code == 0 and llama["class"] == "vllm.model_executor.models.llama.LlamaForCausalLM"
    assert statuses(llama).items() >= {"RMSNorm": "native", "Attention": "native", "QKVParallelLinear": "torch"}.items()
    (warning,) = llama["problems"]
    assert warning["severity"] == "warning" and "swapped out" in warning["details"][0]
    code, mixtral = ask("model", saved(MIXTRAL), "-r", report)
    assert code == 1 and mixtral["problems"][0]["name"] == "_moe_C::topk_softmax"
    assert statuses(mixtral)["FusedMoE"] == "broken" and "SiluAndMul" not in statuses(mixtral)
    assert cli("init", "model/config.json", "-r", report).returncode == 0
    routing = yaml.safe_load(Path("kernels.yaml").read_text())["kernels"]["topk_softmax"]
    assert routing["cases"]["experts"] == [4] and routing["replaces"] == ["torch.ops._moe_C.topk_softmax"]


@pytest.mark.stacks
def test_limits_back_ends_and_absent_architectures(vllm6):
    def first_problem(values, *flags):
        code, answer = ask("model", saved(values), "-r", vllm6, *flags)
        assert code == 1
        return answer["problems"][0]

    assert "size of 2" in first_problem(LLAMA, "--tensor-parallel", "3")["fix"]
    assert "capability" in first_problem(AWQ, "--assume", "capability=7.0")["summary"]
    assert "Head size" in first_problem({**LLAMA, "head_dim": 72})["summary"]
    assert "Qwen2MoeForCausalLM" in first_problem({**LLAMA, "architectures": ["Qwen3MoeForCausalLM"]})["nearest"]
    layers = ask("model", saved(LLAMA), "-r", vllm6, "--assume", "capability=7.0")[1]["layers"]
    assert [layer["uses"] for layer in layers if layer["name"] == "Attention"] == [["XFormersImpl"]]


@pytest.mark.stacks
@pytest.mark.parametrize("config", [LLAMA, BERT], ids=["second engine", "first engine"])
def test_a_vllm_with_two_engines_uses_the_one_that_supports_the_model(vllm8, config):
    code, answer = ask("model", saved(config), "-r", vllm8, "--platform", "cuda")
    assert code == 0 and statuses(answer)["Attention"] == "native"


@pytest.mark.stacks
def test_a_layer_that_each_block_changes_is_made_anew_for_each(vllm17):
    """This release's DeepSeek sets the dtype of each block's gate, and a gate refuses that a second time."""
    code, answer = ask("model", saved(DEEPSEEK), "-r", vllm17, "--platform", "cuda")
    assert (code, answer["problems"]) == (0, []) and "GateLinear" in statuses(answer)


@pytest.mark.stacks
def test_a_new_vllm_is_followed_to_its_kernels_on_one_screen(vllm35):
    done = cli("model", saved(MIXTRAL), "-r", vllm35, "--platform", "cuda")
    assert done.returncode == 0 and done.stdout.startswith("should run")
    assert "triton  RoutedExperts" in done.stdout and "native  Attention" in done.stdout
    assert len(done.stdout.splitlines()) <= 24 and max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.stacks
def test_a_model_of_the_transformers_back_end_has_its_sure_layers_and_limits(vllm35):
    code, answer = ask("model", saved(LLAMA), "-r", vllm35, "--platform", "cuda")
    assert code == 3 and answer["class"].endswith(".TransformersForCausalLM")
    assert statuses(answer)["Attention"] == "native" and "RMSNorm" not in statuses(answer)
    code, answer = ask("model", saved(LLAMA), "-r", vllm35, "--platform", "cuda", "--tensor-parallel", "3")
    assert (code, answer["problems"][0]["cause"]) == (1, "limit")


def compressed(layout, weights, activations=None):
    group = {"targets": ["Linear"], "weights": weights, "input_activations": activations}
    return {"quant_method": "compressed-tensors", "format": layout, "config_groups": {"all": group}, "ignore": ["head"]}


INT4 = compressed("pack-quantized", {"num_bits": 4, "group_size": 128})
BY_TOKEN = {"type": "float", "strategy": "token", "dynamic": True}
FP8 = compressed("float-quantized", {"type": "float", "strategy": "channel"}, BY_TOKEN)


@pytest.mark.stacks
@pytest.mark.parametrize(
    ("quantisation", "scheme", "kernel"),
    [(INT4, "CompressedTensorsWNA16", "machete"), (FP8, "CompressedTensorsW8A8Fp8", "cutlass_scaled_mm")],
    ids=["int4", "fp8"],
)
@pytest.mark.parametrize("release", ["vllm6", "vllm17"])
def test_only_the_scheme_of_a_compressed_checkpoint_counts(request, release, quantisation, scheme, kernel):
    report = request.getfixturevalue(release)
    code, answer = ask(
        "model", saved({**LLAMA, "quantization_config": quantisation}), "-r", report, "--platform", "cuda"
    )
    (layer,) = [layer for layer in answer["layers"] if layer["name"] == "QKVParallelLinear"]
    assert (code, layer["status"], layer["uses"]) == (0, "native", ["CompressedTensorsLinearMethod", scheme])
    assert kernel in layer["reason"] and not any("fp4" in end["name"] for end in layer["ends"])


@pytest.mark.stacks
@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"num_key_value_heads": None}, "TypeError"),
        ({"num_key_value_heads": 0}, "ZeroDivisionError"),
        ({"rope_scaling": {"rope_type": "llama3", "factor": 8.0}}, "KeyError"),
    ],
)
def test_a_config_with_a_bad_value_is_not_said_to_run(vllm6, changes, error):
    code, answer = ask("model", saved({**LLAMA, **changes}), "-r", vllm6)
    assert code == 3 and any(f"seems to raise {error}" in gap["reason"] for gap in answer["gaps"])


@pytest.mark.stacks
def test_a_config_is_read_with_its_class_from_transformers(report_of):
    transformers = stack("vllm-python/lib/*/site-packages/transformers")
    report = report_of("vllm6-and-transformers", stack("wheels/vllm-0.6.3*"), transformers)
    code, answer = ask("model", saved(LLAMA), "-r", report, "--framework", "transformers", "--platform", "cuda")
    assert code == 0 and statuses(answer)["LlamaRMSNorm"] == "torch"
    without_experts = {**LLAMA, "architectures": ["MixtralForCausalLM"]}
    code, answer = ask("model", saved(without_experts), "-r", report, "--platform", "cuda")
    assert code == 3 and any("reads the key num_local_experts" in gap["reason"] for gap in answer["gaps"])


@pytest.mark.stacks
def test_record_names_what_transformers_warns_of_with_the_cause_that_it_hides():
    program = Path(__file__).parents[1] / "oracles/tiny_transformers.py"
    write_files(Path("site"), {"fla/__init__.py": "raise ImportError('undefined symbol: _ZN3c10')"})
    command = [stack("vllm-python/bin/python"), program, "Qwen3Next", "eager"]
    done = cli("record", "--no-kernels", "-o", "run.yaml", "--", *command, env={"PYTHONPATH": "site"})
    why = {one["instead_of"]: one["why"] for one in yaml.safe_load(Path("run.yaml").read_text())["fallbacks"]}
    assert len(why) == done.stderr.count("is falling back") + 1 == 5
    assert why["causal_conv1d.causal_conv1d_fn"] == "causal_conv1d is not installed"
    assert "undefined symbol" in why["fla.chunk_gated_delta_rule"]
    assert "sdpa" in why["torch.nn.functional.scaled_dot_product_attention"]
