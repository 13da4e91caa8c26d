"""An operation of your own: squash logits into the range from -cap to cap."""

import torch

CASES = {"tokens": [7, 1, 65], "hidden": [128, 75], "cap": [30.0, 50.0]}
LARGE_CASES = [{"tokens": 257, "hidden": 4096}]


def softcap(x: torch.Tensor, cap: float) -> torch.Tensor:
    return (torch.tanh(x.float() / cap) * cap).to(x.dtype)


def inputs(case):
    return {"x": case.randn(case.tokens, case.hidden, scale=case.cap), "cap": case.cap}


def out(x):
    return x.new_empty(x.shape)


def sizes(x):
    return {"dtype": x.dtype, "tokens": x.shape[0], "hidden": x.shape[1]}
