"""Lookups in a report that several commands and analyses share.

`exports` searches the exported symbols, and `ops` the registered torch ops; each also decides whether a name that it
did not find is absent or unknown. `reach` follows a compiled function's call graph to the vendor symbols and device
kernels that it can call. `linker_flags` gives the flags that link a library, and `changes` holds the types in which
`diff` collects the differences between two reports.
"""
