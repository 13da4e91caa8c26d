"""Has the real vllm build models on the meta device, posing as CUDA: python real_vllm.py CAPABILITY FOLDER...

It prints one line of JSON for each: the classes of its layers and their back ends, or the error.
"""

import json
import os
import sys
import tempfile
import types
from unittest import mock

os.environ.update(HF_HUB_OFFLINE="1", VLLM_LOGGING_LEVEL="ERROR")
CAPABILITY = tuple(map(int, sys.argv[1].split(".")))

import torch  # noqa: E402
import torch._dynamo  # noqa: E402 (it lists functions that are replaced below)


def pose_as_cuda():
    for compiled in ("vllm._C", "vllm._C_stable_libtorch", "vllm._moe_C"):
        sys.modules[compiled] = types.ModuleType(compiled)
    for name in ("Stream", "Event", "current_stream", "set_device"):
        setattr(torch.cuda, name, type(name, (mock.MagicMock,), {}))
    torch.cuda.get_device_capability = lambda *_: CAPABILITY
    torch.cuda.current_device = torch.accelerator.current_device_index = lambda: 0
    torch.cuda.device_count = lambda: 1
    properties = types.SimpleNamespace(
        name="H100", total_memory=80 << 30, multi_processor_count=132, major=CAPABILITY[0], minor=CAPABILITY[1]
    )
    torch.cuda.get_device_properties = lambda *_: properties
    import vllm.platforms
    from vllm.platforms.cuda import NonNvmlCudaPlatform

    class Posing(NonNvmlCudaPlatform):
        device_type = "meta"
        dist_backend = "gloo"
        current_device = staticmethod(lambda: "meta")

    posing = Posing()
    earlier = vllm.platforms.current_platform
    vllm.platforms._current_platform = posing
    earlier.__class__ = Posing  # modules that were imported before hold this object
    for name in ("_vllm_fa2_C", "_vllm_fa3_C"):
        sys.modules[f"vllm.vllm_flash_attn.{name}"] = types.ModuleType(name)
    # A missing op is first noticed when a layer keeps it for later.
    torch.library.register_fake = lambda *_, **__: lambda function: function
    for namespace in ("_C", "_moe_C"):
        setattr(torch.ops, namespace, mock.MagicMock(spec=None))


def layers_of(folder):
    from vllm import distributed
    from vllm.config import CacheConfig, DeviceConfig, ModelConfig, VllmConfig, set_current_vllm_config
    from vllm.model_executor.model_loader.utils import initialize_model
    from vllm.model_executor.models import registry
    from vllm.utils.torch_utils import set_default_torch_dtype

    registry._run_in_subprocess = lambda function: function()
    model_config = ModelConfig(folder, skip_tokenizer_init=True, enforce_eager=True)
    with mock.patch.object(VllmConfig, "__post_init__", lambda self: None):
        config = VllmConfig(model_config=model_config, cache_config=CacheConfig(), device_config=DeviceConfig("cpu"))
    config.compilation_config.custom_ops = ["all"]
    config.compilation_config.mode = 0
    config.try_verify_and_update_config()
    config.quant_config = VllmConfig._get_quantization_config(model_config, config.load_config)
    with set_current_vllm_config(config):
        with mock.patch("vllm.distributed.parallel_state.resolve_obj_by_qualname", mock.MagicMock()):
            distributed.destroy_model_parallel()
            distributed.init_distributed_environment(1, 0, f"file://{tempfile.mkdtemp()}/group", 0, backend="gloo")
            distributed.initialize_model_parallel(1, 1, backend="gloo")
        with set_default_torch_dtype(model_config.dtype), torch.device("meta"):
            model = initialize_model(config)
    found = {}
    for layer in model.modules():
        entry = found.setdefault(type(layer).__name__, {"is_a_leaf": True, "uses": []})
        entry["is_a_leaf"] &= not list(layer.children())
        helpers = [getattr(layer, name, None) for name in ("impl", "quant_method", "scheme")]
        names = [type(one).__name__ for one in helpers if one is not None and not isinstance(one, torch.nn.Module)]
        entry["uses"] = sorted({*entry["uses"], *names})
    return found


if __name__ == "__main__":
    pose_as_cuda()
    for folder in sys.argv[2:]:
        try:
            print(json.dumps({"folder": folder, "layers": layers_of(folder)}), flush=True)
        except Exception as error:
            if os.environ.get("IXPROBE_DEBUG"):
                import traceback

                traceback.print_exc(-5)
            print(json.dumps({"folder": folder, "error": f"{type(error).__name__}: {error}"[:300]}), flush=True)
