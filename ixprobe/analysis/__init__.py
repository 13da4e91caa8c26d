"""The analyses that the commands share. They draw conclusions from a scanned report, and from a log or the user's code.

`loader/` simulates the dynamic loader, and `load_check/` uses it to tell whether a file will load. `python/` follows
calls through Python source. `lookups/` finds symbols, ops and kernels, `packages/` describes installed distributions,
and `devices/` matches device code to GPUs. `causes/` defines each kind of fault and the rule that detects it, and
`root_causes/` groups faults into problems with fixes. The others each serve one kind of question: `health/` checks
a whole stack, `log_errors/` explains the errors in a log, `user_code/` checks the user's code against a stack,
`binding/` turns a manifest into bindings, and `runs/` reads a recorded run.
"""
