"""Readers for ELF files and for text dumps of them."""
