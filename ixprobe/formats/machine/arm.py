"""aarch64: the instructions that move pointers and small numbers. Any other makes its destination unknown."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import capstone

from ixprobe.formats.machine import values
from ixprobe.formats.machine.processor import (
    Exit,
    Flow,
    Processor,
    Reading,
    Row,
    State,
    Step,
    Writing,
    calculated,
    chosen,
    do_nothing,
    flags_after,
    truth_of,
)
from ixprobe.formats.machine.values import ALL_BITS, Word

_OPERANDS = re.compile(r"(?:\[[^\]]*\]!?|\{[^}]*\}|[^,])+")
_GENERAL = re.compile(r"([xw])(\d+)|sp|fp|lr")
_VECTOR = re.compile(r"([bhsdq])(\d+)|v(\d+)\.(\w+)(?:\[(\d+)\])?")
_NUMBER = re.compile(r"#?(-?(?:0x[\da-f]+|\d+))")
_SIZES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_TRANSFER = re.compile(r"(ld|st)(?:u?r|n?p|ar|apr|lr|a?xr)(s?)([bhw]?)")
_EXTENSION = re.compile(r"([su])xt([bhwx])")
_SHIFTS = {"lsl": "left", "lsr": "right", "asr": "signed right"}
_OPERATIONS = {"add": "add", "sub": "sub", "and": "and", "orr": "or", "eor": "xor", "bic": "and not", "mul": "mul"}
_OPERATIONS |= _SHIFTS
_CONDITIONS = {"eq": "zero", "mi": "negative", "lo": "below", "lt": "less", "le": "at_most", "ls": "below_or_zero"}
_CONDITIONS |= {"ne": "not zero", "pl": "not negative", "hs": "not below", "ge": "not less"}
_CONDITIONS |= {"gt": "not at_most", "hi": "not below_or_zero"}
# In terms of others. The numbers stand for the operands.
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
_IDLE = frozenset("nop hint bti paciasp autiasp pacibsp autibsp prfm dmb".split())


class Operand(NamedTuple):
    size: int
    read: Reading
    write: Writing
    vector: str | None = None  # of a whole vector register


def _general(name: str, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        state.registers[name] = values.low(value, size)

    return Operand(size, lambda state: values.low(state.registers.get(name), size), write)


def _lanes(state: State, name: str) -> tuple[Word, ...]:
    return state.vectors.get(name, (None, None))


def _lane(name: str, size: int, place: int | None) -> Operand:
    """Part of a vector register. Writing it as a scalar, with no place, clears the rest."""

    def write(state: State, value: Word) -> None:
        lanes: list[Word] = [None, 0] if place is None else list(_lanes(state, name))
        lanes[place or 0] = values.low(value, size)
        state.vectors[name] = tuple(lanes)

    return Operand(size, lambda state: values.low(_lanes(state, name)[place or 0], size), write)


def _vector(found: re.Match[str]) -> Operand:
    letter, name, arrangement, place = found[1], found[2] or found[3], found[4], found[5]
    if letter and letter != "q":
        return _lane(name, _SIZES[letter], place=None)
    if arrangement in ("8b", "4h", "2s", "1d"):
        return _lane(name, 8, place=None)
    if arrangement == "d" and place in ("0", "1"):
        return _lane(name, 8, place=int(place))

    def forget(state: State, value: Word) -> None:
        state.vectors.pop(name, None)

    return Operand(16, do_nothing, forget, vector=None if place else name)


@functools.lru_cache(maxsize=1 << 16)
def _operand(text: str) -> Operand:
    if text in ("xzr", "wzr"):
        return Operand(_SIZES[text[0]], lambda state: 0, do_nothing)
    general = _GENERAL.fullmatch(text)
    if general and general[1]:
        return _general(f"x{general[2]}", _SIZES[general[1]])
    if general:
        return _general({"fp": "x29", "lr": "x30"}.get(text, text), 8)
    constant = _NUMBER.fullmatch(text)
    if constant:
        number = int(constant[1], 16 if "x" in text else 10) & ALL_BITS
        return Operand(8, lambda state: number, do_nothing)
    vector = _VECTOR.search(text)
    if vector:
        return _vector(vector)
    return Operand(8, do_nothing, do_nothing)


def _modified(texts: list[str]) -> Reading:
    """An operand with the shift or extension that may follow it, such as `w1, sxtw #3`."""
    operand = _operand(texts[0])
    if len(texts) == 1:
        return operand.read
    how, _, amount = texts[1].partition(" #")
    extension = _EXTENSION.fullmatch(how)
    if not extension and how not in _SHIFTS:
        return do_nothing

    def read(state: State) -> Word:
        value = operand.read(state)
        if not extension:
            return calculated(_SHIFTS[how], value, int(amount, 0), operand.size)
        value = values.low(value, _SIZES[extension[2]])
        if extension[1] == "s":
            value = values.extended(value, _SIZES[extension[2]])
        return calculated("left", value, int(amount or "0", 0), 8)

    return read


def _address(texts: list[str]) -> Reading:
    """`[base, offset]`. With `!` the base is moved before the access; with a further operand, after it."""
    if not texts[0].startswith("["):
        return _operand(texts[0]).read
    base_text, *offset_texts = texts[0].strip("[]!").split(", ")
    base, offset = _operand(base_text), _modified(offset_texts or ["#0"])
    moves_before, after = texts[0].endswith("!"), list(map(_operand, texts[1:]))

    def address(state: State) -> Word:
        found = calculated("add", base.read(state), offset(state), 8)
        if moves_before:
            base.write(state, found)
        for step in after:
            base.write(state, calculated("add", found, step.read(state), 8))
        return found

    return address


def _load(state: State, operand: Operand, address: Word, size: int, has_sign: bool) -> None:
    if operand.vector:
        state.vectors[operand.vector] = tuple(state.memory.words(address, 2))
    elif has_sign:
        operand.write(state, values.extended(state.memory.load(address, size), size))
    else:
        operand.write(state, state.memory.load(address, min(size, 8)))


def _store(state: State, operand: Operand, address: Word, size: int) -> None:
    if not operand.vector:
        state.memory.store(address, operand.read(state), min(size, 8))
        return
    first, second = _lanes(state, operand.vector)
    state.memory.store(address, first)
    state.memory.store(calculated("add", address, 8, 8), second)


def _transfer_step(form: re.Match[str], texts: list[str]) -> Step:
    number = 2 if "p" in form[0] and "apr" not in form[0] else 1
    operands, address_of = list(map(_operand, texts[:number])), _address(texts[number:])
    size = _SIZES.get(form[3], operands[0].size)
    is_load, has_sign = form[1] == "ld", bool(form[2])

    def step(state: State) -> None:
        address = address_of(state)
        for operand in operands:
            if is_load:
                _load(state, operand, address, size, has_sign)
            else:
                _store(state, operand, address, size)
            address = calculated("add", address, size, 8)

    return step


def _arithmetic_step(operation: str, texts: list[str], *, sets_flags: bool) -> Step:
    target, first, second = _operand(texts[0]), _operand(texts[1]), _modified(texts[2:])
    size = min(first.size, 8)

    def step(state: State) -> None:
        left, right = first.read(state), values.low(second(state), size)
        if sets_flags:
            state.flags = flags_after(operation, left, right, size)
        if sets_flags and operation != "sub":  # here a carry means "not below"
            state.flags = state.flags._replace(below=values.holds("not below", state.flags))
        target.write(state, calculated(operation, left, right, size))

    return step


def _conditional_compare_step(texts: list[str]) -> Step:
    compare = _arithmetic_step("sub", ["xzr", *texts[:2]], sets_flags=True)
    is_compared = truth_of(_CONDITIONS.get(texts[3]))
    negative, zero, carry, overflow = (digit == "1" for digit in f"{int(texts[2][1:], 0):04b}")
    otherwise = values.Flags(zero=zero, negative=negative, below=not carry, less=negative != overflow)

    def step(state: State) -> None:
        truth = is_compared(state)
        if truth:
            compare(state)
        else:
            state.flags = values.UNKNOWN_FLAGS if truth is None else otherwise

    return step


def _inserted(old: Word, bits: Word, position: int, width: int) -> Word:
    field = (1 << width) - 1
    moved = calculated("left", calculated("and", bits, field, 8), position, 8)
    return calculated("or", calculated("and not", old, field << position, 8), moved, 8)


def _bit_field(mnemonic: str, texts: list[str]) -> Reading:
    target, source = _operand(texts[0]), _operand(texts[1])
    position, width = (int(text[1:], 0) for text in texts[2:])

    def read(state: State) -> Word:
        old = target.read(state) if mnemonic.startswith("bf") else 0
        if mnemonic in ("ubfx", "bfxil"):
            return _inserted(old, calculated("right", source.read(state), position, 8), 0, width)
        if mnemonic == "sbfiz":  # the field's top bit fills all above it
            at_the_top = calculated("left", source.read(state), 64 - width, 8)
            return calculated("left", calculated("signed right", at_the_top, 64 - width, 8), position, 8)
        return _inserted(old, source.read(state), position, width)

    return read


def _value_of(mnemonic: str, texts: list[str]) -> Reading:
    """What an instruction writes to its first operand."""
    first, second, third, fourth = (_operand(text).read for text in [*texts, "", "", ""][:4])
    if mnemonic in ("mov", "fmov", "movz", "adr", "adrp", "ins", "umov"):
        return _modified(texts[1:])
    if _EXTENSION.fullmatch(mnemonic):
        return _modified([texts[1], mnemonic])
    if mnemonic == "movk":
        position = int(texts[2].partition("#")[2], 0) if len(texts) > 2 else 0
        return lambda state: _inserted(first(state), second(state), position, 16)
    if mnemonic in ("ubfx", "ubfiz", "sbfiz", "bfi", "bfxil"):
        return _bit_field(mnemonic, texts)
    if mnemonic in ("madd", "msub"):
        return lambda state: calculated(
            mnemonic[1:], fourth(state), calculated("mul", second(state), third(state), 8), 8
        )
    is_first = truth_of(_CONDITIONS.get(texts[-1]))
    if mnemonic == "csel":
        return lambda state: chosen(is_first(state), second(state), third(state))
    if mnemonic == "csinc":
        return lambda state: chosen(is_first(state), second(state), calculated("add", third(state), 1, 8))
    if mnemonic == "cinc":
        return lambda state: chosen(is_first(state), calculated("add", second(state), 1, 8), second(state))
    return do_nothing


def _vector_lanes(mnemonic: str, texts: list[str]) -> Callable[[State], tuple[Word, ...]]:
    source, last = _operand(texts[1]), _operand(texts[-1])
    name = source.vector
    if mnemonic == "mov" and name:
        return lambda state: _lanes(state, name)
    if mnemonic == "dup" and texts[0].endswith(".2d"):
        return lambda state: (source.read(state),) * 2
    if mnemonic == "movi" and len(texts) == 2:
        return lambda state: (chosen(last.read(state) == 0, 0, None),) * 2
    if mnemonic == "ext" and name and texts[2:] == [texts[1], "#8"]:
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
    texts = [text.strip() for text in _OPERANDS.findall(operands)]
    if mnemonic in _IDLE or len(texts) < 2:
        return None
    if mnemonic in _ALIASES:
        return _step(*_ALIASES[mnemonic].format(*texts, all=operands, rest=", ".join(texts[1:])).split(" ", 1))
    transfer = _TRANSFER.fullmatch(mnemonic)
    if transfer:
        return _transfer_step(transfer, texts)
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
    value = _value_of(mnemonic.replace("movi", "mov") if texts[1].strip("#0") == "" else mnemonic, texts)
    return lambda state: target.write(state, value(state))


def _is_zero(mnemonic: str, texts: list[str]) -> Callable[[State], bool | None]:
    """The test of cbz, cbnz, tbz and tbnz."""
    operand = _operand(texts[0])
    condition = "not zero" if mnemonic.endswith("nz") else "zero"

    def is_taken(state: State) -> bool | None:
        value = operand.read(state)
        if mnemonic.startswith("t"):
            value = calculated("and", value, 1 << int(texts[1][1:], 0), 8)
        return values.holds(condition, values.compared(value, 0, 8))

    return is_taken


def _exit_of(row: Row) -> Exit | None:
    mnemonic = row.mnemonic
    if mnemonic in ("ret", "retaa", "retab"):
        return Exit(Flow.RETURN)
    if mnemonic in ("brk", "udf"):
        return Exit(Flow.STOP)
    if mnemonic in ("blr", "br"):
        return Exit(Flow.CALL if mnemonic == "blr" else Flow.JUMP, computed_target=_operand(row.operands).read)
    if mnemonic not in ("b", "bl", "cbz", "cbnz", "tbz", "tbnz") and not mnemonic.startswith("b."):
        return None
    texts = row.operands.split(", ")
    target = int(texts[-1][1:], 0)
    if mnemonic in ("b", "bl"):
        return Exit(Flow.CALL if mnemonic == "bl" else Flow.JUMP, target=target)
    if mnemonic.startswith("b."):
        return Exit(Flow.BRANCH, target=target, is_taken=truth_of(_CONDITIONS.get(mnemonic[2:])))
    return Exit(Flow.BRANCH, target=target, is_taken=_is_zero(mnemonic, texts))


_CAPSTONE = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
_CAPSTONE.skipdata = True  # a word that it does not know is no end, since all instructions have one size

ARM = Processor(
    disassemble=lambda code, address: list(map(Row._make, _CAPSTONE.disasm_lite(code, address))),
    exit_of=_exit_of,
    step_of=lambda row: _step(row.mnemonic, row.operands),
    stack_pointer="sp",
    arguments=tuple(f"x{number}" for number in range(8)),
    result="x0",
    result_slot="x8",
    preserved=("sp", *(f"x{number}" for number in range(19, 30))),
    return_address_size=0,
    preserved_vectors=tuple(map(str, range(8, 16))),
)
