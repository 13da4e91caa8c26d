"""Container images: their tables of contents, their layers, and how layers stack."""
