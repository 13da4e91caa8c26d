"""The output of `show` for a report, with a function for each section."""

import fnmatch
import os
from collections import Counter
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.commands.show.question import LibraryOverview, Overview
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table, Tree, gap_lines
from ixprobe.report import model
from ixprobe.support.text import count, joined, some

_LIBRARIES_SHOWN = 10
_PROBLEMS_SHOWN = 3
_SHORT_DIGEST = 19  # "sha256:" and the 12 hex digits that docker shows
_SOURCES = {"host": "a host", "image": "an image", "files": "files"}


def _value_text(fact: model.Fact) -> str:
    return "unknown" if fact.value is None else str(fact.value)


def _fact_lines(facts: dict[str, model.Fact]) -> list[Line]:
    """Return a line for each fact, with its source. A table would wrap the paths, so that they could not be copied."""
    return [Line(f"{name:11} {_value_text(fact)}  ({fact.source})", indent=1) for name, fact in facts.items()]


def _describe_device(device: model.Device) -> str:
    parts = [device.name or f"an unnamed {device.vendor} device"]
    if device.memory_mib:
        parts.append(f"{device.memory_mib} MiB")
    parts.append(f"architecture {device.architecture or 'unknown'}")
    parts.append(f"warp size {device.warp_size or 'unknown'}")
    if device.multiprocessors:
        parts.append(f"{device.multiprocessors} multiprocessors")
    return ", ".join(parts)


def _devices(devices: model.Devices) -> Iterator[Block]:
    """Yield the section on the devices, the driver versions, and the variables that limit which devices are visible."""
    yield Heading("Devices")
    if not devices.devices:
        state = "none" if devices.count.value == 0 else "unknown"
        yield Line(f"{state} ({devices.count.source})", "warn", 1)
    for text, number in Counter(map(_describe_device, devices.devices)).items():
        yield Line(f"{number} x {text}", indent=1)
    versions = {"driver": devices.driver, "management library": devices.management_library, "CUDA": devices.cuda}
    cuda_vendors = {vendor.vendor for vendor in profiles.vendors() if vendor.devices.driver_api}
    if cuda_vendors.isdisjoint(device.vendor for device in devices.devices):
        # Without a CUDA device, the other two versions may not apply, so they are not shown as unknown.
        versions = {name: fact for name, fact in versions.items() if fact.value or name == "driver"}
    if devices.devices or any(fact.value for fact in versions.values()):
        yield Line(", ".join(f"{name} {_value_text(fact)}" for name, fact in versions.items()), indent=1)
    yield from (Line(f"{name}={value}", "warn", 1) for name, value in devices.visibility.items())


def _root_facts(sdk: model.Sdk) -> dict[str, model.Fact]:
    """Return the facts to show for the active SDK root."""
    compiler = sdk.compiler
    cutlass = sdk.cutlass
    if compiler.value:
        compiler = model.Fact(compiler.value, f"version {_value_text(sdk.compiler_version)}")
    if not cutlass.value:
        cutlass = model.Fact("not found", "sdk.yaml says where it was sought")
    return {"root": sdk.root, "version": sdk.version, "compiler": compiler, "CUTLASS": cutlass}


def _expects_cutlass(stack: str | None) -> bool:
    """Tell whether the vendor profile of this stack says where to look for CUTLASS."""
    return any(vendor.name == stack and vendor.compiler and vendor.compiler.cutlass for vendor in profiles.vendors())


def _sdk(sdk: model.Sdk, result: Overview) -> Iterator[Block]:
    """Yield the section on the active SDK and any inactive ones, or a warning that no GPU stack was found."""
    facts = {}
    if sdk.root.value:
        facts = _root_facts(sdk)
        if not _expects_cutlass(sdk.stack):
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
    yield from _fact_lines(facts)
    for root in sdk.roots[1:]:
        yield Line(f"not active: {root.stack} {_value_text(root.version)} at {root.path}", "dim", 1)


def _is_listed_last(package: model.Distribution) -> bool:
    return any(fnmatch.fnmatch(package.name, glob) for glob in profiles.packages().listed_last)


def _packages(result: Overview, everything: bool) -> Iterator[Block]:
    """Yield the section on Python: the installed distributions, the packages that were read, and their ops."""
    installed = sorted(result.sdk.packages, key=_is_listed_last) if result.sdk else []
    read = result.python.packages if result.python else []
    if installed or read:
        yield Heading("Python packages")
    if installed:
        versions = [f"{distribution.name} {distribution.version}" for distribution in installed]
        yield Line(some(versions, len(versions) if everything else 8), indent=1)
    for package in read:
        if package.modules:
            how = "imported" if package.imported else "read without importing"
            modules = count(package.modules, "module")
            yield Line(f"{package.name}: {modules}, {how}, at {package.copies[0].path}", indent=1)
        for copy in package.copies:
            if not copy.wins:
                yield Line(f"shadowed copy: {copy.path} ({copy.why})", "warn", 2)
    if result.python and result.python.replaced:
        names = [replacement.name for replacement in result.python.replaced]
        yield Line(f"replaced at import: {some(names)}", "warn", 1)
    if result.compiled_functions:
        yield Line(count(result.compiled_functions, "compiled function"), indent=1)
    if result.ops:
        yield Line(count(result.ops, "torch op"), indent=1)


def _device_code(library: LibraryOverview) -> str:
    """Describe the architectures that a library has code for, and the devices that it lacks code for."""
    parts = [" ".join(library.architectures)]
    for architecture, lacking in library.containers_without_code.items():
        if lacking == library.containers:
            parts.append(f"NO CODE for {architecture}")
        else:
            parts.append(f"{lacking} of {library.containers} containers lack {architecture}")
    return joined("; ", *parts)


def _lacks_all_code(library: LibraryOverview) -> bool:
    """Tell whether, for some device, none of the library's containers has code."""
    return library.containers in library.containers_without_code.values()


def _library_table(libraries: list[LibraryOverview]) -> Table:
    """Return a table of libraries. Each goes by its file name, or by its path if another has the same name."""
    name_counts = Counter(os.path.basename(library.path) for library in libraries)
    rows = []
    for library in libraries:
        name = os.path.basename(library.path)
        if name_counts[name] > 1:
            name = library.path
        imports = "unknown" if library.imports is None else f"{library.imports:,}"
        rows.append([name, f"{library.exports:,}", imports, _device_code(library)])
    return Table(["library", "exports", "imports", "device code"], rows)


def _libraries(result: Overview, everything: bool) -> Iterator[Block]:
    """Yield the section on the stack's libraries. Those with no code for a device come first, and are all shown."""
    key_libraries = {fact.value for fact in result.sdk.key_libraries.values()} if result.sdk else set()
    stack = [library for library in result.libraries if library.role == "stack"]
    unusable = {library.path for library in stack if _lacks_all_code(library)}

    def display_order(library: LibraryOverview) -> tuple[bool, bool, bool, int]:
        return library.path not in unusable, library.path not in key_libraries, not library.containers, -library.exports

    stack.sort(key=display_order)
    dependencies = len(result.libraries) - len(stack)
    total = count(len(stack), "library", "libraries")
    if dependencies:
        total += f" and {dependencies} that they need"
    yield Heading(f"Libraries: {total}, {count(result.summary.exports, 'export')}")
    shown = stack if everything else stack[: max(_LIBRARIES_SHOWN, len(unusable))]
    if shown:
        yield _library_table(shown)
    if len(stack) > len(shown):
        yield Line(f"and {len(stack) - len(shown)} more (--all)", "dim", 1)


def _chain_tree(chain: model.Chain) -> Tree:
    """Parse a stored call chain into a tree. It is stored as lines of text, indented by two spaces a level."""
    root = Tree(f"{chain.name}: broken", "bad") if chain.broken else Tree(chain.name)
    ancestors = [root]  # from the root down to the previous line's node
    for line in chain.tree[1:]:
        text = line.lstrip()
        depth = max(1, (len(line) - len(text)) // 2)
        del ancestors[depth:]
        is_broken = "[missing" in line or "[mismatch" in line
        node = Tree(text, "bad" if is_broken else "plain")
        ancestors[-1].children.append(node)
        ancestors.append(node)
    return root


def _is_partly_unknown(chain: model.Chain) -> bool:
    return not chain.broken and any(end.status == "unknown" for end in chain.ends)


def _chains(chains: list[model.Chain], everything: bool, trees: bool) -> Iterator[Block]:
    """Yield the section on dispatch chains: each as a tree, or only the names of the broken and partly unknown ones."""
    broken = [chain.name for chain in chains if chain.broken]
    unsure = [chain.name for chain in chains if _is_partly_unknown(chain)]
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
        values = {name: _value_text(fact) for name, fact in facts.items()}
        yield Line("{os}, {machine}, glibc {glibc}, {libstdcxx}, container: {container}".format(**values), indent=1)
    if "python" in facts:
        chosen = facts["interpreter"]
        yield Line(f"Python {facts['python'].value} at {chosen.value} ({chosen.source})", indent=1)


def _image(image: model.Image, everything: bool) -> Iterator[Block]:
    if image.id:
        name = ", ".join(image.names) or image.id[:_SHORT_DIGEST]
        yield Line(f"{name}, {image.platform}, {count(len(image.layers), 'layer')}", indent=1)
    if image.assumed:
        assumed = some(image.assumed, len(image.assumed) if everything else 1)
        yield Line(f"assumed, since the container runtime brings them: {assumed}", indent=1)
    if everything:
        for layer in image.layers:
            digest = layer.digest[:_SHORT_DIGEST]
            yield Line(f"layer {layer.number}, {digest}: {layer.made_by or 'no history'}", "dim", 2)


def _problems(result: Overview, everything: bool) -> Iterator[Block]:
    if not result.problems:
        return
    errors = sum(problem.severity == "error" for problem in result.problems)
    yield Heading(f"Problems: {len(result.problems)}, with {count(errors, 'error')}", "bad" if errors else "warn")
    yield from problems.in_brief(result.problems, most=None if everything else _PROBLEMS_SHOWN)


def _gaps(result: Overview, everything: bool) -> Iterator[Block]:
    """Yield the section on the report's gaps, and on the probes that were skipped."""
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
    """Return the output of `show`. `everything` shortens no list, and `trees` draws each dispatch chain in full."""
    blocks: list[Block] = [Heading(f"{result.report}: a scan of {_SOURCES[result.summary.source]}, {result.created}")]
    blocks += _host(result.host)
    if result.image:
        blocks += _image(result.image, everything)
    blocks += _problems(result, everything)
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
