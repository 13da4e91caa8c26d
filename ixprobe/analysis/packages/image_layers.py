"""Finds the layer of a container image that added the file or package at fault."""

import os
from dataclasses import replace

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined


class Layers:
    """The layers of an image, indexed by the paths that they added."""

    def __init__(self, report: ReportReader, image: model.Image) -> None:
        self._inventory = Inventory.of(report)
        self._layers = {str(layer.number): layer for layer in image.layers}
        self._by_path = dict(report.rows(tables.LayerOf, tables.LAYERS_TABLE))

    def _layer_of(self, path: str) -> model.Layer | None:
        """Return the layer of the path, or of its nearest parent folder that has one recorded."""
        while path not in self._by_path and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self._layers.get(self._by_path.get(path, ""))

    def _origin(self, where: str) -> tuple[str, model.Layer | None]:
        """Return a display name and the layer for a path, a dotted name or a distribution's name.

        A distribution's layer is the one that added its metadata.
        """
        if where.startswith("/"):
            return os.path.basename(where), self._layer_of(where)
        installed = self._inventory.owner(where)
        if installed is None:
            return where, None
        return f"{installed.name} {installed.version}", self._layer_of(installed.path)

    def add_origins(self, fault: Fault) -> Fault:
        """Return the fault with a line for each layer that added one of the files or packages involved.

        The latest layer comes first, since that is the one that changed a stack that worked.
        """
        locations = [fault.to_change(), fault.package, fault.provider()]
        if fault.sites:
            locations.append(fault.sites[0].path)
        name_by_layer: dict[model.Layer, str] = {}
        for location in filter(None, locations):
            name, layer = self._origin(location)
            if layer:
                name_by_layer.setdefault(layer, name)
        lines = []
        for layer, name in sorted(name_by_layer.items(), key=lambda pair: -pair[0].number):
            description = layer.made_by or layer.digest[:19]  # "sha256:" and 12 digits
            lines.append(joined(": ", f"{name} is from layer {layer.number} of {len(self._layers)}", description))
        return replace(fault, origins=tuple(lines))
