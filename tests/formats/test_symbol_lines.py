"""Searching names that are not demangled yet finds what searching the demangled ones does."""

import subprocess

import pytest

from ixprobe.formats.elf.layout import Layout
from ixprobe.formats.elf.symbols import read_linking
from ixprobe.report import symbol_lines, tables


@pytest.fixture(scope="module")
def both_tables():
    path = subprocess.run(["g++", "-print-file-name=libstdc++.so.6"], capture_output=True, text=True, check=True)
    with open(path.stdout.strip(), "rb") as file:
        linkings = [read_linking(Layout(file), demangles=demangles) for demangles in (True, False)]
    return [b"".join(tables.encode(each.rows)) for each in linkings]


@pytest.mark.parametrize(
    "text",
    [
        "std::",
        "__gnu_cxx::",
        "std::filesystem::path",
        "::rdbuf(",
        "operator<<",
        "operator new",
        "~basic_filebuf",
        "basic_ostream",
        "std::allocator<char>",
        "unsigned long",
        "typeinfo for",
        "non-virtual thunk to",
        "__cxa_throw",
        "uncaught_exc",
    ],
)
def test_the_same_lines_are_found(both_tables, text):
    readable, mangled = both_tables
    expected = [line for line in readable.splitlines() if text.encode() in line]
    assert expected and list(symbol_lines.holding(mangled, text)) == expected
    assert symbol_lines.may_hold(mangled, text)
