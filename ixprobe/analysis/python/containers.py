"""What can be taken out of tuples, lists, dicts and registries."""

from collections.abc import Iterator

from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import DATA, Class, Constant, Container, Data, Frame, Maybe, Unresolved, Value
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression

TAKEN_AT_RUN_TIME = "it is taken from a container at run time"
# In brackets, these give themselves: a Triton kernel with its grid, a generic class, or an op's overload.
_UNCHANGED = (values.Function, values.Missing, values.External, Data)


class Containers:
    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver

    def _decorated_with(self, function: Definition) -> Iterator[Maybe]:
        """What a registering function is given, where it is used as a decorator."""
        for module in self._resolver.modules.registering_with(function.short_name):
            ruled_out = self._resolver.setting.excludes_package(module.name.partition(".")[0])
            for definition in module.body.inner:
                if definition.is_decorated(function.short_name):
                    value = Class(definition) if definition.is_class else values.Function(definition)
                    yield Maybe(value, inferred=True, ruled_out=ruled_out)

    def _stored(self, container: Container) -> Iterator[Maybe]:
        """What functions put into a global."""
        module = container.frame.definition
        if module.kind != "module":
            return
        for name, value in module.body.names.items():
            written = model.unguarded(value.value if isinstance(value, model.Annotated) else value)
            for function in module.walk(name) if written is container.collection else ():
                for store in function.body.stores:
                    if isinstance(store.container, model.Name) and store.container.name == name:
                        yield from self._put_by(function, store.value)

    def _put_by(self, function: Definition, value: Expression) -> list[Maybe]:
        registered: list[Maybe] = []
        if isinstance(model.unguarded(value), model.Parameter):
            is_inner = function.parent is not None and function.parent.is_function
            registered += self._decorated_with(function.parent if is_inner and function.parent else function)
        return registered or self._resolver.evaluate(value, self._resolver.frame(function))

    def items(self, container: Container) -> list[Maybe]:
        def work() -> Iterator[Maybe]:
            for item in container.collection.items:
                yield from self._resolver.evaluate(item, container.frame)
            yield from self._stored(container)

        return self._resolver.memo.answer(("items", container), work)

    def keys(self, container: Container) -> list[Maybe]:
        found = [
            each for key in container.collection.keys or () for each in self._resolver.evaluate(key, container.frame)
        ]
        return [*found, DATA]

    def written_under(self, container: Value, key: str) -> list[Value]:
        return values.live(self._by_key(container, [Constant(key)])) if isinstance(container, Container) else []

    def _by_key(self, container: Container, key: list[Value]) -> list[Maybe]:
        collection = container.collection
        wanted = key[0].value if len(key) == 1 and isinstance(key[0], Constant) else None
        if collection.is_whole and isinstance(wanted, int) and wanted < len(collection.items):
            return self._resolver.evaluate(collection.items[wanted], container.frame)
        for written, item in zip(collection.keys or (), collection.items, strict=False):
            if wanted is not None and isinstance(written, model.Literal) and written.value == wanted:
                return self._resolver.evaluate(item, container.frame)
        return []

    def item(self, value: Value, key: list[Value]) -> list[Maybe]:
        if isinstance(value, Container) and self.items(value):
            chosen = self._by_key(value, key)
            if not value.collection.is_whole and any(isinstance(each.value, Constant) for each in chosen):
                return [*chosen, DATA]  # a setting in a dict can be changed from anywhere
            return chosen or [
                *map(self._as_a_choice, self.items(value)),
                *([] if value.collection.is_whole else [DATA]),
            ]
        if isinstance(value, Class) and self._resolver.classes.is_enum(value.definition):
            return self.element(value)
        if isinstance(value, (*_UNCHANGED, Class)):
            return [Maybe(value)]
        if isinstance(value, Constant):
            return [DATA]
        return [Maybe(Unresolved("", TAKEN_AT_RUN_TIME, "minor"))]

    def _as_a_choice(self, each: Maybe) -> Maybe:
        """One of several, of which a run picks one."""
        excluded = ""
        if isinstance(each.value, Class | values.Instance):
            excluded = self._resolver.frameworks.excludes(each.value.definition)
        return each._replace(inferred=True, ruled_out=each.ruled_out or excluded)

    def element(self, value: Value) -> list[Maybe]:
        if isinstance(value, Container) and value.collection.keys is not None:
            return self.keys(value)
        if isinstance(value, Container):
            return [*self.items(value), *([] if value.collection.is_whole else [DATA])]
        if isinstance(value, Class) and self._resolver.classes.is_enum(value.definition):
            return list(map(Maybe, self._resolver.classes.members_of_enum(value.definition)))
        if isinstance(value, Data | Constant):
            return [DATA]
        return [values.ANY_VALUE]

    def method(self, container: Container, name: str, call: model.Call, frame: Frame) -> list[Maybe]:
        """The result of calling one."""
        collection, resolver = container.collection, self._resolver
        if name in ("get", "pop", "setdefault"):
            key, default = call.argument(0) or model.PLAIN, call.argument(1) or model.PLAIN
            return [
                *self.item(container, values.live(resolver.evaluate(key, frame))),
                *resolver.evaluate(default, frame),
            ]
        if name == "copy":
            return [Maybe(container)]
        if name == "values":
            return [
                Maybe(
                    Container(
                        resolver.made((collection, name), lambda: model.Collection([self._any_item(collection)])),
                        container.frame,
                    )
                )
            ]
        if name == "items" and collection.keys is not None:
            return [
                Maybe(Container(resolver.made((collection, name), lambda: self._pairs(collection)), container.frame))
            ]
        return [DATA]

    @staticmethod
    def _any_item(collection: model.Collection) -> Expression:
        return model.Item(collection, model.PLAIN)

    def _pairs(self, collection: model.Collection) -> model.Collection:
        pair = model.Collection([model.Element(collection), self._any_item(collection)], is_whole=True)
        return model.Collection([pair])
