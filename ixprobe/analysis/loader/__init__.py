"""A model of glibc's dynamic loader. It works on reports and runs nothing.

`files.py` answers what is at a path on the scanned host, and `objects.py` which symbols one library exports.
`search.py` finds a dependency in the order of ld.so(8). `process.py` loads libraries as dlopen does, and binds their
imports. `attempt.py` lists what did not resolve in one load, and asks `unread_providers.py` whether a library that was
not read could provide a symbol. `scenarios.py` is the entry point: it tries each way that a file may be loaded, such as
after `import torch` or after the libraries that its package preloads (`preloads.py`), and returns the best attempt.
"""
