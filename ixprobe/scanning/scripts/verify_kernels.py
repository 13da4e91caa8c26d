"""Run in the stack's interpreter: `python verify_kernels.py PLAN.json`. The work is in the package beside this file."""

import importlib
import sys

if __name__ == "__main__":
    sys.path.append(sys.path.pop(0))  # the other scripts in this folder must hide none of the user's modules
    importlib.import_module("ixprobe_verify.supervisor").main()
