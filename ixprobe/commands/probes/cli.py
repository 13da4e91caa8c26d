"""The flags of `probes`."""

import sys

from ixprobe.commands import common
from ixprobe.commands import probes as verb
from ixprobe.commands.common import Format, FormatOption
from ixprobe.render import terminal


def command(form: FormatOption = Format.text) -> None:
    """List the installed probes.

    Example: ixprobe probes --format json
    """
    from ixprobe.commands.show import view as show_view

    found = verb.list_probes()
    if form == "json":
        common.print_json({"probes": found, "gaps": []})
    else:
        rows = [[each.name, each.package, ", ".join(each.requires), each.error or each.description] for each in found]
        terminal.write(show_view.probes(rows), sys.stdout)
