"""Generate the Python that calls the bound kernels: bindings.py, and the plug-in that puts them into a framework.

`serving` lists the candidates that serve each kernel, in order, and `stack_functions` reads their signatures from the
report. `module` writes bindings.py from that, with `conditions` for the tests that pass over a limited candidate.
`replaced` works out the signature of each name in `replaces`, `wrappers` writes a function for each, and `plugin`
gathers the project's files. `files` runs them all, and `code` has what the writers share. The fixed parts are in
`scanning/scripts/generated/`.
"""
