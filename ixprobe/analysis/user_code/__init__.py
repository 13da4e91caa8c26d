"""Check the user's own code against a stack before it is built or run: Python, C++ source and object files.

`code` reads the given paths, `check` runs the check for each kind of file, and `findings` holds the results. For
Python, `project` joins the user's modules and the stack's in one graph. `python` checks imports, calls and patches,
`members` checks attributes and overrides, `patches` what is patched in, and `overlays` files to be copied over the
stack's. `vendor_calls` lists the vendor functions that are called, for `init`. `cxx_declarations` (with `cxx_types`)
compares declared functions with the stack's exports, and `object_files` does so for the undefined symbols of object
files. Both use `symbols` to diagnose a symbol that is not exported.
"""
