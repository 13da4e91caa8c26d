"""Symbolic execution: follow a program's statements in order, with the values that are known, and run none of them.

The resolver in `analysis/python/` says what a name is, and what may happen on any call. This package adds what one
particular program does: which objects its constructors make, and which calls they then reach. A value that cannot be
known is `Opaque`, and both sides of a test on it are followed. Absent names, base classes, the platform, plug-ins and
the ends of calls all come from the resolver and its graph, so `trace` and `model` judge them alike.

`objects` has the values, and `operators` what Python does with them. `Executor` is built in layers, each a subclass of
the one before: `machine`, `expressions`, `statements`, `scopes`, `classes` and `executor`. `library` models the
builtins, and `stand_ins` loads the profiles' replacements for code that cannot be followed.
"""
