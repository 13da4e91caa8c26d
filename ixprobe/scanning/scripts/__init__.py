"""Programs that run in a child interpreter. They use the standard library alone, and Python 3.8."""

from pathlib import Path


def path_of(name: str) -> str:
    return str(Path(__file__).with_name(f"{name}.py"))
