"""Read Python source code without running it.

`syntax` parses a file. `statements`, `branches` and `expressions` convert its syntax tree to the classes in `model`,
which the resolver evaluates; `flow`, `changes`, `annotations`, `snippets` and `lines` help them. `runtime_names` adds
names that the source does not show, and `origins` traces where a value may come from. During a scan, `module_index`
summarizes each module, `registrations` finds its torch ops, and `redaction` removes possible secrets from its source.
`signatures` checks calls against signatures, and `listing` parses the pasted output of `dir()`.
"""
