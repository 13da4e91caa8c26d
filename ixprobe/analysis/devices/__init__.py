"""The accelerators of a host, and whether a library has code for them.

`selection.py` chooses the devices that the stack uses, and gives the architecture of each after any override by an
environment variable. `compatibility.py` compares those architectures with the machine code and PTX in a library.
"""
