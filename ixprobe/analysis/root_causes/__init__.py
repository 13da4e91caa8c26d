"""Turns the faults that a command found into the problems that it reports, one for each root cause.

`reporting.py` is the entry point: it merges equal faults, drops mere consequences, and words what remains.
`blame.py` replaces a fault in a file or a name by the fault of the install that causes it, such as an unmet
requirement, and merges the faults that one change would fix. Where the install shows no such cause,
`package_fixes.py` rewrites the fault's fix as advice on the package to reinstall, rebuild or upgrade.
"""
