"""Every operation once more, from torch's own kernels or in plain loops. It runs in the stack's interpreter."""

import itertools

import torch
from torch.nn import functional


def _gated(activation, x):
    width = x.shape[-1] // 2
    return (activation(x[:, :width].float()) * x[:, width:]).to(x.dtype)


def silu_and_mul(x):
    return _gated(torch.nn.SiLU(), x)


def gelu_and_mul(x):
    return _gated(lambda gate: gate * torch.special.ndtr(gate), x)


def gelu_tanh_and_mul(x):
    return _gated(torch.nn.GELU("tanh"), x)


def rms_norm(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


def fused_add_rms_norm(x, residual, weight, eps):
    residual += x
    x[:] = rms_norm(residual, weight, eps)


def rotary_embedding(positions, query, key, head_size, cos_sin_cache, is_neox):
    turn = torch.complex(*cos_sin_cache[positions].float().chunk(2, dim=-1))[:, None]
    pairs = turn.shape[-1]
    for tensor in (query, key):
        part = tensor.unflatten(1, (-1, head_size))[..., : 2 * pairs]
        part = part.unflatten(-1, (2, pairs)).transpose(-1, -2) if is_neox else part.unflatten(-1, (pairs, 2))
        part.copy_(torch.view_as_real(torch.view_as_complex(part.float().contiguous()) * turn))


def linear(x, weight, bias):
    return (x.double() @ weight.double().T + (0 if bias is None else bias)).to(x.dtype)


def _attend(query, key, value, scale, causal):
    by_head = [tensor.transpose(0, 1)[None] for tensor in (query, key, value)]
    result = functional.scaled_dot_product_attention(*by_head, scale=scale, is_causal=causal, enable_gqa=True)
    return result[0].transpose(0, 1)


def attention(query, key, value, starts, scale, causal):
    spans = [slice(start, end) for start, end in itertools.pairwise(starts.tolist())]
    return torch.cat([_attend(query[span], key[span], value[span], scale, causal) for span in spans])


def reshape_and_cache(key, value, key_cache, value_cache, slots):
    for token, slot in enumerate(slots.tolist()):
        if slot >= 0:
            block, offset = divmod(slot, key_cache.shape[2])
            key_cache[block, :, offset] = key[token]
            value_cache[block, :, offset] = value[token]


def paged_attention(query, key_cache, value_cache, block_tables, lengths, scale):
    rows = []
    for row, table, length in zip(query, block_tables.tolist(), lengths.tolist(), strict=True):
        key = torch.cat([key_cache[block].transpose(0, 1) for block in table])[:length]
        value = torch.cat([value_cache[block].transpose(0, 1) for block in table])[:length]
        rows.append(_attend(row[None], key, value, scale, causal=False))
    return torch.cat(rows)


def topk_softmax(logits, k, renormalize):
    ids = logits.float().argsort(descending=True)[:, :k]
    if renormalize:
        return logits.float().gather(1, ids).softmax(-1), ids.int()
    return logits.float().log_softmax(-1).gather(1, ids).exp(), ids.int()


def group_gemm(x, weights, counts):
    experts = torch.repeat_interleave(counts.long())
    return torch.stack([linear(row, weights[expert], None) for row, expert in zip(x, experts, strict=True)])


def moe_token_index(ids, experts):
    order = sorted(range(ids.numel()), key=ids.flatten().tolist().__getitem__)
    positions = torch.empty(ids.numel(), dtype=torch.int32)
    positions[order] = torch.arange(ids.numel(), dtype=torch.int32)
    return positions, torch.bincount(ids.flatten(), minlength=experts).int()


def moe_expand(x, positions, k):
    return x.new_empty(len(positions), x.shape[1]).index_copy_(0, positions.long(), x.repeat_interleave(k, dim=0))


def moe_combine(x, positions, weights):
    bags = positions.long().view(weights.shape)
    return functional.embedding_bag(bags, x.float(), per_sample_weights=weights, mode="sum").to(x.dtype)


def fused_moe(x, gate_up, down, weights, ids):
    positions, counts = moe_token_index(ids, len(down))
    inner = silu_and_mul(group_gemm(moe_expand(x, positions, ids.shape[1]), gate_up, counts))
    return moe_combine(group_gemm(inner, down, counts), positions, weights)


def moe_align_block_size(ids, experts, block, sorted_choices, block_experts, padded_count):
    blocks = 0
    for expert in ids.unique():
        for choices in (ids.flatten() == expert).nonzero().flatten().flip(0).split(block):
            sorted_choices[blocks * block : blocks * block + len(choices)] = choices
            block_experts[blocks] = expert
            blocks += 1
    padded_count[0] = blocks * block


def moe_block_gemm(x, weights, result, routing_weights, ids, sorted_choices, block_experts, padded_count, *options):
    """As vllm's Triton kernel does it: by the tables, and not by `ids`."""
    is_weighted, choices_per_row, block = options
    for expert, choices in zip(block_experts, sorted_choices[: padded_count[0]].split(block), strict=False):
        choices = choices[choices < ids.numel()].long()
        product = x[choices // choices_per_row].float() @ weights[expert].float().T
        scale = routing_weights.flatten()[choices, None] if is_weighted else 1
        result.flatten(0, 1)[choices] = (product * scale).to(result.dtype)
