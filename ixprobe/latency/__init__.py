"""Measured latencies: their files, and the curves through them."""
