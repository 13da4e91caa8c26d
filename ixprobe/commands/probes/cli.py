"""The flags of `probes`."""

import sys

from ixprobe.commands import common
from ixprobe.commands import probes as verb
from ixprobe.commands.common import Format, FormatOption
from ixprobe.render import terminal
from ixprobe.render.document import Table

SCANS = False


def command(form: FormatOption = Format.text) -> None:
    """List the installed probes.

    Example: ixprobe probes --format json
    """
    found = verb.list_probes()
    if form == "json":
        common.print_json({"probes": found, "gaps": []})
    else:
        rows = [[each.name, each.package, ", ".join(each.requires), each.error or each.description] for each in found]
        terminal.write([Table(["probe", "package", "requires", "reads"], rows)], sys.stdout)
