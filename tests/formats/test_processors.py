"""Random arithmetic, compiled for each processor: the walk gives the real result, or says that it does not know."""

import ctypes
import random
import shutil
from pathlib import Path

import pytest
from support.tools import run

from ixprobe.formats.extensions.start_up import StartUp
from ixprobe.formats.machine.image import Image

pytestmark = pytest.mark.slow

TYPES = ["unsigned long", "long", "unsigned", "int", "unsigned char", "short"]
FORMS = [
    "{} + {}",
    "{} - {}",
    "{} & {}",
    "{} | {}",
    "{} ^ {}",
    "{} * {}",
    "{} < {}",
    "{} >= {}",
    "{} == {}",
    "~{}",
    "-{}",
]
FORMS += ["{} >> 3", "(unsigned long){} << 5", "{} > {} ? {} : {}", "{} && {}"]
NUMBERS = [0, 1, 7, 255, 2**31, 2**32 - 1, 2**63, 2**64 - 1, 0x123456789ABCDEF]


def expression(chance, depth):
    if depth == 0:
        return chance.choice(["a", "b", "a", "b", "3", "0x1234567"])
    parts = (expression(chance, depth - 1) for _ in range(4))
    return f"(({chance.choice(TYPES)})({chance.choice(FORMS).format(*parts)}))"


@pytest.mark.parametrize("compiler", ["gcc", "clang-16", "aarch64-linux-gnu-gcc"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_walk_agrees_with_the_processor(compiler, level):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    chance, word = random.Random(5), "unsigned long"
    source = "".join(f"{word} f{n}({word} a, {word} b) {{ return {expression(chance, 3)}; }}\n" for n in range(150))
    for program, output in (("gcc", "real.so"), (compiler, "read.so")):
        run(program, level, "-w", "-fwrapv", "-shared", "-fPIC", "-xc", "-", "-o", output, input=source)
    real, answered, asked = ctypes.CDLL(str(Path("real.so").absolute())), 0, 0
    with open("read.so", "rb") as file:
        code = StartUp(Image(file))
        for name, address in code.image.exported_functions.items():
            function = getattr(real, name)
            function.restype, function.argtypes = ctypes.c_ulong, [ctypes.c_ulong] * 2
            for _ in range(4):
                arguments = chance.choices(NUMBERS, k=2)
                result = code._walk.run(address, *arguments)
                is_known = isinstance(result, int)
                assert not is_known or result == function(*arguments), (name, arguments)
                answered, asked = answered + is_known, asked + 1
    assert answered > 0.8 * asked
