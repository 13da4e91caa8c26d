"""Check the user's own code against a stack before it is built or run: Python, C++ source and object files.

`code` reads the given paths, `check` runs the check for each kind of file, and `findings` holds the results. For
Python, `project` joins the user's modules and the stack's in one graph. `python` checks imports and calls, `members`
attributes and overrides, `patch_targets` the names that are patched, `patches` what is patched in, and `overlays` files
to be copied over the stack's. `use_sites` tells whether a guard excuses a failing line. `vendor_calls` lists the vendor
functions that are called, for `init`. `cxx_declarations` (with `cxx_types`) compares declared functions with the
stack's exports, and `object_files` does so for the undefined symbols of object files. Both use `symbols` to diagnose a
symbol that is not exported.
"""
