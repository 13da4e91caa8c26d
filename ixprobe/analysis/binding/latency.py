"""Latency at any token count, from measured points."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Point:
    """Without a latency, the curve gives no answer for these tokens."""

    tokens: int
    latency_ms: float | None
    basis: Literal["measured", "interpolated", "extrapolated", "disabled"] | None


def estimate(curve: Mapping[int, float], tokens: int) -> Point:
    """Straight between neighbours; beyond either end, on the line through the origin."""
    if tokens in curve:
        return Point(tokens, curve[tokens], "measured")
    measured = sorted(curve)
    place = bisect.bisect(measured, tokens)
    if 0 < place < len(measured):
        left, right = measured[place - 1], measured[place]
        return Point(
            tokens, curve[left] + (curve[right] - curve[left]) * ((tokens - left) / (right - left)), "interpolated"
        )
    end = measured[-1 if place else 0]
    if not tokens or not end or not curve[end] > 0:
        return Point(tokens, None, None)
    rate = end / curve[end]
    return Point(tokens, tokens / rate if rate else curve[end], "extrapolated")
