"""Running probes over a source."""
