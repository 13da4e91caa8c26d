"""The functions that a framework's program imports from `ixprobe_model`. docs/frameworks.md describes them."""

from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Class
from ixprobe.analysis.symbolic.executor import Executor
from ixprobe.analysis.symbolic.machine import Raised, Refusal
from ixprobe.analysis.symbolic.objects import DATA, TENSOR, Bound, Closure, Object
from ixprobe.support import paths


class Helpers:
    """Each public method is a helper. The attributes hold what a program has said through them."""

    def __init__(self, executor: Executor, framework: str) -> None:
        self._executor = executor
        self._framework = framework
        self._config_classes: dict[str, Class | None] = {}
        self.absence: tuple[str, str] | None = None  # why the architecture cannot be served, and the remedy
        self.doubts: list[str] = []
        for name in vars(Helpers):
            if not name.startswith("_"):
                executor.helpers[f"{profiles.PROGRAM_HELPERS}.{name}"] = getattr(self, name)

    def tensor(self) -> Any:
        return TENSOR

    def unknown(self) -> Any:
        return DATA

    def refuse(self, observation: str, remedy: str) -> None:
        self.absence = (self._executor.text_of(observation), self._executor.text_of(remedy))

    def cannot_tell(self, reason: str) -> None:
        self.doubts.append(self._executor.text_of(reason))

    def start_computing(self) -> None:
        self._executor.is_computing = True

    def children_of(self, layer: Any) -> list[tuple[str, Object]]:
        return list(layer.children().items()) if isinstance(layer, Object) else []

    def descendants_of(self, layer: Any) -> list[Object]:
        return layer.descendants() if isinstance(layer, Object) else []

    def named_descendants_of(self, layer: Any) -> list[tuple[str, Object]]:
        named = [("", layer)] if isinstance(layer, Object) else []
        seen = {layer for _, layer in named}
        for path, parent in named:
            for name, child in parent.children().items():
                if child not in seen:
                    seen.add(child)
                    named.append((f"{path}.{name}".strip("."), child))
        return named

    def is_a(self, layer: Any, name: str) -> bool:
        """Tell whether an object's class or one of its bases has this name, in whichever module."""
        lineage = self._executor.lineage(layer.cls) if isinstance(layer, Object) else []
        return any(base.rpartition(".")[2] == name for base in lineage)

    def has_run(self, layer: Any) -> bool:
        return isinstance(layer, Object) and layer in self._executor.layers_run

    def attempt(self, function: Any) -> None:
        """Call a function, and record an error that it raises as a refusal of the model."""
        try:
            self._executor.invoke(function)
        except Raised as error:
            if not self._executor.conditions:
                self._executor.refusals.append(Refusal(error, layer=None))

    def only_when(self, condition: str, function: Any) -> None:
        """Call a function that only some requests reach. An error that it raises is passed over."""
        with self._executor.doubting(condition):
            self._executor.suppressing("Exception", lambda: self._executor.invoke(function), None, is_seen=False)

    def parameters_of(self, function: Any) -> dict[str, bool]:
        """Return the named parameters of a function or of a class's constructor, each with whether it is required."""
        if isinstance(function, Class):
            initialiser = self._executor.find_attribute(function, "__init__")
            if not isinstance(initialiser, Closure):
                return dict.fromkeys(self._executor.declared_fields(function), False)
            function = Bound(initialiser, [function])
        bound_count = len(function.first) if isinstance(function, Bound) else 0
        closure = function.function if isinstance(function, Bound) else function
        if not isinstance(closure, Closure):
            return {}
        listed = closure.node.args
        positional = [*listed.posonlyargs, *listed.args]
        first_optional = len(positional) - len(listed.defaults)
        parameters = {node.arg: index < first_optional for index, node in enumerate(positional) if index >= bound_count}
        for node, default in zip(listed.kwonlyargs, listed.kw_defaults, strict=True):
            parameters[node.arg] = default is None
        return parameters

    def plain_because(self, reason: str) -> None:
        """Say why the layer that is running computes with plain torch."""
        self._executor.reach(Leaf("", "python", detail=self._executor.text_of(reason), weight="framework"))

    def calls_compiled(self, name: Any) -> Any:
        """Say that the running layer calls a kernel which the framework compiles from its own source at first use."""
        self._executor.reach(Leaf(self._executor.text_of(name), "native", detail="it is compiled at first use"))
        return TENSOR

    def class_names(self, package: str) -> list[str]:
        rows = self._executor.graph.report.python_names("\tclass\t")
        return sorted({row.name.rpartition(".")[2] for row in rows if paths.is_within(row.name, package)})

    def class_named(self, package: str, name: Any) -> Any:
        """Return the class of this name in a package, or None. Of several, the outermost is taken."""
        graph = self._executor.graph
        found = (
            [one for one in graph.classes_named(name) if paths.is_within(one, package)] if isinstance(name, str) else []
        )
        for dotted in sorted(found, key=lambda one: (one.count("."), one)):
            module = graph.modules.get(dotted.rpartition(".")[0])
            if module:
                return self._executor.global_value(module, name)
        return None

    def declared_default(self, packages: list[str], name: Any) -> list[Any]:
        """Return, in a list of at most one, the default of a field that a class in these packages declares."""
        for package in packages if isinstance(name, str) else ():
            for module in self._executor.graph.modules.mentioning(f"    {name}:", within=package):
                for cls in (Class(inner) for inner in module.body.inner if inner.is_class):
                    if name in self._executor.declared_fields(cls):
                        return [self._executor.attribute(cls, name)]
        return []

    def _classes_of_type(self, model_type: str) -> list[Class]:
        found = []
        for module in self._executor.graph.modules.mentioning(f'model_type = "{model_type}"'):
            classes = [Class(inner) for inner in module.body.inner if inner.is_class and "config" in module.name]
            found += [cls for cls in classes if self._executor.find_attribute(cls, "model_type") == model_type]
        return found

    def config_class(self, model_type: Any) -> Class | None:
        """Return the scanned config class of a `model_type`. The framework's own goes before another package's."""
        if not isinstance(model_type, str) or not model_type:
            return None
        if model_type not in self._config_classes:
            classes = self._classes_of_type(model_type)
            classes.sort(key=lambda cls: not cls.definition.name.startswith(f"{self._framework}."))
            self._config_classes[model_type] = classes[0] if classes else None
        return self._config_classes[model_type]
