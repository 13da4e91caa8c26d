"""Analyse x86_64 and aarch64 machine code without running it.

`image.py` lays out a shared object as the loader would. `operands.py` finds calls and address loads by their bytes,
and `references.py` builds a call graph from them. `interpreter.py` emulates one path through a function (a "walk"):
`blocks.py` cuts the code into basic blocks, and `branch_lookahead.py` helps to pick a side when a condition is unknown.
`arm.py`, `x86.py` and `x86_shuffles.py` emulate single instructions, behind the interface in `processor.py`.
They work on the partly known values of `values.py` and the emulated memory of `memory.py`.
"""
