"""`diff` between real releases."""

import pytest
from support.tools import cli, nm, stack

import ixprobe
from ixprobe.formats.cxx.names import demangle, split

pytestmark = pytest.mark.stacks


def test_libtorch_cpu_is_accounted_for():
    files = [stack(f"torch-{kind}/lib/*/site-packages/torch/lib/libtorch_cpu.so") for kind in ("cpu", "cuda")]
    old, new = ({name.partition("@")[0] for name in nm(file)["export"]} for file in files)
    changes = [each for each in ixprobe.diff(*files).changes if each.kind == "symbol"]
    assert {name for each in changes for name in each.old} == old - new
    assert {name for each in changes for name in each.new} == new - old

    def qualified(names):
        return {(parts.special, parts.qualified) for parts in (split(demangle(name)) for name in names)}

    paired = qualified(name for each in changes if each.change == "changed" for name in each.old)
    assert qualified(old - new) & qualified(new - old) <= paired
    assert len(cli("diff", *files).stdout.splitlines()) < 60


def test_vllm_op_and_python_changes(vllm6, vllm8):
    result = ixprobe.diff(vllm6, vllm8)
    changes = {(each.kind, each.name): each for each in result.changes}
    assert changes["op", "_C::moe_align_block_size"].new == ["_moe_C::moe_align_block_size"]
    assert "k_scale: float -> Tensor" in changes["op", "_C_cache_ops::reshape_and_cache"].detail
    assert changes["op", "_moe_C::moe_sum"].change == "added"
    # Still registered in 0.8.5, with a schema that torch infers.
    assert ("op", "_C_custom_ar::register_buffer") not in changes
