"""The screen of `show`."""

import fnmatch
import os
from collections import Counter
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.commands.show.question import LibraryOverview, Overview
from ixprobe.findings.problem import Problem
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table, Tree, gap_lines
from ixprobe.report import model
from ixprobe.support.text import count, some

_SHOWN = 10
_PROBLEMS_SHOWN = 3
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
    with_cuda = {vendor.vendor for vendor in profiles.vendors() if vendor.devices.driver_api}
    if with_cuda.isdisjoint(device.vendor for device in devices.devices):
        versions = {name: fact for name, fact in versions.items() if fact.value or name == "driver"}
    if devices.devices or any(fact.value for fact in versions.values()):
        yield Line(", ".join(f"{name} {_value(fact)}" for name, fact in versions.items()), indent=1)
    yield from (Line(f"{name}={value}", "warn", 1) for name, value in devices.visibility.items())


def _root_facts(sdk: model.Sdk) -> dict[str, model.Fact]:
    compiler, cutlass = sdk.compiler, sdk.cutlass
    if compiler.value:
        compiler = model.Fact(compiler.value, f"version {_value(sdk.compiler_version)}")
    if not cutlass.value:
        cutlass = model.Fact("not found", "sdk.yaml says where it was sought")
    return {"root": sdk.root, "version": sdk.version, "compiler": compiler, "CUTLASS": cutlass}


def _sdk(sdk: model.Sdk, result: Overview) -> Iterator[Block]:
    facts = {}
    if sdk.root.value:
        facts = _root_facts(sdk)
        if not any(each.compiler and each.compiler.cutlass for each in profiles.vendors() if each.name == sdk.stack):
            del facts["CUTLASS"]
    if sdk.root.value or sdk.cxx11_abi.value is not None:
        facts["string ABI"] = sdk.cxx11_abi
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


def _matters_least(package: model.Distribution) -> bool:
    return any(fnmatch.fnmatch(package.name, glob) for glob in profiles.packages().listed_last)


def _packages(result: Overview, everything: bool) -> Iterator[Block]:
    installed = sorted(result.sdk.packages if result.sdk else [], key=_matters_least)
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
        yield from (
            Line(f"shadowed copy: {copy.path} ({copy.why})", "warn", 2) for copy in package.copies if not copy.wins
        )
    if result.python and result.python.replaced:
        yield Line(f"replaced at import: {some([each.name for each in result.python.replaced])}", "warn", 1)
    if result.compiled_functions:
        yield Line(count(result.compiled_functions, "compiled function"), indent=1)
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
    total = count(len(stack), "library", "libraries")
    if needed:
        total += f" and {needed} that they need"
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
    path = [Tree(chain.name)]
    if chain.broken:
        path = [Tree(f"{chain.name}: broken", "bad")]
    for line in chain.tree[1:]:
        del path[max(1, (len(line) - len(line.lstrip())) // 2) :]
        node = Tree(line.lstrip(), "bad" if "[missing" in line or "[mismatch" in line else "plain")
        path[-1].children.append(node)
        path.append(node)
    return path[0]


def _chains(chains: list[model.Chain], everything: bool, trees: bool) -> Iterator[Block]:
    broken = [chain.name for chain in chains if chain.broken]
    unsure = [chain.name for chain in chains if not chain.broken and any(end.status == "unknown" for end in chain.ends)]
    title = f"Dispatch chains: {len(chains)} traced, {len(broken)} broken"
    if unsure:
        title += f", {len(unsure)} partly unknown"
    yield Heading(title)
    if trees:
        yield from map(_chain_tree, sorted(chains, key=lambda chain: not chain.broken))
        return
    most = len(chains) if everything else 2
    if broken:
        yield Line(f"broken: {some(broken, most)}", "bad", 1)
    if unsure:
        yield Line(f"partly unknown: {some(unsure, most)}", "warn", 1)


def _host(facts: dict[str, model.Fact]) -> Iterator[Block]:
    if facts:
        values = {name: _value(fact) for name, fact in facts.items()}
        yield Line("{os}, {machine}, glibc {glibc}, {libstdcxx}, container: {container}".format(**values), indent=1)
    if "python" in facts:
        chosen = facts["interpreter"]
        yield Line(f"Python {facts['python'].value} at {chosen.value} ({chosen.source})", indent=1)


def _image(image: model.Image, everything: bool) -> Iterator[Block]:
    if image.id:
        name = ", ".join(image.names) or image.id[:19]
        yield Line(f"{name}, {image.platform}, {count(len(image.layers), 'layer')}", indent=1)
    if image.assumed:
        assumed = some(image.assumed, len(image.assumed) if everything else 1)
        yield Line(f"assumed, since the container runtime brings them: {assumed}", indent=1)
    for layer in image.layers if everything else ():
        yield Line(f"layer {layer.number}, {layer.digest[:19]}: {layer.made_by or 'no history'}", "dim", 2)


def _problems(found: list[Problem], everything: bool) -> Iterator[Block]:
    if not found:
        return
    errors = sum(problem.severity == "error" for problem in found)
    yield Heading(f"Problems: {len(found)}, with {count(errors, 'error')}", "bad" if errors else "warn")
    yield from problems.in_brief(found, most=None if everything else _PROBLEMS_SHOWN)


def _gaps(result: Overview, everything: bool) -> Iterator[Block]:
    if not result.gaps:
        yield Heading("Gaps: none")
    else:
        yield Heading(f"Gaps: {len(result.gaps)}", "warn")
    for line in gap_lines(result.gaps, None if everything else 6):
        yield Line(line.text.removeprefix("gap: "), line.tone, 1)
    skipped = [name for name, state in result.probes.items() if state == "skipped"]
    if skipped:
        label = "left out of a brief report" if "brief" in result.probes else "probes not run"
        yield Line(f"{label}: {', '.join(skipped)}", "warn", 1)


def overview(result: Overview, everything: bool = False, trees: bool = False) -> list[Block]:
    blocks: list[Block] = [Heading(f"{result.report}: a scan of {_SOURCES[result.summary.source]}, {result.created}")]
    blocks += _host(result.host)
    if result.image:
        blocks += _image(result.image, everything)
    blocks += _problems(result.problems, everything)
    if result.devices:
        blocks += _devices(result.devices)
    if result.sdk:
        blocks += _sdk(result.sdk, result)
    blocks += _packages(result, everything)
    if result.probes.get("elf") == "ok":
        blocks += _libraries(result, everything)
    if result.chains:
        blocks += _chains(result.chains, everything, trees)
    if result.chains and result.platform:
        blocks.append(Line(f"platform: {result.platform.value or 'open'} ({result.platform.source})", "dim", 1))
    return [*blocks, *_gaps(result, everything)]
