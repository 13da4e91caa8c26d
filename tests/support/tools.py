"""Running ixprobe, the compiler and the oracles."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import forking

PROJECT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cli(*arguments, env=None, **options):
    """The real command, which must never show a traceback."""
    arguments = list(map(str, arguments))
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    if forking.can_run(environment, options):
        done = forking.run(arguments, environment, timeout=600, **options)
    else:
        command = [sys.executable, "-m", "ixprobe", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600, **options)
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
    return done


def ask(*arguments, **options):
    """The exit code and JSON of a command."""
    done = cli(*arguments, "--format", "json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def keep_to_one_core():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])


def refusal(*arguments, **options):
    """The message of a command that must exit 2."""
    done = cli(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr.splitlines()[-1]


def library(path, source, *flags, language="c++"):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["g++", "-std=c++17" if language == "c++" else "-w", "-shared", "-fPIC", "-o", path, "-x", language, "-"]
    run(*command, "-x", "none", "-Wl,--no-as-needed", *flags, input=source)
    return path


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def nm(path):
    """Exports and imports as `nm -D` lists them, each with its version."""
    found = {"export": set(), "import": set()}
    for line in run("nm", "-D", "--with-symbol-versions", path).splitlines():
        letter, name = line.split()[-2:]
        if letter in "Uwv" or letter.isupper() or letter in "iu":
            found["import" if letter in "Uwv" else "export"].add(name)
    return found


def scanned_symbols(report, entry):
    found = {"export": set(), "import": set()}
    for line in (Path(report) / entry["table"]).read_text().splitlines():
        mangled, tag, role = line.split("\t")[:3]
        found[role].add(mangled if tag == f"@@{mangled}" else mangled + tag)
    return found


def shared(name):
    path = PROJECT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the reference data ../shared/{name} is absent")
    return path


def stack(pattern):
    found = sorted((PROJECT / ".stacks").glob(pattern))
    assert found, f".stacks/{pattern} is absent: run `make stacks`"
    return found[0]


def python_says(code, python=sys.executable, **environment):
    """The last line of the real interpreter's complaint; empty if it has none."""
    done = subprocess.run([python, "-B", "-c", code], capture_output=True, text=True, env={**os.environ, **environment})
    return "".join(done.stderr.splitlines()[-1:])


def loader_says(path):
    return python_says(f"import ctypes; ctypes.CDLL({str(Path(path).absolute())!r})")


def venv(folder):
    """A bare environment's interpreter and site-packages."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return Path(folder).absolute() / "bin/python", next(Path(folder).absolute().glob("lib/*/site-packages"))


def scanned(*arguments, to="report", **options):
    done = cli("scan", *arguments, "-o", to, **options)
    assert done.returncode == 0, done.stderr
    return Path(to)


def causes(answer, severity="error"):
    return [problem["cause"] for problem in answer["problems"] if problem["severity"] == severity]


def sessions_in(page):
    """Return each `$ command` of a page, with the lines that the page shows under it."""
    found = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page.read_text(), re.MULTILINE)
    return [(command, shown.splitlines()) for command, shown in found]


def lacking_lines(shown, printed):
    """Return the shown lines that were not printed. Spacing is ignored, and … stands for any text."""
    lines = [" ".join(line.split()) for line in printed.splitlines()] + [""]
    patterns = {line: ".*".join(map(re.escape, " ".join(line.split()).split("…"))) for line in shown}
    return [line for line, pattern in patterns.items() if not any(re.fullmatch(pattern, each) for each in lines)]
