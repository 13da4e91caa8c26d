"""The flags and the output of `probes`."""

import sys

from ixprobe.commands import common
from ixprobe.commands import probes as verb
from ixprobe.commands.common import Format, FormatOption
from ixprobe.render import terminal
from ixprobe.render.document import Table

SCANS = False  # so `main` does not add --profile and --no-cache


def command(form: FormatOption = Format.text) -> None:
    """List the installed probes.

    Example: ixprobe probes --format json
    """
    installed = verb.list_probes()
    if form == "json":
        common.print_json({"probes": installed, "gaps": []})
    else:
        rows = [
            [probe.name, probe.package, ", ".join(probe.requires), probe.error or probe.description]
            for probe in installed
        ]
        terminal.write([Table(["probe", "package", "requires", "reads"], rows)], sys.stdout)
