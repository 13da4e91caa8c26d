"""The screens of `show`, `scan` and `probes`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ixprobe.commands.show.question import LibraryOverview, Overview
from ixprobe.render.document import Block, Heading, Line, Table, Tree, gap_lines
from ixprobe.report import model
from ixprobe.support.text import count, some

_SHOWN = 10
_SOURCES = {"host": "a host", "image": "an image", "files": "files"}


def _value(fact: model.Fact) -> str:
    return "unknown" if fact.value is None else str(fact.value)


def _facts(facts: dict[str, model.Fact]) -> list[Line]:
    """Lines and no table, which would fold paths so that they cannot be copied."""
    return [Line(f"{name:11} {_value(fact)}  ({fact.source})", indent=1) for name, fact in facts.items()]


def _device(device: model.Device) -> str:
    parts = {
        "{}": device.name or f"an unnamed {device.vendor} device",
        "{} MiB": device.memory_mib,
        "architecture {}": device.architecture or "unknown",
        "warp size {}": device.warp_size or "unknown",
        "{} multiprocessors": device.multiprocessors,
    }
    return ", ".join(form.format(value) for form, value in parts.items() if value)


def _devices(devices: model.Devices) -> Iterator[Block]:
    yield Heading("Devices")
    if not devices.devices:
        yield Line(f"{'none' if devices.count.value == 0 else 'unknown'} ({devices.count.source})", "warn", 1)
    for text, number in Counter(map(_device, devices.devices)).items():
        yield Line(f"{number} x {text}", indent=1)
    versions = {"driver": devices.driver, "management library": devices.management_library, "CUDA": devices.cuda}
    if devices.devices or any(fact.value for fact in versions.values()):
        yield Line(", ".join(f"{name} {_value(fact)}" for name, fact in versions.items()), indent=1)
    yield from (Line(f"{name}={value}", "warn", 1) for name, value in devices.visibility.items())


def _sdk(sdk: model.Sdk, result: Overview) -> Iterator[Block]:
    facts = {"string ABI": sdk.cxx11_abi} if sdk.cxx11_abi.value is not None or sdk.root.value else {}
    if sdk.root.value:
        compiler = model.Fact(sdk.compiler.value, f"version {_value(sdk.compiler_version)}")
        compiler = compiler if compiler.value else sdk.compiler
        cutlass = sdk.cutlass if sdk.cutlass.value else model.Fact("not found", "sdk.yaml says where it was sought")
        facts = {"root": sdk.root, "version": sdk.version, "compiler": compiler, "CUTLASS": cutlass, **facts}
    if sdk.stack or sdk.root.value:
        yield Heading(f"SDK: {sdk.stack or 'of no known stack'} {sdk.version.value or '(version unknown)'}")
    elif result.summary.source != "files":
        scanned = "the Python packages below" if sdk.packages else "the interpreter's own native modules"
        yield Heading("SDK")
        yield Line(f"No GPU stack was found, so the scan covers {scanned} and what they load.", "warn", 1)
    elif facts:
        yield Heading("SDK")
    yield from _facts(facts)
    for root in sdk.roots[1:]:
        yield Line(f"not active: {root.stack} {_value(root.version)} at {root.path}", "dim", 1)


def _packages(result: Overview, everything: bool) -> Iterator[Block]:
    installed = sorted(result.sdk.packages if result.sdk else [], key=lambda each: each.name.startswith("nvidia-"))
    read = result.python.packages if result.python else []
    if installed or read:
        yield Heading("Python packages")
    if installed:
        yield Line(
            some([f"{each.name} {each.version}" for each in installed], len(installed) if everything else 8), indent=1
        )
    for package in read:
        if package.modules:
            how = "imported" if package.imported else "read without importing"
            yield Line(
                f"{package.name}: {count(package.modules, 'module')}, {how}, at {package.copies[0].path}", indent=1
            )
        yield from (Line(f"shadowed copy: {copy.path} ({copy.why})", "warn", 2) for copy in package.copies[1:])
    if result.python and result.python.replaced:
        yield Line(f"replaced at import: {some([each.name for each in result.python.replaced])}", "warn", 1)
    if result.ops:
        yield Line(count(result.ops, "torch op"), indent=1)


def _device_code(library: LibraryOverview) -> str:
    lacks = [
        f"NO CODE for {name}"
        if number == library.containers
        else f"{number} of {library.containers} containers lack {name}"
        for name, number in library.containers_without_code.items()
    ]
    return "; ".join(filter(None, [" ".join(library.architectures), *lacks]))


def _libraries(result: Overview, everything: bool) -> Iterator[Block]:
    key = {fact.value for fact in result.sdk.key_libraries.values()} if result.sdk else set()
    stack = [library for library in result.libraries if library.role == "stack"]
    useless = {each.path for each in stack if each.containers in each.containers_without_code.values()}
    stack.sort(key=lambda each: (each.path not in useless, each.path not in key, not each.containers, -each.exports))
    needed = len(result.libraries) - len(stack)
    total = count(len(stack), "library", "libraries") + f" and {needed} that they need" * bool(needed)
    yield Heading(f"Libraries: {total}, {count(result.summary.exports, 'export')}")
    shown = stack if everything else stack[: max(_SHOWN, len(useless))]
    names = Counter(os.path.basename(each.path) for each in shown)
    rows = [
        [
            name if names[name] == 1 else each.path,
            f"{each.exports:,}",
            "unknown" if each.imports is None else f"{each.imports:,}",
            _device_code(each),
        ]
        for each in shown
        for name in [os.path.basename(each.path)]
    ]
    if rows:
        yield Table(["library", "exports", "imports", "device code"], rows)
    if len(stack) > len(shown):
        yield Line(f"and {len(stack) - len(shown)} more (--all)", "dim", 1)


def _chain_tree(chain: model.Chain) -> Tree:
    """A stored chain is indented text, two spaces a level."""
    path = [Tree(chain.name + ": broken" * chain.broken, "bad" if chain.broken else "plain")]
    for line in chain.tree[1:]:
        del path[max(1, (len(line) - len(line.lstrip())) // 2) :]
        node = Tree(line.lstrip(), "bad" if "[missing" in line or "[mismatch" in line else "plain")
        path[-1].children.append(node)
        path.append(node)
    return path[0]


def _chains(chains: list[model.Chain], everything: bool, trees: bool) -> Iterator[Block]:
    broken = [chain for chain in chains if chain.broken]
    unsure = [chain.name for chain in chains if not chain.broken and any(end.status == "unknown" for end in chain.ends)]
    title = f"Dispatch chains: {len(chains)} traced, {len(broken)} broken" + f", {len(unsure)} partly unknown" * bool(
        unsure
    )
    yield Heading(title, "bad" if broken else "plain")
    if trees:
        yield from map(_chain_tree, sorted(chains, key=lambda chain: not chain.broken))
        return
    for chain in broken if everything else broken[:5]:
        faults = [f"{end.name} ({end.status})" for end in chain.ends if end.breaks]
        yield Line(f"{chain.name} -> {some(faults, 2)}", "bad", 1)
    if len(broken) > 5 and not everything:
        yield Line(f"and {len(broken) - 5} more (--all)", "dim", 1)
    if unsure:
        yield Line(f"partly unknown: {some(unsure, len(unsure) if everything else 2)}", "warn", 1)


def overview(result: Overview, everything: bool = False, trees: bool = False) -> list[Block]:
    blocks: list[Block] = [Heading(f"{result.report}: a scan of {_SOURCES[result.summary.source]}, {result.created}")]
    if host := {name: _value(fact) for name, fact in result.host.items()}:
        blocks.append(
            Line("{os}, {machine}, glibc {glibc}, {libstdcxx}, container: {container}".format(**host), indent=1)
        )
    if python := result.host.get("python"):
        blocks.append(Line(f"Python {python.value} at {python.source}", indent=1))
    blocks += _devices(result.devices) if result.devices else []
    blocks += _sdk(result.sdk, result) if result.sdk else []
    blocks += _packages(result, everything)
    blocks += _libraries(result, everything) if result.probes.get("elf") == "ok" else []
    blocks += _chains(result.chains, everything, trees) if result.chains else []
    blocks.append(Heading(f"Gaps: {len(result.gaps) or 'none'}", "warn" if result.gaps else "plain"))
    gaps = gap_lines(result.gaps, None if everything else 6)
    blocks += [Line(line.text.removeprefix("gap: "), line.tone, 1) for line in gaps]
    if skipped := [name for name, state in result.probes.items() if state == "skipped"]:
        blocks.append(Line(f"probes not run: {', '.join(skipped)}", "warn", 1))
    return blocks


def scanned(result: Overview) -> list[Block]:
    summary = result.summary
    stack = f"{summary.stack} {summary.sdk_version or '(version unknown)'}" if summary.stack else None
    parts = [
        stack or ("no GPU stack" if summary.source != "files" and result.sdk else None),
        count(summary.libraries, "library", "libraries"),
        count(summary.exports, "export"),
        result.chains and count(sum(chain.broken for chain in result.chains), "broken chain"),
        count(len(result.gaps), "gap"),
    ]
    return [Line(f"wrote {result.report}: {', '.join(str(part) for part in parts if part)}")]


def probes(rows: Sequence[Sequence[str]]) -> list[Block]:
    return [Table(["probe", "package", "requires", "reads"], rows)]
