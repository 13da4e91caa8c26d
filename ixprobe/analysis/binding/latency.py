"""Estimate the latency at any token count from measured points."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Point:
    """The latency at one token count, and how it was obtained. Both are None if the curve gives no estimate."""

    tokens: int
    latency_ms: float | None
    basis: Literal["measured", "interpolated", "extrapolated", "disabled"] | None


def estimate(curve: Mapping[int, float], tokens: int) -> Point:
    """Return the latency at `tokens`. `curve` maps each measured token count to its latency in milliseconds.

    Between two measured points the latency is interpolated linearly. Outside them, the throughput of the nearest
    point is taken to be constant.
    """
    if tokens in curve:
        return Point(tokens, curve[tokens], "measured")
    measured = sorted(curve)
    index = bisect.bisect(measured, tokens)
    if 0 < index < len(measured):
        left, right = measured[index - 1], measured[index]
        fraction = (tokens - left) / (right - left)
        return Point(tokens, curve[left] + (curve[right] - curve[left]) * fraction, "interpolated")
    nearest = measured[-1] if index else measured[0]
    if not tokens or not nearest or not curve[nearest] > 0:
        return Point(tokens, None, None)
    tokens_per_ms = nearest / curve[nearest]
    latency = tokens / tokens_per_ms if tokens_per_ms else curve[nearest]
    return Point(tokens, latency, "extrapolated")
