"""Changes in single facts: host, SDK, packages, devices, and the sections of other people's probes."""

from collections.abc import Iterator

from ixprobe.commands.diff.comparing.changes import Change, Comparison, sees_absence
from ixprobe.report import model
from ixprobe.report.reader import ReportReader

STRING_ABI, PYTHON = "C++ string ABI", "Python"
_BREAKING = (STRING_ABI, PYTHON, "machine", "stack", "device architecture", "warp size")
_DEVICE_FIELDS = {
    "device": "name",
    "device architecture": "architecture",
    "warp size": "warp_size",
    "device memory (MiB)": "memory_mib",
}

Facts = dict[str, object]  # None is unknown


def _facts(report: ReportReader) -> Facts:
    facts: Facts = {}
    if sdk := report.section(model.Sdk):
        facts |= {"stack": sdk.stack, "SDK version": sdk.version.value, "compiler version": sdk.compiler_version.value}
        facts[STRING_ABI] = sdk.cxx11_abi.value
        if sdk.root.value:
            facts |= {
                "CUTLASS": "found" if sdk.cutlass.value else "not found",
                "compiler": "found" if sdk.compiler.value else "not found",
            }
            facts["device flags"] = " ".join(sdk.toolchain.device_flags).replace(str(sdk.root.value), "{root}") or None
    if host := report.section(model.Host):
        facts |= {
            "OS": host.os.value,
            "machine": host.machine.value,
            "glibc": host.glibc.value,
            "libstdc++": host.libstdcxx.value,
        }
        facts[PYTHON] = host.python and ".".join(host.python.version.split(".")[:2])
    if found := report.section(model.Devices):
        facts |= {"devices": found.count.value, "driver": found.driver.value, "CUDA": found.cuda.value}
        facts["management library"] = found.management_library.value
        for label, name in _DEVICE_FIELDS.items():
            values = {getattr(device, name) for device in found.devices}
            facts[label] = None if None in values else ", ".join(sorted(map(str, values))) or None
    return facts


def _flatten(value: object, path: str) -> Iterator[tuple[str, str]]:
    """List items go by their `name` where all have one, so that an insertion does not shift the rest."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        names = [str(item.get("name", place)) for place, item in enumerate(value)]
        value = dict(zip(names if len(set(names)) == len(names) else map(str, range(len(names))), value, strict=True))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, f"{path}.{key}")
    else:
        yield path, str(value)


def _compare(comparison: Comparison, old: Facts, new: Facts, complete: bool) -> None:
    """In `complete` facts, a key that one side lacks is absent there, and not merely unknown."""
    for name in dict.fromkeys([*old, *new]):
        before, after = old.get(name), new.get(name)
        having, lacking = (comparison.old, comparison.new) if after is None else (comparison.new, comparison.old)
        if before == after:
            continue
        if before is not None and after is not None:
            comparison.changes.append(
                Change(
                    "fact",
                    "changed",
                    name,
                    None,
                    name in _BREAKING,
                    [str(before)],
                    [str(after)],
                    f"{before} -> {after}",
                )
            )
        elif complete:
            value = str(before if after is None else after)
            comparison.only_in(having, "fact", name, [value], detail=value)
        else:
            comparison.skip("facts", name, lacking, "it is unknown", could_break=False)


def compare_facts(comparison: Comparison) -> None:
    old, new = comparison.old, comparison.new
    _compare(comparison, _facts(old), _facts(new), complete=False)
    before, after = old.section(model.Sdk), new.section(model.Sdk)
    if before and after:
        extra = {each.name.replace("_", "-") for report in (old, new) for each in report.packages if each.requested}
        versions: list[Facts] = [
            {f"package {each.name}": each.version for each in sdk.packages} for sdk in (before, after)
        ]
        for names, complete in (
            (extra, False),
            ({each.name for sdk in (before, after) for each in sdk.packages} - extra, sees_absence(new, old)),
        ):
            chosen = [
                {key: value for key, value in side.items() if key.removeprefix("package ") in names}
                for side in versions
            ]
            _compare(comparison, chosen[0], chosen[1], complete)
    for probe in sorted({*old.index.probes, *new.index.probes} - model.SECTIONS.keys()):
        if comparison.both_ran(probe) and old.has(probe) and new.has(probe):
            sections: list[Facts] = [dict(_flatten(report.raw_section(probe), probe)) for report in (old, new)]
            has_gaps = any(gap.probe == probe for report in (old, new) for gap in report.index.gaps)
            _compare(comparison, sections[0], sections[1], complete=not has_gaps)
