"""Formatting a drafted manifest as YAML with comments, and writing it to a new file."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from ixprobe.commands.init.question import Drafted, Kernel, can_be_declared
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import joined, printable

_HEADER = "# Edit the candidates, then run `ixprobe verify` and `ixprobe bind` on this file."
_ABOUT_GUESSES = "# A commented-out candidate only has a similar name: read what it does before you take the # off."
_ABOUT_RETURNS = "# A symbol does not record its return type, so check each `returns`."
_WHY_UNBOUND = {"missing": "the stack lacks it", "unknown": "the report does not prove it"}


def _quoted(text: str) -> str:
    """Return the text as a quoted YAML string. Every JSON string is one."""
    return json.dumps(printable(text))


def _candidate_line(kernel: Kernel, name: str) -> str:
    """Return a candidate as one line of YAML, so that a single `#` comments it out."""
    is_declarable = kernel.returns and kernel.kind == "symbol" and can_be_declared(name)
    returns = f", returns: {_quoted(str(kernel.returns))}" if is_declarable else ""
    return f"- {{{kernel.kind}: {_quoted(name)}{returns}}}"


def _kernel_lines(kernel: Kernel) -> Iterator[str]:
    """Yield a kernel's lines: the function that the code uses, then similar names commented out."""
    location = joined(":", os.path.basename(kernel.site.path), str(kernel.site.line or ""))
    yield f"  {kernel.kernel}:  # {printable(location)}"
    if kernel.optional:
        yield f"    optional: true  # {_WHY_UNBOUND[kernel.status]}, and the code can do without"
    if kernel.operation:
        yield f"    operation: {kernel.operation}"
    if kernel.cases:
        yield f"    cases: {{{', '.join(f'{key}: {json.dumps(values)}' for key, values in kernel.cases.items())}}}"
    if kernel.replaces:
        yield f"    replaces: {json.dumps(kernel.replaces)}"
    yield "    candidates:"
    if kernel.name:
        remark = f"  # {_WHY_UNBOUND[kernel.status]}" if kernel.status != "resolved" else ""
        yield f"      {_candidate_line(kernel, kernel.name)}{remark}"
    for name in kernel.others:
        yield f"      - {{{'op' if '::' in name else 'python'}: {_quoted(name)}}}"
    yield from (f"      # {_candidate_line(kernel, name)}" for name in kernel.nearest)
    if kernel.replaces or not kernel.name:
        yield "      - {fallback: torch, call: reference}"


def manifest_text(drafted: Drafted) -> str:
    """Return the whole manifest as YAML text."""
    lines = [_HEADER]
    if any(kernel.nearest for kernel in drafted.kernels):
        lines.append(_ABOUT_GUESSES)
    if any(kernel.returns for kernel in drafted.kernels):
        lines.append(_ABOUT_RETURNS)
    lines += ["version: 1", "kernels:"]
    for kernel in drafted.kernels:
        lines += _kernel_lines(kernel)
    if drafted.targets:
        lines.append("targets:")
    for name, source in drafted.targets.items():
        sources = [source, *drafted.further_sources[name]]
        lines += [f"  {name}:", f"    sources: [{', '.join(map(_quoted, sources))}]"]
    return "\n".join(lines) + "\n"


def write_new(target: Path, text: str) -> None:
    """Write the text to a file that must not exist yet. If writing fails, remove the partial file."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = target.open("x", encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {target}: {describe(error)}") from error
    try:
        with file:
            file.write(text)
    except BaseException:
        target.unlink()
        raise
