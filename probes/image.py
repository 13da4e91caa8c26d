"""The image probe: an image's layers, the libraries that its runtime will mount, and what it requires of a host."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ixprobe import profiles
from ixprobe.formats.images import history
from ixprobe.formats.images.stacking import Folder, Node
from ixprobe.profiles.model import Container, Vendor
from ixprobe.report import model
from ixprobe.report.tables import LAYERS_TABLE, LayerOf
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext

# A list of constraints, such as `cuda>=12.4 brand=tesla,driver>=470`.
_REQUIREMENT = re.compile(r"(?:[\s,]*[a-z_-]+[<>=!]{1,2}[\w.]{1,20})+[\s,]*")


def _vendors(context: StackContext) -> list[Vendor]:
    """Return the vendors whose container runtime applies to the image.

    That is the vendor of its stack. An image without a stack may still select a runtime's mounts with a variable.
    """
    stack = context.report_so_far().index.summary.stack
    own = [vendor for vendor in profiles.vendors() if vendor.name == stack]
    if own:
        return own
    return [vendor for vendor in profiles.vendors() if vendor.container.capabilities_variable]


def _mounted_libraries(rules: Container, environment: Mapping[str, str]) -> list[str]:
    """Return globs for the libraries that the runtime mounts, given the capabilities that the image asks for."""
    capabilities = re.findall(r"\w+", environment.get(rules.capabilities_variable or "", ""))
    if not capabilities:
        capabilities = rules.default_capabilities
    has_all = "all" in capabilities or rules.capabilities_variable is None
    mounted: list[str] = []
    for capability, globs in rules.mounts.items():
        if has_all or capability in capabilities:
            mounted += globs
    return mounted


def _requirements(rules: Container, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the image's variables that state requirements on the host, unless it turns their check off."""
    is_off = environment.get(rules.requirements_off or "", "").lower() in ("1", "t", "true")
    if is_off or rules.requirement_prefix is None:
        return {}
    stated = {name: value for name, value in environment.items() if name.startswith(rules.requirement_prefix)}
    return {name: value for name, value in stated.items() if _REQUIREMENT.fullmatch(value)}


def _driver_copies(context: StackContext, rules: Container) -> Iterator[model.DriverCopy]:
    """Yield the forward-compatibility driver libraries that the image contains."""
    on_path = set(map(context.files.resolve, context.loader.library_path))
    if not rules.forward_driver:
        return
    files: set[str] = set()
    for glob in rules.forward_driver.files:
        files.update(map(context.files.resolve, context.glob("/", glob)))
    for path in sorted(files):
        version = re.search(r"\.so\.(\d+\.[\d.]+)$", path)
        if version:
            yield model.DriverCopy(path, version[1], is_on_library_path=os.path.dirname(path) in on_path)


def _layer_rows(path: str, node: Node) -> tuple[int, list[LayerOf]]:
    """Return the layer that most of a node's children come from, and a row for each part from another layer."""
    if not isinstance(node, Folder) or not node.children:
        return node.layer, []
    child_layers: dict[str, int] = {}
    rows: list[LayerOf] = []
    for name, child in node.children.items():
        if name != "__pycache__":
            child_path = f"{path}/{name}"
            child_layers[child_path], child_rows = _layer_rows(child_path, child)
            rows += child_rows
    counts = Counter(child_layers.values())
    usual = max(counts, key=lambda layer: (counts[layer], layer), default=node.layer)
    rows += [LayerOf(child_path, str(layer)) for child_path, layer in child_layers.items() if layer != usual]
    return usual, rows


def _stack_paths(context: StackContext) -> set[str]:
    """Return the real paths of the stack's libraries and packages.

    Only these get a row in the table of layers, so the names of the image's other files stay out of the report.
    """
    report = context.report_so_far()
    tops = {library.path for library in report.libraries}
    for package in report.packages:
        tops.update(copy.path for copy in package.copies)
    packages = report.section(model.Packages)
    if packages:
        tops.update(distribution.path for distribution in packages.distributions)
        tops.update(shadow.winner for shadow in packages.shadows)
    return set(map(context.files.resolve, tops))


def _layers(context: StackContext) -> list[model.Layer]:
    """Write the table of which layer each part of the stack comes from, and return the image's layers."""
    if context.layers is None:
        return []
    image, tree = context.layers
    rows: dict[str, str] = {}
    for path in _stack_paths(context):
        node = tree.at(path)
        if node:
            layer, inner = _layer_rows(path, node)
            rows |= {path: str(layer), **dict(inner)}
    context.write_table(LAYERS_TABLE, rows.items())
    installed = {distribution.name: distribution.version for distribution in context.stack.site.distributions}
    layers = []
    for number, (digest, line) in enumerate(zip(image.config.diff_ids, image.config.made_by(), strict=True), 1):
        made_by = history.in_known_words(line, installed) if line else None
        layers.append(model.Layer(number, digest, made_by=made_by))
    return layers


def run(context: StackContext) -> model.Image | None:
    """Describe the image, or return None if the source is not an image."""
    if context.source != "image":
        return None
    vendors = _vendors(context)
    image = context.layers[0] if context.layers else None
    script = context.entry_script
    if script:
        context.gap(script, "it may change the search paths before the program starts, and is not run")
    layers = _layers(context)
    mounted: list[str] = []
    may_be_mounted: list[str] = []
    requirements: dict[str, str] = {}
    driver_copies: list[model.DriverCopy] = []
    for vendor in vendors:
        mounted += _mounted_libraries(vendor.container, context.environment)
        may_be_mounted += vendor.container.may_mount
        requirements |= _requirements(vendor.container, context.environment)
        driver_copies += _driver_copies(context, vendor.container)
    return model.Image(
        id=image.id if image else None,
        names=image.names if image else [],
        platform=image.config.platform if image else None,
        working_directory=context.start.folder if context.start else None,
        layers=layers,
        assumed=mounted,
        may_be_mounted=may_be_mounted,
        requirements=requirements,
        driver_copies=driver_copies,
        entry_script=script,
    )


probe = Probe(
    "image", run, "an image's layers, and what it expects of its host", after=("sdk", "elf", "packages", "python")
)
