"""Python packages: their outlines, and following calls through them."""
