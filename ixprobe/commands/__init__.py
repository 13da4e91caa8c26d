"""The commands of the CLI, one folder each.

In a command's folder, `__init__` holds its public Python function, `cli` its flags, and `view` the blocks of its
output. Most have a `question` module, which computes the result and prints nothing. Imports are made inside
functions, so that starting one command does not load the code of all the others.
`main` finds the folders and runs the CLI. The commands share `common` (options and printing), `inputs` (opening
or scanning a report), `ignore_file`, and `scan_flags` with `settings` (profiles and the cache).
"""
