"""Scripts that run in a child interpreter. They import nothing of ixprobe, and need only what the stack has.

`ask_interpreter` prints an interpreter's version and search path, and `ask_driver` what the CUDA driver reports.
`import_packages` imports the stack and describes its modules and ops. `run_trials` runs the trials of `doctor`, whose
scripts are in `ixprobe_trials/`. `guard` starts another script so that the user's code cannot run. These must work on
Python 3.8.

The rest need Python 3.10: `verify_kernels` with `ixprobe_verify/`, the fixed parts of `bind`'s code in `generated/`,
and `hook/`, which `ixprobe record` loads into the user's own processes.
"""

from pathlib import Path


def path_of(name: str) -> str:
    """Return the path of one of these scripts, given its name without `.py`."""
    return str(Path(__file__).with_name(f"{name}.py"))
