"""Scripts that run in a child interpreter. They use only the standard library, and nothing of ixprobe.

`ask_interpreter` prints an interpreter's version and search path, and `ask_driver` what the CUDA driver reports.
`import_packages` imports the stack and describes its modules and ops. `run_trials` runs the trials of `doctor`,
whose scripts are in `ixprobe_trials/`. `guard` starts another script so that the
user's code cannot run. These must work on Python 3.8. `hook/` is what `ixprobe record` loads into the user's own
processes, on Python 3.10 and later.
"""

from pathlib import Path


def path_of(name: str) -> str:
    """Return the path of one of these scripts, given its name without `.py`."""
    return str(Path(__file__).with_name(f"{name}.py"))
