"""A program gives the same result under `record` as alone, on every Python that has a hook of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from support import pythons
from support.tools import cli, write_files

pytestmark = pytest.mark.slow

PROGRAMS = {
    "threads share a closure": """
        import threading
        def main():
            served, lock = 0, threading.Lock()
            class Layer:
                def forward(self):
                    nonlocal served
                    with lock:
                        served += 1
            def work():
                for _ in range(20_000):
                    Layer().forward()
            workers = [threading.Thread(target=work) for _ in range(4)]
            for worker in workers: worker.start()
            for worker in workers: worker.join()
            print(served)
    """,
    "a generator frees what it deletes": """
        import weakref
        class Shard: pass
        def weights():
            for number in range(3):
                shard = Shard()
                watched = weakref.ref(shard)
                yield number
                del shard
                print(watched() is None)
        def main():
            list(weights())
    """,
    "a layer frees what it deletes": """
        import weakref
        class Tensor: pass
        def helper(): pass
        class Layer:
            def forward(self):
                hidden = Tensor()
                watched = weakref.ref(hidden)
                helper()
                del hidden
                print(watched() is None, [self is self for _ in "a"])
        def main():
            Layer().forward()
    """,
    "locals() is not refreshed": """
        def helper(): pass
        class Layer:
            def forward(self, x):
                given = locals()
                later = 1
                helper()
                print(sorted(given))
        def main():
            Layer().forward(1)
    """,
    "the trace function is saved and restored": """
        import sys
        def helper(): return 1
        def main():
            saved, profiler = sys.gettrace(), sys.getprofile()
            sys.settrace(None)
            sys.settrace(saved)
            sys.setprofile(profiler)
            print(helper() + helper())
    """,
    "a debugger sees each line": """
        import sys
        def main():
            lines = []
            def step(frame, event, argument):
                lines.append(event)
                return step
            def start():
                sys._getframe(1).f_trace = step
                sys.settrace(step)
            start()
            first = 1
            sys.settrace(None)
            print(lines)
    """,
    "an interrupt is never lost": """
        import signal
        def helper(): pass
        def main():
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            for _ in range(50):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.002)
                    while True:
                        helper()
                except KeyboardInterrupt:
                    pass
            print("done")
    """,
}


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13"])
def test_a_program_prints_the_same_under_record(version):
    python = pythons.other(version)
    modules = {f"mine/case{number}.py": dedent(source) for number, source in enumerate(PROGRAMS.values())}
    write_files(Path(), {"mine/__init__.py": "", **modules})
    code = "".join(f"print({name!r}); from mine import case{n}; case{n}.main()\n" for n, name in enumerate(PROGRAMS))
    order = sorted(code.splitlines(), key=lambda line: "debugger" in line)  # a debugger ends the recording
    command = [python, "-B", "-c", "\n".join(order)]
    alone = subprocess.run(command, capture_output=True, text=True, check=True)
    recorded = cli("record", "-o", "run.yaml", "--package", "mine", "--", *command)
    assert recorded.stdout == alone.stdout
    (process,) = yaml.safe_load(Path("run.yaml").read_text())["processes"]
    assert "mine.case2.Layer" in process["layers"] and "mine.case6.helper" in process["functions"]


def test_a_file_that_the_command_wrote_is_kept():
    done = cli("record", "-o", "result.yaml", "--", "sh", "-c", "echo 'accuracy: 0.93' > result.yaml")
    assert Path("result.yaml").read_text() == "accuracy: 0.93\n"
    assert "result_2.yaml" in done.stderr and "kind: run" in Path("result_2.yaml").read_text()


def test_a_script_without_a_first_line_runs_in_the_shell():
    Path("serve.sh").write_text('echo served "$1"\n')
    os.chmod("serve.sh", 0o755)
    assert cli("record", "--", "./serve.sh", "twice").stdout == "served twice\n"


@pytest.mark.parametrize(
    "command",
    [["env", "HUB_KEY=made-up-4f9c", sys.executable, "s.py"], [sys.executable, "s.py", "--api-key", "made-up-4f9c"]],
)
def test_a_secret_that_only_the_command_has_stays_out_of_the_run(command):
    leaky = "import os, sys\nraise ImportError('refused ' + os.environ.get('HUB_KEY', sys.argv[-1]))"
    write_files(Path(), {"hub.py": leaky, "s.py": "try: import hub\nexcept ImportError: pass"})
    cli("record", "-o", "run.yaml", "--", *command)
    assert "refused (hidden)" in Path("run.yaml").read_text()
