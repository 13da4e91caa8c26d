"""Breaks real environments with pip, runs the commands that `doctor` prints, and then runs the program again.

    python benchmarks/broken_environments.py [NAME…]

`pip check` is the peer. The bases are built once, in .stacks/bases, and need about 9 GB.
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from timing import PROJECT

IXPROBE = Path(sys.executable).with_name("ixprobe")
BASES_FOLDER = PROJECT / ".stacks/bases"
BASES = {
    "hf": "torch==2.13.0 transformers==5.27.1 accelerate==1.16.0 peft==0.22.0",
    "ort": "onnxruntime==1.32.0 onnx==1.24.0 opencv-python-headless==5.1.0.95",
    "jax": "jax flax",
    "cuda": "torch==2.14.1 numpy",
}
MOST_ROUNDS = 2  # of `doctor` and its commands


@dataclass(frozen=True)
class Case:
    name: str
    base: str
    breaking: list[str]  # arguments for pip, or Python after `-c`
    program: str
    culprits: str  # any of these distributions is a right answer


CUT_IN_HALF = (
    "-c import importlib.util, pathlib\n"
    "file = pathlib.Path(importlib.util.find_spec('transformers').origin).with_name('modeling_utils.py')\n"
    "text = file.read_bytes(); file.unlink(); file.write_bytes(text[: len(text) // 2])"
)
USES_A_MODEL = "from transformers import LlamaForCausalLM"
CASES = [
    Case(
        "opencv-removed",
        "ort",
        ["install opencv-python==5.1.0.95", "uninstall -y opencv-python"],
        "import cv2; cv2.resize",
        "opencv-python-headless",
    ),
    Case("old-librosa", "ort", ["install librosa==0.9.2"], "import librosa", "setuptools librosa"),
    Case(
        "cpu-over-gpu",
        "ort",
        ["uninstall -y onnxruntime", "install onnxruntime-gpu", "install onnxruntime"],
        "import onnxruntime; assert 'CUDAExecutionProvider' in onnxruntime.get_available_providers()",
        "onnxruntime onnxruntime-gpu",
    ),
    Case("new-tokenizers", "hf", ["install tokenizers==1.0.1"], USES_A_MODEL, "tokenizers"),
    Case("old-torchaudio", "hf", ["install --no-deps torchaudio==2.9.1"], "import torchaudio", "torchaudio"),
    Case("old-xformers", "cuda", ["install --no-deps xformers==0.0.32.post2"], "import xformers.ops", "xformers"),
    Case("old-hub", "hf", ["install huggingface_hub==0.25.2"], USES_A_MODEL, "huggingface-hub"),
    Case("no-safetensors", "hf", ["uninstall -y safetensors"], USES_A_MODEL, "safetensors"),
    Case("cut-module", "hf", [CUT_IN_HALF], USES_A_MODEL, "transformers"),
    Case("old-diffusers", "hf", ["install diffusers==0.24.0"], "import diffusers", "diffusers huggingface-hub"),
    Case("old-sympy", "hf", ["install sympy==1.5.1"], "import torch._dynamo", "sympy"),
    Case("old-pandas", "ort", ["install pandas==2.0.3"], "import pandas, cv2", "pandas numpy"),
    Case("old-protobuf", "ort", ["install protobuf==3.19.6"], "import onnx", "protobuf"),
    Case("old-gensim", "ort", ["install gensim==4.3.2"], "import gensim, cv2", "gensim scipy numpy"),
    Case("old-jaxlib", "jax", ["install --no-deps jaxlib==0.4.38"], "import jax; jax.numpy.ones(2)", "jaxlib"),
    Case("old-flax", "jax", ["install flax==0.7.5"], "import flax.linen", "flax jax"),
]


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL)


def must(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr[-2000:]


def base(name):
    """Return the folder of a healthy environment, building it the first time."""
    folder = BASES_FOLDER / name
    if not (folder / ".installed").exists():
        must(sys.executable, "-m", "venv", "--clear", folder)
        must(folder / "bin/python", "-m", "pip", "install", "--upgrade", "setuptools", *BASES[name].split())
        (folder / ".installed").touch()
    return folder


def doctor(python):
    return json.loads(run(IXPROBE, "doctor", "--python", python, "--format", "json").stdout)


def works(python, case):
    return run(python, "-B", "-c", case.program).returncode == 0


def break_it(python, case):
    for step in case.breaking:
        if step.startswith("-c "):
            must(python, "-c", step.removeprefix("-c "))
        else:
            must(python, "-m", "pip", *shlex.split(step))
    assert not works(python, case), f"{case.name} is not broken"


def mend(python, case, problem):
    """Run the first problem's commands as they are printed. Return the number of rounds that it took, or None."""
    for rounds in range(1, MOST_ROUNDS + 1):
        run("bash", "-c", " && ".join(problem["commands"]))
        if works(python, case):
            return rounds
        problem = next(iter(doctor(python)["problems"]), None)
        if not problem or not problem["commands"]:
            break
    return None


def try_case(case, folder):
    """Return a row of the table: what `pip check` and `doctor` make of one case."""
    must("cp", "-al", base(case.base), folder)  # pip replaces a file, and never writes into it
    python = folder / "bin/python"
    break_it(python, case)
    peer = run(python, "-m", "pip", "check")
    answer = doctor(python)
    first = next(iter(answer["problems"]), {"package": None, "commands": [], "cause": "-", "fix": ""})
    rounds = mend(python, case, first) if first["commands"] else None
    shutil.rmtree(folder)
    return {
        "case": case.name,
        "pip check fails": peer.returncode != 0,
        "doctor fails": answer["exit_code"] == 1,
        "right package": first["package"] in case.culprits.split(),
        "has commands": bool(first["commands"]),
        "mended": rounds == 1,
        "mended in two rounds": rounds is not None,
        "problem": f"{first['cause']} {first['package']}: {first['fix'].replace(str(python), 'python')}",
    }


def main(names):
    for name in BASES:
        if not names or name in names:
            answer = doctor(base(name) / "bin/python")
            print(f"healthy {name}: exit {answer['exit_code']}, {[each['summary'] for each in answer['problems']]}")
    rows = []
    with tempfile.TemporaryDirectory(dir=PROJECT / ".stacks") as scratch:
        for case in CASES:
            if not names or case.name in names:
                rows.append(try_case(case, Path(scratch, case.name)))
                print(json.dumps(rows[-1]), flush=True)
    for key in list(rows[0])[1:-1] if rows else ():
        print(f"{key}: {sum(row[key] for row in rows)} of {len(rows)}")


if __name__ == "__main__":
    main(sys.argv[1:])
