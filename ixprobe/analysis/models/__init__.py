"""Will this model run on this stack, and how does each of its layers compute?

`config_file` reads the model's config. `following` hands it to the framework's program, a Python file in its profile,
and follows that with `analysis/symbolic/`: the stack's own code finds the class, makes the layers and calls their
kernels. `helpers` has the functions that a program may call. `layers` groups what was reached by the class of layer,
and `faults` has the problems that only a model can have.
"""
