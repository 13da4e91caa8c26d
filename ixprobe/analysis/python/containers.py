"""Resolve the contents of tuples, lists and dicts, including global registries that functions fill."""

from collections.abc import Iterator

from ixprobe.analysis.python import values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import DATA, Class, Constant, Container, Data, Frame, Maybe, Unresolved, Value
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression

TAKEN_AT_RUN_TIME = "it is taken from a container at run time"
# Values that a subscript leaves as they are, such as a Triton kernel with its grid, or a generic type.
_UNCHANGED_BY_SUBSCRIPT = (values.Function, values.Missing, values.External, Data)


def _any_item(collection: model.Collection) -> Expression:
    """Build the expression `collection[key]` for an unknown key."""
    return model.Item(collection, model.PLAIN)


def _values_view(collection: model.Collection) -> model.Collection:
    """Build the result of a dict's `values()`."""
    return model.Collection([_any_item(collection)])


def _items_view(collection: model.Collection) -> model.Collection:
    """Build the result of a dict's `items()`."""
    pair = model.Collection([model.Element(collection), _any_item(collection)], is_whole=True)
    return model.Collection([pair])


def _unknown_items(container: Container) -> list[Maybe]:
    """Return a placeholder for further items if a container may have some, or else an empty list."""
    if container.collection.is_whole:
        return []
    return [DATA]


def _item_of_constant(constant: Constant, key: list[Value]) -> Maybe:
    """Return an item of a constant tuple, such as `sys.version_info[0]`."""
    index = key[0].value if len(key) == 1 and isinstance(key[0], Constant) else None
    if isinstance(constant.value, tuple) and isinstance(index, int) and index < len(constant.value):
        return Maybe(Constant(constant.value[index], constant.because))
    return DATA


class Containers:
    """The resolver's rules for subscripts, iteration and container methods."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver

    def _decorated_with(self, decorator: Definition) -> Iterator[Maybe]:
        """Yield, as guesses, the module-level classes and functions that have a decorator of this name."""
        for module in self._resolver.modules.registering_with(decorator.short_name):
            ruled_out = self._resolver.setting.excludes_package(module.name.partition(".")[0])
            for definition in module.body.inner:
                if definition.is_decorated(decorator.short_name):
                    value = Class(definition) if definition.is_class else values.Function(definition)
                    yield Maybe(value, inferred=True, ruled_out=ruled_out)

    def _stored_items(self, container: Container) -> Iterator[Maybe]:
        """Yield the values that code in the same module stores in a global container."""
        module = container.frame.definition
        if module.kind != "module":
            return
        for name, assigned in module.body.names.items():
            if isinstance(assigned, model.Annotated):
                assigned = assigned.value
            if model.unguarded(assigned) is not container.collection:
                continue
            for scope in module.walk(name):
                for store in scope.body.stores:
                    if isinstance(store.container, model.Name) and store.container.name == name:
                        yield from self._values_stored_by(scope, store.value)

    def _values_stored_by(self, function: Definition, value: Expression) -> list[Maybe]:
        """Evaluate what a function stores. A decorator that stores its parameter stores whatever it decorates."""
        if isinstance(model.unguarded(value), model.Parameter):
            decorator = function
            if function.parent is not None and function.parent.is_function:
                decorator = function.parent  # in `@register("name")`, an inner function does the storing
            registered = list(self._decorated_with(decorator))
            if registered:
                return registered
        return self._resolver.evaluate(value, self._resolver.frame(function))

    def items(self, container: Container) -> list[Maybe]:
        """Return the items of a container (for a dict, its values), including those that are stored in it later."""

        def compute() -> Iterator[Maybe]:
            for item in container.collection.items:
                yield from self._resolver.evaluate(item, container.frame)
            yield from self._stored_items(container)

        return self._resolver.memo.answer(("items", container), compute)

    def keys(self, container: Container) -> list[Maybe]:
        """Return the keys in a dict's literal, and unknown data for those that may be added later."""
        options: list[Maybe] = []
        for key in container.collection.keys or ():
            options += self._resolver.evaluate(key, container.frame)
        return [*options, DATA]

    def values_for_key(self, container: Value, key: str) -> list[Value]:
        """Return the live values that a dict's literal has for this key."""
        if not isinstance(container, Container):
            return []
        return values.live(self._select(container, [Constant(key)]))

    def _select(self, container: Container, key: list[Value]) -> list[Maybe]:
        """Return the item that a constant key or index selects, or an empty list if it cannot be identified."""
        collection = container.collection
        wanted = key[0].value if len(key) == 1 and isinstance(key[0], Constant) else None
        if collection.is_whole and isinstance(wanted, int) and wanted < len(collection.items):
            return self._resolver.evaluate(collection.items[wanted], container.frame)
        for item_key, item in zip(collection.keys or (), collection.items, strict=False):
            if wanted is not None and isinstance(item_key, model.Literal) and item_key.value == wanted:
                return self._resolver.evaluate(item, container.frame)
        return []

    def item(self, value: Value, key: list[Value]) -> list[Maybe]:
        """Return the possible values of `value[key]`, where `key` lists the possible keys."""
        if isinstance(value, Container) and self.items(value):
            selected = self._select(value, key)
            if not selected:
                return [*map(self._mark_as_guess, self.items(value)), *_unknown_items(value)]
            if not value.collection.is_whole and any(isinstance(option.value, Constant) for option in selected):
                return [*selected, DATA]  # a setting in a dict can be changed from anywhere
            return selected
        if isinstance(value, Class) and self._resolver.classes.is_enum(value.definition):
            return self.element(value)
        if isinstance(value, (*_UNCHANGED_BY_SUBSCRIPT, Class)):
            return [Maybe(value)]
        if isinstance(value, Constant):
            return [_item_of_constant(value, key)]
        return [Maybe(Unresolved("", TAKEN_AT_RUN_TIME, "minor"))]

    def _mark_as_guess(self, option: Maybe) -> Maybe:
        """Mark an item as one that a run only might pick, and rule it out if its class cannot run on this platform."""
        excluded = ""
        if isinstance(option.value, Class | values.Instance):
            excluded = self._resolver.frameworks.why_excluded(option.value.definition)
        return option._replace(inferred=True, ruled_out=option.ruled_out or excluded)

    def element(self, value: Value) -> list[Maybe]:
        """Return the values that iterating over `value` may produce."""
        if isinstance(value, Container) and value.collection.keys is not None:
            return self.keys(value)
        if isinstance(value, Container):
            return [*self.items(value), *_unknown_items(value)]
        if isinstance(value, Class) and self._resolver.classes.is_enum(value.definition):
            return list(map(Maybe, self._resolver.classes.members_of_enum(value.definition)))
        if isinstance(value, Data | Constant):
            return [DATA]
        return [values.ANY_VALUE]

    def method(self, container: Container, name: str, call: model.Call, frame: Frame) -> list[Maybe]:
        """Return the result of calling a container's method, such as `get` or `items`."""
        collection = container.collection
        resolver = self._resolver
        if name in ("get", "pop", "setdefault"):
            keys = values.live(resolver.evaluate(call.argument(0) or model.PLAIN, frame))
            default = call.argument(1) or model.PLAIN
            return [*self.item(container, keys), *resolver.evaluate(default, frame)]
        if name == "copy":
            return [Maybe(container)]
        if name == "values":
            view = resolver.synthetic((collection, name), lambda: _values_view(collection))
            return [Maybe(Container(view, container.frame))]
        if name == "items" and collection.keys is not None:
            view = resolver.synthetic((collection, name), lambda: _items_view(collection))
            return [Maybe(Container(view, container.frame))]
        return [DATA]
