"""Manifests of small real kernels, and the torch that runs them."""

import json
import os
import subprocess
from pathlib import Path

from support.tools import ask, stack, write_files

FEW_CASES = {"dtype": "float16", "tokens": [3, 64, 65], "hidden": 16}


def torch_python():
    return stack("torch-cpu/bin/python")


def project(kernels, files=None, folder="project", **more):
    """Write a manifest and the files beside it, and return the manifest's path."""
    text = json.dumps({"version": 1, "kernels": kernels, **more}, indent=1)
    return write_files(Path(folder).absolute(), {"kernels.yaml": text, **(files or {})}) / "kernels.yaml"


def from_file(*functions):
    return [{"fallback": function, "call": f"mine.py:{function}"} for function in functions]


def verified(manifest, *flags, python=None, **options):
    return ask("verify", manifest, "--python", python or torch_python(), "--device", "cpu", *flags, **options)


def candidates(answer):
    return {each["id"]: each for kernel in answer["kernels"].values() for each in kernel["candidates"]}


def with_torch(program, *arguments, python=None, **environment):
    """Run a program in the stack's interpreter, and return the finished process."""
    write_files(Path(), {"program.py": program})
    command = [python or torch_python(), "-B", "program.py", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def passes(program, *arguments, **options):
    done = with_torch(program, *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]
    return done
