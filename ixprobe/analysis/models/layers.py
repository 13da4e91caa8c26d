"""Group what a model reaches by the class of its layers, and say how each class computes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ixprobe import profiles
from ixprobe.analysis.models.following import Followed
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.symbolic.machine import Reached
from ixprobe.analysis.symbolic.objects import Object, alternatives_of
from ixprobe.profiles.model import Models
from ixprobe.report.model import LeafStatus
from ixprobe.support.text import joined, some

Status = Literal["broken", "unknown", "torch", "triton", "native"]
WORST_FIRST: tuple[Status, ...] = ("broken", "unknown", "torch", "triton", "native")


@dataclass(frozen=True)
class End:
    """A kernel that a layer calls, or a name at which it fails or cannot be followed."""

    name: str
    status: LeafStatus
    library: str | None
    condition: str | None  # the undecided tests that lead to it; None if every run reaches it
    detail: str | None


@dataclass(frozen=True)
class Layer:
    """All the layers of one class in a model."""

    name: str
    status: Status
    ends: list[End]
    reason: str  # the kernel, what is missing, or why it is plain torch
    uses: list[str] = field(default_factory=list)  # the classes that it computes through, such as a back end


def fails(leaf: Leaf) -> bool:
    return leaf.raises or leaf.status == "stub"


def _ends(reached: list[Reached]) -> list[End]:
    """Return each distinct end that does work, those without a condition first."""
    shortest: dict[str, Reached] = {}
    for end in sorted(reached, key=lambda end: len(end.conditions)):
        if end.leaf.does_work:
            shortest.setdefault(end.leaf.name, end)
    return [
        End(name, end.leaf.status, end.leaf.library, " and ".join(end.conditions) or None, end.leaf.detail)
        for name, end in shortest.items()
    ]


def _short(name: str) -> str:
    """Return an op as namespace::name, and a function by its last name."""
    op = re.fullmatch(rf"{profiles.tensor_library().package}\.ops\.(\w+)\.(\w+)", name)
    return f"{op[1]}::{op[2]}" if op else name.rpartition(".")[2]


def _named(ends: list[End], *statuses: str) -> str:
    return ", ".join(_short(end.name) for end in ends if end.status in statuses)


def _why_plain(reached: list[Reached]) -> str:
    """Return what a layer without a kernel computes with."""
    torch = profiles.tensor_library()
    fallbacks = [end.method for end in reached if end.method.startswith(f"{torch.layer_method}_")]
    functions = [end.leaf.name for end in reached if end.leaf.name.startswith(f"{torch.layer_package}.")]
    called = ", ".join(dict.fromkeys(name.rpartition(".")[2] for name in functions))
    stated = [end.leaf.detail for end in reached if not end.leaf.name and end.leaf.detail]
    if any(end.place.caller.name.startswith(f"{profiles.PLUGIN_PACKAGE}.") for end in reached):
        return "the plug-in's kernel, which is plain torch"
    if stated:
        return ", ".join(dict.fromkeys(stated))
    if fallbacks:
        return f"{fallbacks[-1]} has no kernel"
    return f"torch's own {called}" if called else "tensor arithmetic"


def _judged(ends: list[End], reached: list[Reached]) -> tuple[Status, str]:
    """Return a status with its reason. What every run reaches counts before what only some may."""
    sure = [end for end in ends if end.condition is None]
    if _named(sure, "missing", "mismatch", "stub"):
        return "broken", _named(sure, "missing", "mismatch", "stub")
    if _named(sure, "triton"):
        return "triton", joined(", ", _named(sure, "triton"), _named(sure, "native"))
    if _named(sure, "native"):
        return "native", _named(sure, "native")
    kernels = [end for end in ends if end.status in ("native", "triton")]
    if kernels:  # a framework tries the kernel that it prefers first
        first = [end for end in kernels if end.condition == kernels[0].condition]
        others = [_short(end.name) for end in kernels if end not in first]
        status, names = _judged([replace(end, condition=None) for end in first], reached)
        return status, " or ".join([names, *others])
    unknown = [end for end in sure or ends if end.status == "unknown"]
    if unknown:
        return "unknown", ", ".join(f"{end.name}: {end.detail}" for end in unknown)
    return "torch", _why_plain(reached)


class Layers:
    """The layers of one followed model."""

    def __init__(self, followed: Followed, rules: Models) -> None:
        self._rules = rules
        self._followed = followed
        self._all = followed.model.descendants() if followed.model else []
        self._sure = followed.model.descendants(only_sure=True) if followed.model else []
        self._reached: dict[Object | None, list[Reached]] = defaultdict(list)
        for end in followed.reached:
            self._reached[end.layer].append(end)
        self._errors = {refusal.layer: refusal.error for refusal in (*followed.failures, *followed.refusals[:1])}

    def _computes(self, layer: Object) -> bool:
        """Tell whether a layer does more than add up what its parts give."""
        functions = f"{profiles.tensor_library().layer_package}."
        leaves = [end.leaf for end in self._reached[layer]]
        return any(leaf.does_work or not leaf.name or leaf.name.startswith(functions) for leaf in leaves)

    def _is_listed(self, layer: Object) -> bool:
        """Tell whether a layer computes. A model's own block that only holds other layers is left out."""
        module = layer.cls.definition.module
        is_a_holder = bool(layer.children()) or (not module.file and layer.title == layer.cls.definition.short_name)
        is_own = not module.file or re.search(self._rules.own_modules, module.name) is not None
        return not (is_a_holder and is_own) or self._computes(layer) or layer in self._errors

    def _reached_by(self, layer: Object) -> list[Reached]:
        """Return what a layer reaches. One that only passes its work on to its parts counts theirs."""
        if self._computes(layer):
            return self._reached[layer]
        return [end for part in layer.descendants() for end in self._reached[part]]

    def _uses(self, layers: list[Object]) -> Iterator[str]:
        for layer in layers:
            for name in self._rules.helpers:
                for helper in alternatives_of(layer.fields.get(name)):
                    if isinstance(helper, Object) and not helper.is_layer:
                        yield helper.title

    def _open_choice(self, layers: list[Object]) -> list[str]:
        """Return the classes of a back end or quantisation method, if it is not known which of them a layer has."""
        for layer in layers:
            for name in self._rules.helpers:
                options = alternatives_of(layer.fields.get(name))
                titles = list(dict.fromkeys(option.title for option in options if isinstance(option, Object)))
                if len(titles) > 1:
                    return titles
        return []

    def _of_class(self, name: str, layers: list[Object]) -> Layer:
        reached = [end for layer in layers for end in self._reached_by(layer)]
        ends = _ends(reached)
        status, reason = _judged(ends, reached)
        choice = self._open_choice(layers)
        if choice and status != "broken":
            status, reason = "unknown", f"it computes through one of {some(choice)}"
        error = next((self._errors[layer] for layer in layers if layer in self._errors), None)
        if error and status != "broken":
            is_refusal = any(refusal.error is error for refusal in self._followed.refusals)
            status, reason = "broken" if is_refusal else "unknown", f"it raises {error.kinds[0]}: {error.message}"
        if not layers[0].cls.definition.module.file and status == "torch":
            reason = "a layer of torch itself"
        return Layer(name, status, ends, reason, list(dict.fromkeys(self._uses(layers))))

    def sure(self) -> list[Layer]:
        """Return an entry for each class of layer that the model surely has, the worst first."""
        by_class = defaultdict(list)
        for layer in self._sure:
            if self._is_listed(layer):
                by_class[layer.title].append(layer)
        entries = [self._of_class(name, layers) for name, layers in by_class.items()]
        return sorted(entries, key=lambda entry: WORST_FIRST.index(entry.status))

    def doubtful(self) -> dict[str, str]:
        """Return the other classes of layer that the model may have, each with the test that decides it."""
        sure = {layer.title for layer in self._sure}
        others = [layer for layer in self._all if layer.title not in sure and self._is_listed(layer)]
        tests = {layer.title: [doubt.text for doubt in layer.doubts if doubt.text] for layer in others}
        return {name: texts[0] if texts else "a value that is not known chooses it" for name, texts in tests.items()}
