"""The image probe: an image's layers, what its runtime will add, and what it asks of a host."""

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

_REQUIREMENT = re.compile(r"(?:[\s,]*[a-z_-]+[<>=!]{1,2}[\w.]{1,20})+[\s,]*")


def _vendors(context: StackContext) -> list[Vendor]:
    """An image gets only what its own stack's runtime brings. One without a stack may choose by a variable."""
    stack = context.report_so_far().index.summary.stack
    own = [each for each in profiles.vendors() if each.name == stack]
    return own or [each for each in profiles.vendors() if each.container.capabilities_variable]


def _mounted(rules: Container, environment: Mapping[str, str]) -> list[str]:
    chosen = re.findall(r"\w+", environment.get(rules.capabilities_variable or "", "")) or rules.default_capabilities
    has_all = "all" in chosen or rules.capabilities_variable is None
    return [glob for name, globs in rules.mounts.items() if has_all or name in chosen for glob in globs]


def _requirements(rules: Container, environment: Mapping[str, str]) -> dict[str, str]:
    is_off = environment.get(rules.requirements_off or "", "").lower() in ("1", "t", "true")
    if is_off or rules.requirement_prefix is None:
        return {}
    stated = {name: value for name, value in environment.items() if name.startswith(rules.requirement_prefix)}
    return {name: value for name, value in stated.items() if _REQUIREMENT.fullmatch(value)}


def _driver_copies(context: StackContext, rules: Container) -> Iterator[model.DriverCopy]:
    on_path = set(map(context.files.resolve, context.loader.library_path))
    globs = rules.forward_driver.files if rules.forward_driver else []
    for path in sorted({context.files.resolve(path) for glob in globs for path in context.glob("/", glob)}):
        version = re.search(r"\.so\.(\d+\.[\d.]+)$", path)
        if version:
            yield model.DriverCopy(path, version[1], is_on_library_path=os.path.dirname(path) in on_path)


def _layer_rows(path: str, node: Node) -> tuple[int, list[LayerOf]]:
    """The layer that most of a node is from, and a row for each part that is from another."""
    if not isinstance(node, Folder) or not node.children:
        return node.layer, []
    below = {f"{path}/{name}": child for name, child in node.children.items() if name != "__pycache__"}
    found = {inner: _layer_rows(inner, child) for inner, child in below.items()}
    layers = Counter(layer for layer, _ in found.values())
    usual = max(layers, key=lambda layer: (layers[layer], layer), default=node.layer)
    rows = [row for _, inner_rows in found.values() for row in inner_rows]
    return usual, rows + [LayerOf(inner, str(layer)) for inner, (layer, _) in found.items() if layer != usual]


def _stack_paths(context: StackContext) -> set[str]:
    """Only these are listed, so the names of the image's other files stay out of the report."""
    report, packages = context.report_so_far(), context.report_so_far().section(model.Packages)
    tops = {library.path for library in report.libraries}
    tops |= {copy.path for package in report.packages for copy in package.copies}
    if packages:
        tops |= {each.path for each in packages.distributions} | {each.winner for each in packages.shadows}
    return set(map(context.files.resolve, tops))


def _layers(context: StackContext) -> list[model.Layer]:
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
    installed = {each.name: each.version for each in context.stack.site.distributions}
    return [
        model.Layer(number, digest, made_by=history.in_known_words(line, installed) if line else None)
        for number, (digest, line) in enumerate(zip(image.config.diff_ids, image.config.made_by(), strict=True), 1)
    ]


def run(context: StackContext) -> model.Image | None:
    if context.source != "image":
        return None
    rules, image = [vendor.container for vendor in _vendors(context)], context.layers[0] if context.layers else None
    script = context.entry_script
    if script:
        context.gap(script, "it may change the search paths before the program starts, and is not run")
    return model.Image(
        id=image.id if image else None,
        names=image.names if image else [],
        platform=image.config.platform if image else None,
        working_directory=context.start.folder if context.start else None,
        layers=_layers(context),
        assumed=[glob for each in rules for glob in _mounted(each, context.environment)],
        may_be_mounted=[glob for each in rules for glob in each.may_mount],
        requirements={name: text for each in rules for name, text in _requirements(each, context.environment).items()},
        driver_copies=[copy for each in rules for copy in _driver_copies(context, each)],
        entry_script=script,
    )


probe = Probe(
    "image", run, "an image's layers, and what it expects of its host", after=("sdk", "elf", "packages", "python")
)
