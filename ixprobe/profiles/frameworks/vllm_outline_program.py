"""The sure parts of a model that vllm serves through its Transformers back end. `model` follows this file.

That back end lets transformers build the model, traces it with torch.fx, and swaps in vllm's layers where a pattern
fits. Reading cannot tell which patterns do. But each model has vllm's embedding, attention, linear layer and head.
"""

from typing import Any

from ixprobe_model import cannot_tell, only_when, tensor
from torch_program import run_alone

# The back end's classes that generate text from text. The others have encoders or poolers of their own.
OUTLINED = ("TransformersForCausalLM", "TransformersMoEForCausalLM")


def _add_attention(model: Any, configs: Any) -> None:
    from vllm.model_executor.layers.attention import Attention
    from vllm.model_executor.layers.linear import RowParallelLinear

    config = configs.model_config
    head_size = config.get_head_size()
    model.attention = Attention(
        num_heads=config.get_num_attention_heads(configs.parallel_config),
        num_kv_heads=config.get_num_kv_heads(configs.parallel_config),
        head_size=head_size,
        scale=head_size**-0.5,
        cache_config=configs.cache_config,
        quant_config=configs.quant_config,
        logits_soft_cap=getattr(config.hf_text_config, "attn_logit_softcapping", None),
        prefix="model.layers.0.self_attn.attn",
    )
    model.projection = RowParallelLinear(
        config.hf_text_config.num_attention_heads * head_size,
        config.get_hidden_size(),
        bias=False,
        quant_config=configs.quant_config,
        prefix="model.layers.0.self_attn.o_proj",
    )


def make_outline(cls: Any, configs: Any) -> Any:
    """Return an object of the back end's class that holds only the sure layers."""
    from vllm.model_executor.layers.logits_processor import LogitsProcessor
    from vllm.model_executor.layers.vocab_parallel_embedding import ParallelLMHead, VocabParallelEmbedding

    cannot_tell("vllm's Transformers back end chooses its other layers, such as norms and experts, only when it starts")
    model = object.__new__(cls)
    config = configs.model_config
    words, hidden = config.get_vocab_size(), config.get_hidden_size()
    model.embedding = VocabParallelEmbedding(words, hidden)
    is_causal = getattr(config.hf_text_config, "is_causal", True) is not False
    if is_causal and not config.use_mla:  # otherwise tracing chooses the class of attention too
        _add_attention(model, configs)
    model.lm_head = ParallelLMHead(words, hidden, quant_config=configs.quant_config, prefix="lm_head")
    model.logits_processor = LogitsProcessor(words)
    return model


def run_outline(model: Any) -> None:
    only_when("", lambda: model.logits_processor(model.lm_head, tensor()))
    for part in model.children():
        run_alone(part, "")
