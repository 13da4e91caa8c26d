"""A container image as a source of files."""
