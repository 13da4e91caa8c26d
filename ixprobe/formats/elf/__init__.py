"""ELF files: their layout, dynamic tables and search paths."""
