"""Bytes in, typed records out."""
