"""The verbs, a folder each: `__init__` is its Python function, `cli` its flags, `view` its screen."""
