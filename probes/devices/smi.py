"""What a vendor's SMI tool says about its devices. Only read-only arguments are ever passed."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ixprobe.profiles.model import DeviceRules
from ixprobe.report.model import DriverLibrary, Fact
from ixprobe.scanning.probe_context import Outcome

Values = dict[str, str | int]
Run = Callable[[Sequence[str]], Outcome]

_QUERY_KEYS = {
    "index": "index",
    "name": "name",
    "memory.total": "memory_mib",
    "pci.bus_id": "pci_address",
    "compute_cap": "capability",
    "driver_version": "driver",
}
_PCI_ADDRESS = r"(?:[0-9A-Fa-f]{4})?([0-9A-Fa-f]{4}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)"
_NOTHING = "(?!)"
_TABLE_ROWS = re.compile(rf"^\| *(\d+) +(\S.*?) *\| *({_PCI_ADDRESS}) .*\n(?:.*/ *(\d+)MiB)?", re.MULTILINE)


@dataclass
class Answer:
    """From one source. `devices` is None where it could not be asked, and then `problem` says why."""

    source: str
    devices: list[Values] | None = None
    versions: dict[str, Fact] = field(default_factory=dict)
    problem: str | None = None
    library: DriverLibrary | None = None


def known(values: dict[str, str | None]) -> Values:
    """Without N/A and its like, and with numbers and addresses in one form."""
    kept: Values = {}
    for key, raw in values.items():
        text = (raw or "").strip()
        if not text or re.match(r"\[|N/A|Unknown|Not |ERR", text, re.IGNORECASE):
            continue
        if key in ("index", "memory_mib", "warp_size", "multiprocessors"):
            if number := re.fullmatch(r"(\d{1,12})( ?MiB)?", text):
                kept[key] = int(number[1])
        elif key == "pci_address":
            if address := re.fullmatch(_PCI_ADDRESS, text):
                kept[key] = address[1].lower()
        else:
            kept[key] = text
    return kept


def _from_xml(text: str) -> tuple[list[Values], Values] | None:
    try:
        log = ElementTree.fromstring(text[text.find("<") :])
    except ElementTree.ParseError:
        return None
    devices = [
        known(
            {
                "name": gpu.findtext("product_name"),
                "pci_address": gpu.findtext("pci/pci_bus_id") or gpu.get("id"),
                "memory_mib": gpu.findtext("fb_memory_usage/total") or gpu.findtext("memory_usage/total"),
            }
        )
        for gpu in log.findall("gpu")
    ]
    if not devices and (log.findtext("attached_gpus") or "").strip() != "0":
        return None
    return devices, known({"driver": log.findtext("driver_version"), "cuda": log.findtext("cuda_version")})


def _from_csv(text: str) -> tuple[list[Values], Values] | None:
    header, *rows = [row for row in csv.reader(text.splitlines(), skipinitialspace=True) if row] or [[]]
    keys = [_QUERY_KEYS.get(column.split(" [")[0].strip(), "") for column in header]
    if not any(keys) or not rows or any(len(row) != len(keys) for row in rows):
        return None
    devices = [known({key: cell for key, cell in zip(keys, row, strict=True) if key}) for row in rows]
    drivers = [device.pop("driver") for device in devices if "driver" in device]
    return devices, {"driver": drivers[0]} if drivers else {}


def _from_table(text: str) -> list[Values]:
    return [
        known({"index": row[1], "name": row[2], "pci_address": row[3], "memory_mib": row[5]})
        for row in _TABLE_ROWS.finditer(text)
    ]


def ask(program: str, rules: DeviceRules, run: Run) -> list[Answer]:
    """The first answer with devices lists them; the others add to it. A tool that hangs is not asked again."""
    answers: list[Answer] = []

    def query(fields: list[str]) -> list[str]:
        return [f"--query-gpu={','.join(fields)}", "--format=csv"]

    steps = [(["-q", "-x"], _from_xml), (query(rules.query_fields), _from_csv)]
    if rules.extra_fields:
        steps.append((query(rules.extra_fields), _from_csv))
    for number, (arguments, parse) in enumerate(steps):
        if number == 1 and answers[0].devices is not None:  # the query only stands in for the XML
            continue
        outcome, answer = run(arguments), Answer(" ".join([program, *arguments]))
        answers.append(answer)
        if "No devices were found" in outcome.stdout:
            answer.devices = []
            return answers
        if not outcome.failure and (parsed := parse(outcome.stdout)):
            answer.devices = parsed[0]
            answer.versions = {key: Fact(value, answer.source) for key, value in parsed[1].items()}
        else:
            answer.problem = outcome.why() if outcome.failure else "printed nothing that ixprobe can read"
        if outcome.timed_out:
            return answers

    text, source = run(rules.management_arguments).stdout, " ".join([program, *rules.management_arguments])
    patterns = {
        "management_library": rules.management_version or _NOTHING,
        "driver": r"(?i)Driver Version\s*:\s*(\S+)",
        "cuda": r"(?i)CUDA Version\s*:\s*(\S+)",
    }
    versions = known({key: match[1] for key, pattern in patterns.items() if (match := re.search(pattern, text))})
    facts = {key: Fact(value, source) for key, value in versions.items()}
    return [*answers, Answer(source, _from_table(text) or None, facts)]
