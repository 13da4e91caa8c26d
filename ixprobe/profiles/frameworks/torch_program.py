"""Stand-ins for torch's layers and for a model's config. `model` follows this file, and never imports it."""

from typing import Any

import torch
from ixprobe_model import (
    children_of,
    descendants_of,
    has_run,
    named_descendants_of,
    only_when,
    parameters_of,
    stands_in,
    tensor,
    unknown,
)

settings: dict[str, Any] = {}  # what the user asked for: dtype, tensor_parallel, capability and config


@stands_in("torch.nn.Module", "torch.nn.modules.module.Module")
class Module:
    training = False

    def __init__(self, *_: Any, **__: Any) -> None:
        self._parameters: dict[str, Any] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.forward(*arguments, **keywords)

    def forward(self, *_: Any, **__: Any) -> Any:
        return tensor()

    def register_buffer(self, name: str, tensor: Any = None, persistent: bool = True) -> None:
        setattr(self, name, tensor)

    def register_parameter(self, name: str, param: Any) -> None:
        setattr(self, name, param)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)

    register_module = add_module

    def named_children(self) -> Any:
        return children_of(self)

    def children(self) -> Any:
        return [child for _, child in children_of(self)]

    def named_modules(self, *_: Any, **__: Any) -> Any:
        return named_descendants_of(self)

    def modules(self) -> Any:
        return descendants_of(self)

    def parameters(self, *_: Any, **__: Any) -> Any:
        return tensor()

    named_parameters = buffers = named_buffers = state_dict = parameters

    def _unchanged(self, *_: Any, **__: Any) -> Any:
        return self

    to = cuda = float = half = bfloat16 = eval = train = apply = requires_grad_ = _unchanged


@stands_in("torch.nn.ModuleList")
class ModuleList(Module):
    def __init__(self, modules: Any = None) -> None:
        self._items: list[Any] = []
        self.extend(modules or [])

    def append(self, module: Any) -> None:
        self._items.append(module)

    def extend(self, modules: Any) -> None:
        self._items.extend(modules)

    def __iter__(self) -> Any:
        return self._items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]


@stands_in("torch.nn.Sequential")
class Sequential(ModuleList):
    def __init__(self, *modules: Any) -> None:
        is_named = len(modules) == 1 and isinstance(modules[0], dict)
        super().__init__(modules[0].values() if is_named else modules)

    def forward(self, *arguments: Any, **_: Any) -> Any:
        for layer in self._items:
            layer(tensor())
        return tensor()


@stands_in("torch.nn.ModuleDict")
class ModuleDict(Module):
    def __init__(self, modules: Any = None) -> None:
        for name, module in dict(modules or {}).items():
            self[name] = module

    def __setitem__(self, name: str, module: Any) -> None:
        setattr(self, name, module)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __contains__(self, name: str) -> bool:
        return hasattr(self, name)

    def items(self) -> Any:
        return children_of(self)

    def values(self) -> Any:
        return self.children()


@stands_in("torch.nn.Parameter*", "torch.nn.parameter.Parameter", "torch.nn.Buffer", "torch.nn.Uninitialized*")
def parameter(*_: Any, **__: Any) -> Any:
    return tensor()


@stands_in("torch.nn.[A-Z]*")
class TorchLayer(Module):
    """Any other layer of torch, such as LayerNorm."""

    def __getattr__(self, name: str) -> Any:
        if name in ("weight", "bias", "eps", "padding_idx", "normalized_shape", "in_features", "out_features"):
            return tensor()
        raise AttributeError(name)


@stands_in("torch.autograd.Function")
class Function:
    @classmethod
    def apply(cls: Any, *arguments: Any) -> Any:
        takes_a_context = "ctx" in parameters_of(cls.forward) or "context" in parameters_of(cls.forward)
        return cls.forward(tensor(), *arguments) if takes_a_context else cls.forward(*arguments)


@stands_in("torch.get_default_dtype")
def get_default_dtype() -> Any:
    return settings["dtype"]


@stands_in("torch.cuda.get_device_capability")
def get_device_capability(*_: Any, **__: Any) -> Any:
    return settings["capability"]


@stands_in("torch.cuda.is_available", "torch.cuda.is_initialized")
def has_cuda() -> Any:
    return settings["has_cuda"]


@stands_in("torch.compiler.is_compiling", "torch._dynamo.is_compiling", "torch.jit.is_tracing", "torch.is_grad_enabled")
def is_compiling() -> bool:
    return False


@stands_in("contextvars.ContextVar")
class ContextVariable:
    def __init__(self, name: str, default: Any = None) -> None:
        self._default = default

    def get(self, *_: Any) -> Any:
        return self._default

    def set(self, value: Any) -> None:
        pass


def dtype_named(name: Any) -> Any:
    return getattr(torch, name.removeprefix("torch.")) if isinstance(name, str) else name


def call_with(function: Any, known: dict[str, Any]) -> Any:
    """Call a function with those of the known values that it takes, and a tensor for whatever else it requires."""
    keywords = {}
    for name, is_required in parameters_of(function).items():
        if name in known:
            keywords[name] = known[name]
        elif is_required:
            keywords[name] = tensor()
    return function(**keywords)


def run_alone(layer: Any, condition: str) -> None:
    if has_run(layer) or type(layer).forward is Module.forward:
        return
    if parameters_of(layer.forward):
        only_when(condition, lambda: call_with(layer.forward, {}))
    else:  # it passes its arguments on
        only_when(condition, lambda: layer.forward(*unknown()))


def run_the_rest(model: Any) -> None:
    """Run the layers that a text prompt does not reach: the model's other parts, such as an image encoder, first."""
    for part in model.children():
        run_alone(part, "")
    for layer in model.modules():
        run_alone(layer, "something calls it, which no request was seen to do")
