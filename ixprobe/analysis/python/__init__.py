"""Static analysis of Python packages: follow each call to the kernel, op or error at its end, without running code.

`resolver` evaluates an expression to the `values` that it may have on the target `platform`, and `memo` caches them.
Its rules are in `namespaces`, `classes`, `containers`, `logic`, `call_results`, `standard_library`, `frameworks` and
`class_replacements`, which call each other through `evaluator`. `graph` builds the call graph from these values, with
`leaves` for its types, `mismatches` for doubtful calls, and `compiled_leaves`, `kernels` and `loadability` for compiled
code. `chains` walks it from a name, such as one of the `entry_points`; `trees` formats the result, `chain_check` judges
it and `diagnosis` finds the fault. `names` looks up a dotted name, and `uses` finds the failing lines of a module.
"""
