"""The checks of a whole stack, which `doctor` runs.

A fault is an error only if using the stack must hit it; `needed.py` decides which modules and libraries that covers.
`install.py` checks the driver, the device code and the distributions. `binaries.py` checks that each extension loads.
`imports.py` explains the imports that failed in the scan, and finds uses of other packages that would fail.
`report_problems.py` collects the shorter list of problems that `scan` stores and `show` prints.
"""
