"""Follow a framework's program from a model's config to the kernels that its layers call."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ixprobe import profiles
from ixprobe.analysis.models.config_file import ModelConfig
from ixprobe.analysis.models.helpers import Helpers
from ixprobe.analysis.models.sharing import SharingExecutor
from ixprobe.analysis.python import values
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class
from ixprobe.analysis.symbolic import stand_ins
from ixprobe.analysis.symbolic.machine import Frame, Raised, Reached, Refusal, TooLong
from ixprobe.analysis.symbolic.objects import DATA, Object
from ixprobe.formats.python import model


@dataclass(frozen=True)
class Request:
    """What the user asks about."""

    config: ModelConfig
    framework: str
    dtype: str = "auto"
    tensor_parallel: int = 1


class Need(NamedTuple):
    """An operation of `verify` that a layer computes."""

    operation: str
    sizes: dict[str, int | str]
    is_required: bool  # False if it counts only where the model reaches a kernel for it


@dataclass
class Followed:
    """What making and running a model comes to."""

    architecture: str
    cls: Class | None = None
    model: Object | None = None
    dtype: str | None = None
    reached: list[Reached] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)  # while the model is made
    failures: list[Refusal] = field(default_factory=list)  # while it runs
    layers_run: set[Object] = field(default_factory=set)
    needs: list[Need] = field(default_factory=list)
    absence: tuple[str, str] | None = None  # why the architecture cannot be served, and the remedy
    known_architectures: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why the answer is not whole


def _registrations(graph: Graph, registrar: str) -> list[tuple[model.Call, values.Frame]]:
    """Return the calls by which the plug-ins that are loaded add an architecture."""
    calls = []
    for module in graph.modules.registering_with(registrar) if registrar else ():
        if not graph.resolver.setting.surely_loads(module.name.partition(".")[0]):
            continue
        for scope in module.walk(registrar):
            frame = graph.resolver.frame(scope)
            for site in scope.body.calls:
                if (
                    site.label.endswith(f".{registrar}")
                    and not graph.resolver.logic.standing(site.guard, frame).ruled_out
                ):
                    calls.append((site.call, frame))
    return calls


def _classes_from_plugins(graph: Graph, registrar: str, wanted: list[str]) -> dict[str, Class]:
    """Return the classes that plug-ins register for these architectures, by name or as `module:Class`."""
    found: dict[str, Class] = {}
    for call, frame in _registrations(graph, registrar):
        parts = [call.argument(0, "model_arch"), call.argument(1, "model_cls")]
        names, targets = (graph.resolver.evaluate(part or model.PLAIN, frame) for part in parts)
        for name in set(values.texts(names) or ()).intersection(wanted):
            for text in values.texts(targets) or ():
                targets = graph.named(text.replace(":", "."))
            for cls in values.live(targets):
                if isinstance(cls, Class):
                    found[name] = Class(cls.definition)
    return found


class _Follower:
    def __init__(self, graph: Graph, request: Request, capability: tuple[int, int] | None) -> None:
        self._graph = graph
        self._request = request
        self._rules = profiles.model_frameworks()[request.framework]
        stand_ins.add_programs(graph.modules)
        names = [self._rules.program, *profiles.tensor_library().programs]
        self._program, self._torch_program, *_ = programs = list(filter(None, map(graph.modules.get, names)))
        self._executor = SharingExecutor(graph, self._rules, stand_ins.StandIns(programs), request.config.values)
        self._executor.frames.append(Frame(self._executor.scope_of(self._program)))
        self._helpers = Helpers(self._executor, request.framework)
        self._settings = self._executor.global_value(self._torch_program, "settings")
        profile = graph.resolver.setting.profile
        self._settings |= {
            "config": copy.deepcopy(request.config.values),
            "dtype": request.dtype,
            "tensor_parallel": request.tensor_parallel,
            "capability": capability or DATA,
            "has_cuda": bool(profile and profile.torch_versions and "is_cuda_alike" in profile.answers_yes),
        }
        for platform in values.live(graph.resolver.frameworks.platform_instances())[:1]:
            self._executor.platform_object = self._executor.translated(platform)

    def _call(self, name: str, *arguments: Any) -> Any:
        return self._executor.invoke(self._executor.global_value(self._program, name), *arguments)

    def _find_class(self, followed: Followed) -> None:
        wanted = self._request.config.architectures
        match self._call("find_class", wanted, _classes_from_plugins(self._graph, self._rules.registrar, wanted)):
            case (str(architecture), Class() as cls):
                followed.architecture = self._settings["architecture"] = architecture
                followed.cls = cls
        followed.absence = self._helpers.absence
        if followed.absence:
            listed = self._executor.items_of(self._call("known_architectures")) or []
            followed.known_architectures = [name for name in listed if isinstance(name, str)]

    def _make_and_run(self, followed: Followed) -> None:
        executor = self._executor
        try:
            made = self._call("make_model", followed.cls)
        except Raised as error:
            made = None
            executor.refusals.append(Refusal(error, layer=None))
        refused_count = len(executor.refusals)
        self._sort_refusals(followed)
        followed.dtype = getattr(self._settings["dtype"], "name", "").rpartition(".")[2] or None
        if isinstance(made, Object):
            followed.model = made
            followed.cls = made.cls
            self._call("run_model", made)
            followed.failures = executor.refusals[refused_count:]
            followed.needs = list(self._needs(made))

    def _sort_refusals(self, followed: Followed) -> None:
        """Believe the errors of the framework and its plug-ins. Another package's state was not set up as in a run."""
        for refusal in self._executor.refusals[:1]:
            package = refusal.error.place.caller.name.partition(".")[0]
            if package == self._request.framework or self._graph.resolver.setting.is_plugin(package):
                followed.refusals = list(self._executor.refusals)
            else:
                followed.doubts.append(f"following it met a {refusal.error.kinds[0]} in {package}")

    def _needs(self, made: Object) -> Iterator[Need]:
        self._executor.is_computing = False
        for need in self._executor.items_of(self._call("operations_of", made)) or ():
            match need:
                case (str(operation), dict(sizes), bool(is_required)):
                    known = {key: getattr(size, "name", size) for key, size in sizes.items()}
                    plain = {key: size for key, size in known.items() if isinstance(size, int | str)}
                    if "dtype" in plain:
                        plain["dtype"] = str(plain["dtype"]).rpartition(".")[2]
                    yield Need(operation, plain, is_required)

    def follow(self) -> Followed:
        followed = Followed(self._request.config.architectures[0], doubts=self._helpers.doubts)
        try:
            self._find_class(followed)
            if followed.cls:
                self._make_and_run(followed)
        except (TooLong, RecursionError):
            followed.doubts.append("its code is too long to follow to the end")
        except Raised as error:
            followed.doubts.append(f"following it ended at a {error.kinds[0]}: {error.message}")
        for suspected in self._executor.suspected[:1]:
            where = f"{file_of(suspected.place.caller)}:{suspected.place.line}"
            followed.doubts.append(f"{where} seems to raise {suspected.kinds[0]}; check the config's values")
        followed.reached = self._executor.reached
        followed.layers_run = self._executor.layers_run
        if not (followed.model or followed.absence or followed.refusals or followed.doubts):
            followed.doubts.append(f"{self._request.framework}'s way to this model could not be followed")
        return followed


def follow(graph: Graph, request: Request, capability: tuple[int, int] | None) -> Followed:
    return _Follower(graph, request, capability).follow()
