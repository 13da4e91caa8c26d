"""Run the user's command for `ixprobe record`, and collect what ran in it.

`running` copies the hook (`scripts/hook/`) into a temporary folder, puts that folder on PYTHONPATH, and runs the
command. Each Python process of the command then writes its own log there. `logs` turns those logs into the
processes, packages and gaps of a run.
"""
