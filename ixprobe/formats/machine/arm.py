"""Emulate the aarch64 instructions that move pointers and small numbers. Any other makes its destination unknown."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import capstone

from ixprobe.formats.machine import values
from ixprobe.formats.machine.processor import (
    Exit,
    Flow,
    Instruction,
    Processor,
    Reader,
    State,
    Step,
    Writer,
    calculate,
    choose,
    condition_test,
    do_nothing,
    flags_after,
)
from ixprobe.formats.machine.values import ALL_BITS, Word

_OPERANDS = re.compile(r"(?:\[[^\]]*\]!?|\{[^}]*\}|[^,])+")
_GENERAL = re.compile(r"([xw])(\d+)|sp|fp|lr")
_VECTOR = re.compile(r"([bhsdq])(\d+)|v(\d+)\.(\w+)(?:\[(\d+)\])?")
_NUMBER = re.compile(r"#?(-?(?:0x[\da-f]+|\d+))")
_SIZES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_LOAD_OR_STORE = re.compile(r"(ld|st)(?:u?r|n?p|ar|apr|lr|a?xr)(s?)([bhw]?)")
_EXCLUSIVE_STORE = re.compile(r"stl?x[rp][bh]?")
_EXTENSION = re.compile(r"([su])xt([bhwx])")
_SHIFTS = {"lsl": "left", "lsr": "right", "asr": "signed right"}
_OPERATIONS = {"add": "add", "sub": "sub", "and": "and", "orr": "or", "eor": "xor", "bic": "and not", "mul": "mul"}
_OPERATIONS |= _SHIFTS
_CONDITIONS = {"eq": "zero", "mi": "negative", "lo": "below", "lt": "less", "le": "at_most", "ls": "below_or_zero"}
_CONDITIONS |= {"ne": "not zero", "pl": "not negative", "hs": "not below", "ge": "not less"}
_CONDITIONS |= {"gt": "not at_most", "hi": "not below_or_zero"}
# Instructions that are emulated as others. `{0}` and `{1}` are operands, and `{rest}` is all but the first.
_ALIASES = {
    "cmp": "subs xzr, {all}",
    "cmn": "adds xzr, {all}",
    "tst": "ands xzr, {all}",
    "neg": "sub {0}, xzr, {rest}",
    "mvn": "bic {0}, #-1, {rest}",
    "mneg": "msub {0}, {rest}, xzr",
    "cset": "csel {0}, #1, #0, {1}",
    "csetm": "csel {0}, #-1, #0, {1}",
}
_NO_EFFECT = frozenset("nop hint bti paciasp autiasp pacibsp autibsp prfm dmb".split())


class Operand(NamedTuple):
    """A parsed operand, with the functions that read and write it."""

    size: int
    read: Reader
    write: Writer
    vector: str | None = None  # the register's number, if the operand is a whole vector register


def _general_operand(name: str, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        state.registers[name] = values.low(value, size)

    return Operand(size, lambda state: values.low(state.registers.get(name), size), write)


def _lanes(state: State, name: str) -> tuple[Word, ...]:
    """Return the two 8-byte lanes of a vector register."""
    return state.vectors.get(name, (None, None))


def _lane_operand(name: str, size: int, index: int | None) -> Operand:
    """Return the operand for one lane of a vector register. Writing a scalar (no index) clears the other lane."""

    lane = index or 0

    def write(state: State, value: Word) -> None:
        lanes: list[Word] = [None, 0] if index is None else list(_lanes(state, name))
        lanes[lane] = values.low(value, size)
        state.vectors[name] = tuple(lanes)

    return Operand(size, lambda state: values.low(_lanes(state, name)[lane], size), write)


def _vector_operand(match: re.Match[str]) -> Operand:
    """Return the operand for a match of _VECTOR, such as `d0`, `q0`, `v0.16b` or `v0.d[1]`."""
    letter, scalar_name, vector_name, arrangement, index = match.groups()
    name = scalar_name if letter else vector_name
    if letter and letter != "q":
        return _lane_operand(name, _SIZES[letter], index=None)
    if arrangement in ("8b", "4h", "2s", "1d"):
        return _lane_operand(name, 8, index=None)
    if arrangement == "d" and index in ("0", "1"):
        return _lane_operand(name, 8, index=int(index))

    def forget(state: State, value: Word) -> None:
        state.vectors.pop(name, None)

    return Operand(16, do_nothing, forget, vector=None if index else name)


@functools.lru_cache(maxsize=1 << 16)
def _operand(text: str) -> Operand:
    """Parse an operand. One that is not modelled reads as unknown, and ignores writes."""
    if text in ("xzr", "wzr"):
        return Operand(_SIZES[text[0]], lambda state: 0, do_nothing)
    general = _GENERAL.fullmatch(text)
    if general and general[1]:
        return _general_operand(f"x{general[2]}", _SIZES[general[1]])
    if general:
        return _general_operand({"fp": "x29", "lr": "x30"}.get(text, text), 8)
    constant = _NUMBER.fullmatch(text)
    if constant:
        number = int(constant[1], 16 if "x" in text else 10) & ALL_BITS
        return Operand(8, lambda state: number, do_nothing)
    vector = _VECTOR.search(text)
    if vector:
        return _vector_operand(vector)
    return Operand(8, do_nothing, do_nothing)


def _shifted_reader(texts: list[str]) -> Reader:
    """Return the reader of an operand with the shift or extension that may follow it, such as `w1, sxtw #3`."""
    operand = _operand(texts[0])
    if len(texts) == 1:
        return operand.read
    modifier, _, amount = texts[1].partition(" #")
    extension = _EXTENSION.fullmatch(modifier)
    if not extension and modifier not in _SHIFTS:
        return do_nothing

    def read(state: State) -> Word:
        value = operand.read(state)
        if not extension:
            return calculate(_SHIFTS[modifier], value, int(amount, 0), operand.size)
        value = values.low(value, _SIZES[extension[2]])
        if extension[1] == "s":
            value = values.sign_extend(value, _SIZES[extension[2]])
        return calculate("left", value, int(amount or "0", 0), 8)

    return read


def _address_reader(texts: list[str]) -> Reader:
    """Return a function that computes the address `[base, offset]`, and updates the base register where required.

    With `!` the base is updated before the access (pre-index); with a further operand, after it (post-index).
    """
    if not texts[0].startswith("["):
        return _operand(texts[0]).read
    base_text, *offset_texts = texts[0].strip("[]!").split(", ")
    base = _operand(base_text)
    offset = _shifted_reader(offset_texts or ["#0"])
    is_pre_indexed = texts[0].endswith("!")
    post_increments = list(map(_operand, texts[1:]))

    def read(state: State) -> Word:
        address = calculate("add", base.read(state), offset(state), 8)
        if is_pre_indexed:
            base.write(state, address)
        for increment in post_increments:
            base.write(state, calculate("add", address, increment.read(state), 8))
        return address

    return read


def _load(state: State, operand: Operand, address: Word, size: int, is_signed: bool) -> None:
    if operand.vector:
        state.vectors[operand.vector] = tuple(state.memory.words(address, 2))
    elif is_signed:
        operand.write(state, values.sign_extend(state.memory.load(address, size), size))
    else:
        operand.write(state, state.memory.load(address, min(size, 8)))


def _store(state: State, operand: Operand, address: Word, size: int) -> None:
    if not operand.vector:
        state.memory.store(address, operand.read(state), min(size, 8))
        return
    first, second = _lanes(state, operand.vector)
    state.memory.store(address, first)
    state.memory.store(calculate("add", address, 8, 8), second)


def _load_or_store_step(form: re.Match[str], texts: list[str]) -> Step:
    is_pair = "p" in form[0] and "apr" not in form[0]  # ldp and stp, but not ldapr
    count = 2 if is_pair else 1
    operands = list(map(_operand, texts[:count]))
    address_of = _address_reader(texts[count:])
    size = _SIZES.get(form[3], operands[0].size)
    is_load = form[1] == "ld"
    is_signed = bool(form[2])

    def step(state: State) -> None:
        address = address_of(state)
        for operand in operands:
            if is_load:
                _load(state, operand, address, size, is_signed)
            else:
                _store(state, operand, address, size)
            address = calculate("add", address, size, 8)

    return step


def _exclusive_store_step(mnemonic: str, texts: list[str]) -> Step:
    """Return the step for stxr and its kin. With one thread the store succeeds, so the status register gets 0."""
    plain_store = _LOAD_OR_STORE.fullmatch(re.sub("l?x", "", mnemonic))
    assert plain_store
    store = _load_or_store_step(plain_store, texts[1:])
    status = _operand(texts[0])

    def step(state: State) -> None:
        store(state)
        status.write(state, 0)

    return step


def _arithmetic_step(operation: str, texts: list[str], *, sets_flags: bool) -> Step:
    target, first = map(_operand, texts[:2])
    second = _shifted_reader(texts[2:])
    size = min(first.size, 8)

    def step(state: State) -> None:
        left = first.read(state)
        right = values.low(second(state), size)
        if sets_flags:
            state.flags = flags_after(operation, left, right, size)
        if sets_flags and operation != "sub":  # unlike on x86, a carry means "not below"
            state.flags = state.flags._replace(below=values.evaluate_condition("not below", state.flags))
        target.write(state, calculate(operation, left, right, size))

    return step


def _conditional_compare_step(texts: list[str]) -> Step:
    """Return the step for ccmp: compare if the condition holds, else set the flags from the NZCV immediate."""
    compare = _arithmetic_step("sub", ["xzr", *texts[:2]], sets_flags=True)
    is_compared = condition_test(_CONDITIONS.get(texts[3]))
    negative, zero, carry, overflow = (digit == "1" for digit in f"{int(texts[2][1:], 0):04b}")
    otherwise = values.Flags(zero=zero, negative=negative, below=not carry, less=negative != overflow)

    def step(state: State) -> None:
        truth = is_compared(state)
        if truth:
            compare(state)
        else:
            state.flags = values.UNKNOWN_FLAGS if truth is None else otherwise

    return step


def _insert_bits(old: Word, bits: Word, position: int, width: int) -> Word:
    """Return `old` with `width` bits from `position` on replaced by the lowest bits of `bits`."""
    field = (1 << width) - 1
    moved = calculate("left", calculate("and", bits, field, 8), position, 8)
    return calculate("or", calculate("and not", old, field << position, 8), moved, 8)


def _bit_field_reader(mnemonic: str, texts: list[str]) -> Reader:
    target, source = map(_operand, texts[:2])
    position, width = (int(text[1:], 0) for text in texts[2:])

    def read(state: State) -> Word:
        old = target.read(state) if mnemonic.startswith("bf") else 0
        if mnemonic in ("ubfx", "bfxil"):
            return _insert_bits(old, calculate("right", source.read(state), position, 8), 0, width)
        if mnemonic == "sbfiz":  # sign-extend the field, then shift it into place
            at_the_top = calculate("left", source.read(state), 64 - width, 8)
            return calculate("left", calculate("signed right", at_the_top, 64 - width, 8), position, 8)
        return _insert_bits(old, source.read(state), position, width)

    return read


def _result_reader(mnemonic: str, texts: list[str]) -> Reader:
    """Return a function that computes the value that an instruction writes to its first operand."""
    first, second, third, fourth = (_operand(text).read for text in [*texts, "", "", ""][:4])
    if mnemonic in ("mov", "fmov", "movz", "adr", "adrp", "ins", "umov"):
        return _shifted_reader(texts[1:])
    if _EXTENSION.fullmatch(mnemonic):
        return _shifted_reader([texts[1], mnemonic])
    if mnemonic == "movk":
        position = int(texts[2].partition("#")[2], 0) if len(texts) > 2 else 0
        return lambda state: _insert_bits(first(state), second(state), position, 16)
    if mnemonic in ("ubfx", "ubfiz", "sbfiz", "bfi", "bfxil"):
        return _bit_field_reader(mnemonic, texts)
    if mnemonic in ("madd", "msub"):
        return lambda state: calculate(mnemonic[1:], fourth(state), calculate("mul", second(state), third(state), 8), 8)
    is_first = condition_test(_CONDITIONS.get(texts[-1]))
    if mnemonic == "csel":
        return lambda state: choose(is_first(state), second(state), third(state))
    if mnemonic == "csinc":
        return lambda state: choose(is_first(state), second(state), calculate("add", third(state), 1, 8))
    if mnemonic == "cinc":
        return lambda state: choose(is_first(state), calculate("add", second(state), 1, 8), second(state))
    return do_nothing


def _vector_lanes(mnemonic: str, texts: list[str]) -> Callable[[State], tuple[Word, ...]]:
    """Return a function that computes both lanes that an instruction writes to a vector register."""
    source = _operand(texts[1])
    last = _operand(texts[-1])
    name = source.vector
    if mnemonic == "mov" and name:
        return lambda state: _lanes(state, name)
    if mnemonic == "dup" and texts[0].endswith(".2d"):
        return lambda state: (source.read(state),) * 2
    if mnemonic == "movi" and len(texts) == 2:
        return lambda state: (choose(last.read(state) == 0, 0, None),) * 2
    if mnemonic == "ext" and name and texts[2:] == [texts[1], "#8"]:  # swaps the lanes
        return lambda state: _lanes(state, name)[::-1]
    return lambda state: (None, None)


def _vector_step(mnemonic: str, texts: list[str], name: str) -> Step:
    lanes = _vector_lanes(mnemonic, texts)

    def step(state: State) -> None:
        state.vectors[name] = lanes(state)

    return step


def _forget_flags(state: State, written: Operand | None = None) -> None:
    state.flags = values.UNKNOWN_FLAGS
    if written:
        written.write(state, None)


@functools.lru_cache(maxsize=1 << 16)
def _step(mnemonic: str, operands: str) -> Step | None:
    """Return the step that emulates an instruction; None if it has no effect that is modelled."""
    texts = [text.strip() for text in _OPERANDS.findall(operands)]
    if mnemonic in _NO_EFFECT or len(texts) < 2:
        return None
    if mnemonic in _ALIASES:
        expansion = _ALIASES[mnemonic].format(*texts, all=operands, rest=", ".join(texts[1:]))
        return _step(*expansion.split(" ", 1))
    if _EXCLUSIVE_STORE.fullmatch(mnemonic):
        return _exclusive_store_step(mnemonic, texts)
    transfer = _LOAD_OR_STORE.fullmatch(mnemonic)
    if transfer:
        return _load_or_store_step(transfer, texts)
    target = _operand(texts[0])
    if mnemonic.startswith("st"):
        return None
    if target.vector:
        return _vector_step(mnemonic, texts, target.vector)
    if mnemonic.removesuffix("s") in _OPERATIONS and len(texts) > 2:
        return _arithmetic_step(_OPERATIONS[mnemonic.removesuffix("s")], texts, sets_flags=mnemonic.endswith("s"))
    if mnemonic == "ccmp":
        return _conditional_compare_step(texts)
    if "cmp" in mnemonic or mnemonic == "ccmn":
        return _forget_flags
    if mnemonic in ("negs", "adcs", "sbcs"):
        return functools.partial(_forget_flags, written=target)
    if texts[1].strip("#0") == "":  # movi repeats its immediate, so only with zero is it a plain move
        mnemonic = mnemonic.replace("movi", "mov")
    value = _result_reader(mnemonic, texts)
    return lambda state: target.write(state, value(state))


def _zero_test(mnemonic: str, texts: list[str]) -> Callable[[State], bool | None]:
    """Return the branch condition of cbz and cbnz, which test a register, or of tbz and tbnz, which test one bit."""
    operand = _operand(texts[0])
    condition = "not zero" if mnemonic.endswith("nz") else "zero"

    def is_taken(state: State) -> bool | None:
        value = operand.read(state)
        if mnemonic.startswith("t"):
            value = calculate("and", value, 1 << int(texts[1][1:], 0), 8)
        return values.evaluate_condition(condition, values.compare(value, 0, 8))

    return is_taken


def _exit_of(instruction: Instruction) -> Exit | None:
    """Return the control transfer that an instruction makes; None if it makes none."""
    mnemonic = instruction.mnemonic
    if mnemonic in ("ret", "retaa", "retab"):
        return Exit(Flow.RETURN)
    if mnemonic in ("brk", "udf"):
        return Exit(Flow.STOP)
    if mnemonic in ("blr", "br"):
        return Exit(Flow.CALL if mnemonic == "blr" else Flow.JUMP, computed_target=_operand(instruction.operands).read)
    if mnemonic not in ("b", "bl", "cbz", "cbnz", "tbz", "tbnz") and not mnemonic.startswith("b."):
        return None
    texts = instruction.operands.split(", ")
    target = int(texts[-1][1:], 0)
    if mnemonic in ("b", "bl"):
        return Exit(Flow.CALL if mnemonic == "bl" else Flow.JUMP, target=target)
    if mnemonic.startswith("b."):
        return Exit(Flow.BRANCH, target=target, is_taken=condition_test(_CONDITIONS.get(mnemonic[2:])))
    return Exit(Flow.BRANCH, target=target, is_taken=_zero_test(mnemonic, texts))


_CAPSTONE = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
_CAPSTONE.skipdata = True  # continue after an unknown instruction, which is safe since all have the same size

# The calling convention is AAPCS64.
ARM = Processor(
    disassemble=lambda code, address: list(map(Instruction._make, _CAPSTONE.disasm_lite(code, address))),
    exit_of=_exit_of,
    step_of=lambda instruction: _step(instruction.mnemonic, instruction.operands),
    stack_pointer="sp",
    arguments=tuple(f"x{number}" for number in range(8)),
    result="x0",
    result_slot="x8",
    preserved=("sp", *(f"x{number}" for number in range(19, 30))),
    return_address_size=0,
    preserved_vectors=tuple(map(str, range(8, 16))),
)
