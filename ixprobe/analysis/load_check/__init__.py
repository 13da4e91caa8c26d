"""The check of whether a binary will load on a host.

`single_file.py` takes the best load attempt from `analysis/loader/`, turns its failures into faults by the rules in
`analysis/causes/`, and lists the gaps that could hide another fault. `batch.py` checks several files together: one
file may load only as a dependency of another, or may be an alternative build that its package does not use.
"""
