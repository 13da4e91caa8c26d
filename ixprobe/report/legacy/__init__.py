"""Report format 1."""
