"""What a compiled module or op library offers, read from its machine code. `reading.py` is the way in."""
