"""Ask a vendor's SMI tool, which works like nvidia-smi, about its devices. Only read-only arguments are passed."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ixprobe.profiles.model import DeviceRules
from ixprobe.report.model import DriverLibrary, Fact
from ixprobe.scanning.probe_context import Outcome

Values = dict[str, str | int]  # one device's fields, or versions, by name
Run = Callable[[Sequence[str]], Outcome]  # runs the tool with these arguments

_QUERY_KEYS = {
    "index": "index",
    "name": "name",
    "memory.total": "memory_mib",
    "memory.used": "used_mib",
    "pci.bus_id": "pci_address",
    "compute_cap": "capability",
    "driver_version": "driver",
}
# nvidia-smi prints the PCI domain with eight digits, and sysfs with four. The group captures the short form.
_PCI_ADDRESS = r"(?:[0-9A-Fa-f]{4})?([0-9A-Fa-f]{4}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)"
_NEVER_MATCHES = "(?!)"
_TABLE_ROWS = re.compile(rf"^\| *(\d+) +(\S.*?) *\| *({_PCI_ADDRESS}) .*\n(?:.*/ *(\d+)MiB)?", re.MULTILINE)


@dataclass
class Answer:
    """The reply of one source. `devices` is None if the source does not tell; `problem` says why it failed."""

    source: str
    devices: list[Values] | None = None
    versions: dict[str, Fact] = field(default_factory=dict)
    problem: str | None = None
    library: DriverLibrary | None = None


def normalise(values: dict[str, str | None]) -> Values:
    """Drop placeholders such as N/A, and convert numbers and PCI addresses to one form."""
    kept: Values = {}
    for key, raw in values.items():
        text = (raw or "").strip()
        if not text or re.match(r"\[|N/A|Unknown|Not |ERR", text, re.IGNORECASE):
            continue
        if key in ("index", "memory_mib", "warp_size", "multiprocessors", "node", "used_mib"):
            if number := re.fullmatch(r"(\d{1,12})( ?MiB)?", text):
                kept[key] = int(number[1])
        elif key == "pci_address":
            if address := re.fullmatch(_PCI_ADDRESS, text):
                kept[key] = address[1].lower()
        else:
            kept[key] = text
    return kept


def _xml_device(gpu: ElementTree.Element) -> Values:
    fields = {
        "name": gpu.findtext("product_name"),
        "pci_address": gpu.findtext("pci/pci_bus_id") or gpu.get("id"),
        "memory_mib": gpu.findtext("fb_memory_usage/total") or gpu.findtext("memory_usage/total"),
    }
    return normalise(fields) | _usage(gpu)


def _usage(gpu: ElementTree.Element) -> Values:
    """Return whether a job holds a card: a listed process computes on it, or else its memory is in use."""
    kinds = [process.findtext("type") for process in gpu.findall("processes/process_info")]
    if kinds:
        return {"busy": any(kind != "G" for kind in kinds)}  # G is a desktop's
    used = gpu.findtext("fb_memory_usage/used") or gpu.findtext("memory_usage/used")
    return normalise({"used_mib": used})


def _parse_xml(text: str) -> tuple[list[Values], Values] | None:
    """Return the devices and versions in the output of `-q -x`, or None if it is not understood."""
    try:
        log = ElementTree.fromstring(text[text.find("<") :])
    except ElementTree.ParseError:
        return None
    devices = [_xml_device(gpu) for gpu in log.findall("gpu")]
    if not devices and (log.findtext("attached_gpus") or "").strip() != "0":
        return None
    return devices, normalise({"driver": log.findtext("driver_version"), "cuda": log.findtext("cuda_version")})


def _parse_csv(text: str) -> tuple[list[Values], Values] | None:
    """Return the devices and versions in the output of `--query-gpu`, or None if it is not understood."""
    table = [row for row in csv.reader(text.splitlines(), skipinitialspace=True) if row]
    if not table:
        return None
    header, *rows = table
    keys = [_QUERY_KEYS.get(column.split(" [")[0].strip(), "") for column in header]  # as in `memory.total [MiB]`
    if not any(keys) or not rows or any(len(row) != len(keys) for row in rows):
        return None
    devices = []
    versions: Values = {}
    for row in rows:
        device = normalise({key: cell for key, cell in zip(keys, row, strict=True) if key})
        if "driver" in device:
            versions.setdefault("driver", device.pop("driver"))
        devices.append(device)
    return devices, versions


def _parse_table(text: str) -> list[Values]:
    """Return the devices in the table that the tool prints by default."""
    return [
        normalise({"index": row[1], "name": row[2], "pci_address": row[3], "memory_mib": row[5]})
        for row in _TABLE_ROWS.finditer(text)
    ]


def ask(program: str, rules: DeviceRules, run: Run, *, with_usage: bool = False) -> list[Answer]:
    """Query an SMI tool in several forms, and return an answer for each.

    The first answer with devices lists them, and the others add details. A tool that hangs is not asked again.
    """
    answers: list[Answer] = []

    def query(fields: list[str]) -> list[str]:
        return [f"--query-gpu={','.join(fields)}", "--format=csv"]

    steps = [(["-q", "-x"], _parse_xml), (query(rules.query_fields), _parse_csv)]
    if rules.extra_fields:
        steps.append((query(rules.extra_fields), _parse_csv))
    if with_usage:
        steps.append((query(["index", "memory.used"]), _parse_csv))
    for number, (arguments, parse) in enumerate(steps):
        if number == 1 and answers[0].devices is not None:  # the first CSV query is only a fallback for the XML
            continue
        outcome = run(arguments)
        answer = Answer(" ".join([program, *arguments]))
        answers.append(answer)
        if "No devices were found" in outcome.stdout:
            answer.devices = []
            return answers
        if outcome.failure:
            answer.problem = outcome.why()
        elif parsed := parse(outcome.stdout):
            answer.devices, versions = parsed
            answer.versions = {key: Fact(value, answer.source) for key, value in versions.items()}
        else:
            answer.problem = "printed nothing that ixprobe can read"
        if outcome.timed_out:
            return answers
    return [*answers, _ask_for_versions(program, rules, run)]


def _ask_for_versions(program: str, rules: DeviceRules, run: Run) -> Answer:
    """Run the tool for its plain-text output, and return the versions in it, with any devices in its table."""
    text = run(rules.management_arguments).stdout
    source = " ".join([program, *rules.management_arguments])
    patterns = {
        "management_library": rules.management_version or _NEVER_MATCHES,
        "driver": r"(?i)Driver Version\s*:\s*(\S+)",
        "cuda": r"(?i)CUDA Version\s*:\s*(\S+)",
    }
    versions = normalise({key: match[1] for key, pattern in patterns.items() if (match := re.search(pattern, text))})
    facts = {key: Fact(value, source) for key, value in versions.items()}
    return Answer(source, _parse_table(text) or None, facts)
