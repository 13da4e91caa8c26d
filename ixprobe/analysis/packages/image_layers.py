"""Which layer of an image brought the file or package at fault."""

import os
from dataclasses import replace

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined


class Layers:
    def __init__(self, report: ReportReader, image: model.Image) -> None:
        self._inventory = Inventory.of(report)
        self._layers = {str(layer.number): layer for layer in image.layers}
        self._by_path = dict(report.rows(tables.LayerOf, tables.LAYERS_TABLE))

    def _of_path(self, path: str) -> model.Layer | None:
        while path not in self._by_path and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self._layers.get(self._by_path.get(path, ""))

    def _origin(self, where: str) -> tuple[str, model.Layer | None]:
        """Of a path; or of a package or dotted name, by its distribution's metadata."""
        if where.startswith("/"):
            return os.path.basename(where), self._of_path(where)
        installed = self._inventory.owner(where)
        if installed is None:
            return where, None
        return f"{installed.name} {installed.version}", self._of_path(installed.path)

    def noted(self, fault: Fault) -> Fault:
        """The latest layer comes first, since that is the one that changed what worked."""
        sites = [site.path for site in fault.sites[:1]]
        places = [fault.to_change(), fault.package, fault.provider(), *sites]
        brought: dict[model.Layer, str] = {}
        for name, layer in map(self._origin, filter(None, places)):
            if layer:
                brought.setdefault(layer, name)
        lines = [
            joined(
                ": ", f"{name} is from layer {layer.number} of {len(self._layers)}", layer.made_by or layer.digest[:19]
            )
            for layer, name in sorted(brought.items(), key=lambda pair: -pair[0].number)
        ]
        return replace(fault, origins=tuple(lines))
