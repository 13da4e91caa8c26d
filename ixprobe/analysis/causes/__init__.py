"""Every cause that ixprobe names: a Fault subclass with its facts and wording, and the rule that detects it.

For binaries: `files.py` checks a file as a whole, `libraries.py` its dependencies, `symbols.py` one unresolved symbol
(with the lookups in `symbol_search.py`), and `variants.py` the choice among a package's builds. For devices:
`driver.py`, `device_code.py`, `environment.py` for variables and compilers, and `containers.py` for an image on a host.
For installs: `requirements.py`, `flavours.py`, `adapters.py`, `installs.py` and `records.py`;
`analysis/root_causes/blame.py` traces other faults back to these. `python.py`, `dlopen.py`, `raised.py` and
`unconfirmed.py` hold faults that `analysis/python/diagnosis.py`, the loader and `analysis/log_errors/` detect.
A new rule in `files.py` or `symbols.py` goes into that module's `RULES`.
"""
