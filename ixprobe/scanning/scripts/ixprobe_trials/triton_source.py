"""The kernel of `triton_kernel`. Triton reads its source, and takes any annotation for one of its own types."""

# mypy: ignore-errors
import triton
import triton.language as tl

SIZE = 128


@triton.jit
def add_one(numbers, size: tl.constexpr):
    places = numbers + tl.arange(0, size)
    tl.store(places, tl.load(places) + 1)
