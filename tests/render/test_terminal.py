import io

from ixprobe.render import terminal
from ixprobe.render.document import Heading, Line

NAMES = " ".join(f"some::scoped-name_{number}" for number in range(12))


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(stream, monkeypatch, *blocks):
    monkeypatch.setenv("TERM", "dumb")  # no colours, and 80 columns
    monkeypatch.setenv("COLUMNS", "80")
    terminal.write(blocks, stream)
    return stream.getvalue().splitlines()


def test_a_terminal_gets_lines_that_fit_and_whole_names(monkeypatch):
    lines = shown(Terminal(), monkeypatch, Heading(NAMES), Line(NAMES, indent=2))
    assert max(map(len, lines)) <= 80
    assert " ".join(lines).split() == NAMES.split() * 2


def test_a_command_and_a_pipe_keep_their_lines(monkeypatch):
    assert shown(Terminal(), monkeypatch, Line(NAMES, is_verbatim=True)) == [NAMES]
    assert shown(io.StringIO(), monkeypatch, Line(NAMES)) == [NAMES]
