"""Emulate the x86_64 instructions that move pointers and small numbers. Any other makes its destination unknown."""

import functools
import re
from typing import NamedTuple

import capstone

from ixprobe.formats.machine import values
from ixprobe.formats.machine.processor import (
    STACK_CANARY,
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
from ixprobe.formats.machine.x86_shuffles import VECTOR_WORDS, shuffle_of

_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xword": 10, "tbyte": 10}
_SIZES |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}
_VECTOR_SIZES = {"xmm": 16, "ymm": 32, "zmm": 64}
# The names of each general register's lowest 8, 4, 2 and 1 bytes.
_REGISTER_NAMES = [(f"r{name}x", f"e{name}x", f"{name}x", f"{name}l") for name in "abcd"]
_REGISTER_NAMES += [(f"r{name}", f"e{name}", name, f"{name}l") for name in ("si", "di", "bp", "sp")]
_REGISTER_NAMES += [(f"r{number}", f"r{number}d", f"r{number}w", f"r{number}b") for number in range(8, 16)]
_REGISTERS: dict[str, tuple[str, int]] = {}  # the full register and the size, by name
for _names in _REGISTER_NAMES:
    _REGISTERS |= {name: (_names[0], size) for name, size in zip(_names, (8, 4, 2, 1), strict=True)}
_HIGH_BYTES = {f"{name}h": f"r{name}x" for name in "abcd"}
_MEMORY = re.compile(r"(?:(\w+) ptr )?(\w+:)?\[(.*)\]")
_RIP = re.compile(r"rip(?: ([+-]) (\w+))?")
_LOAD_OF_AN_ADDRESS = re.compile(r"(r[a-ds][xip]|r\d+), (?:qword ptr )?\[rip ([+-]) (\w+)\]")
_NUMBER = re.compile(r"-?(0x[\da-f]+|\d+)")
_CONDITIONS = {"e": "zero", "s": "negative", "b": "below", "l": "less", "le": "at_most", "be": "below_or_zero"}
_CONDITIONS |= {"ne": "not zero", "ns": "not negative", "ae": "not below", "ge": "not less"}
_CONDITIONS |= {"g": "not at_most", "a": "not below_or_zero"}
_OPERATIONS = {name: name for name in ("add", "sub", "and", "or", "xor")}
_OPERATIONS |= {"imul": "mul", "shl": "left", "sal": "left", "shr": "right", "sar": "signed right"}
# Instructions that are emulated as others. `{}` stands for the operands.
_ALIASES = {"inc": "add {}, 1", "dec": "sub {}, 1", "cdqe": "movsxd rax, eax", "cwde": "movsx eax, ax"}
_NO_EFFECT = frozenset("nop endbr64 vzeroupper pause prefetcht0 prefetchw mfence".split())
_SETS_RAX_AND_RDX = frozenset("mul div idiv cqo cdq cpuid rdtsc syscall".split())


class Operand(NamedTuple):
    """A parsed operand, with the functions that read and write it."""

    size: int
    read: Reader
    write: Writer
    address: Reader | None = None  # the address of a memory operand
    vector: str | None = None  # the number of a vector register


def _register_operand(name: str, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        old = state.registers.get(name)
        new = values.low(value, size)
        # Writing 4 bytes clears the upper half. Writing fewer leaves the rest.
        if size < 4 and isinstance(old, int):
            new = values.join(values.split(new)[:size] + values.split(old)[size:])
        state.registers[name] = new

    def write_whole(state: State, value: Word) -> None:
        state.registers[name] = value

    if size == 8:
        return Operand(size, lambda state: state.registers.get(name), write_whole)
    return Operand(size, lambda state: values.low(state.registers.get(name), size), write)


def _address_reader(text: str) -> Reader:
    """Return a function that computes an address such as `rax + rbx*8 - 0x10`."""
    displacement = 0
    scaled = []
    for term in text.replace(" - ", " + -").split(" + "):
        name, _, scale = term.partition("*")
        if _NUMBER.fullmatch(term):
            displacement += int(term, 0)
        else:
            scaled.append((name, int(scale or 1)))

    def address(state: State) -> Word:
        total = displacement
        for name, scale in scaled:
            value = state.registers.get(name)
            if not isinstance(value, int):
                return None
            total += value * scale
        return total & ALL_BITS

    return address


@functools.lru_cache(maxsize=1 << 16)
def _operand(text: str) -> Operand:
    """Parse an operand in Intel syntax. One that is not modelled reads as unknown, and ignores writes."""
    if text in _REGISTERS:
        return _register_operand(*_REGISTERS[text])
    if text in _HIGH_BYTES:
        return Operand(1, do_nothing, lambda state, _: _operand(_HIGH_BYTES[text]).write(state, None))
    if _NUMBER.fullmatch(text):
        number = int(text, 0) & ALL_BITS
        return Operand(8, lambda state: number, do_nothing)
    if text[:3] in _VECTOR_SIZES and text[3].isdigit():
        name = text[3:].partition(" ")[0]
        return Operand(_VECTOR_SIZES[text[:3]], do_nothing, lambda state, _: _forget_vector(state, name), vector=name)
    memory = _MEMORY.match(text)
    if memory and text.endswith("fs:[0x28]"):  # where glibc keeps the stack protector's value
        return Operand(8, lambda state: STACK_CANARY, do_nothing)
    if memory and memory[2] != "fs:":  # other thread-local data stays unknown
        return _memory_operand(_address_reader(memory[3]), _SIZES.get(memory[1], 8))
    return Operand(8, do_nothing, do_nothing)


def _memory_operand(address: Reader, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        if size > 8:
            state.memory.fill(address(state), None, size)
        else:
            state.memory.store(address(state), value, size)

    return Operand(size, lambda state: state.memory.load(address(state), min(size, 8)), write, address=address)


def _forget_vector(state: State, name: str) -> None:
    state.vectors.pop(name, None)


def _read_lanes(operand: Operand, state: State) -> tuple[Word, ...]:
    """Return an operand's 8-byte lanes, padded with unknown ones to the widest vector."""
    if operand.vector:
        lanes = state.vectors.get(operand.vector, ())
    elif operand.address and operand.size > 8:
        lanes = tuple(state.memory.words(operand.address(state), operand.size // 8))
    else:
        lanes = (operand.read(state),)
    return lanes + (None,) * (VECTOR_WORDS - len(lanes))


def _write_lanes(operand: Operand, state: State, lanes: tuple[Word, ...]) -> None:
    if operand.vector:
        state.vectors[operand.vector] = lanes[: operand.size // 8]
    elif operand.address and operand.size > 8:
        for index, lane in enumerate(lanes[: operand.size // 8]):
            state.memory.store(calculate("add", operand.address(state), 8 * index, 8), lane)
    else:
        operand.write(state, lanes[0])


def _target_and_sources(texts: list[str]) -> tuple[Operand, Operand, Operand]:
    """Return the destination and both sources. With two operands, the destination is also the first source."""
    return _operand(texts[0]), _operand(texts[-2]), _operand(texts[-1])


def _vector_step(mnemonic: str, texts: list[str]) -> Step:
    name = mnemonic.removeprefix("v")
    if _NUMBER.fullmatch(texts[-1]):
        name = f"{name} {texts[-1]}"
        texts = texts[:-1]
    if "comis" in name or name == "ptest" or len(texts) < 2:  # no vector is written
        return _unknown_step([])
    shuffle = shuffle_of(name, texts)
    target, first, second = _target_and_sources(texts)
    return lambda state: _write_lanes(target, state, shuffle(_read_lanes(first, state), _read_lanes(second, state)))


def _unknown_step(written: list[str]) -> Step:
    """Return a step that makes the flags and the `written` operands unknown."""
    operands = list(map(_operand, written))

    def step(state: State) -> None:
        state.flags = values.UNKNOWN_FLAGS
        for operand in operands:
            operand.write(state, None)

    return step


def _arithmetic_step(operation: str, texts: list[str], *, keeps_result: bool = True) -> Step:
    target, first, second = _target_and_sources(texts)
    size = target.size
    if texts[-1] == texts[-2] and operation in ("xor", "sub"):  # zero, even if x is unknown
        first = second = _operand("0")
    elif texts[-1] == texts[-2] and not keeps_result:  # `test x, x` asks whether x is zero
        operation = "sub"
        second = _operand("0")

    def step(state: State) -> None:
        left = first.read(state)
        right = values.low(second.read(state), size)
        state.flags = flags_after(operation, left, right, size)
        if keeps_result:
            target.write(state, calculate(operation, left, right, size))

    return step


def _push(state: State, value: Word) -> None:
    state.registers["rsp"] = top = calculate("sub", state.registers.get("rsp"), 8, 8)
    state.memory.store(top, value)


def _pop(state: State) -> Word:
    top = state.registers.get("rsp")
    state.registers["rsp"] = calculate("add", top, 8, 8)
    return state.memory.load(top)


def _leave(state: State) -> None:
    state.registers["rsp"] = state.registers.get("rbp")
    state.registers["rbp"] = _pop(state)


def _string_step(mnemonic: str, item_size: int) -> Step:
    """Return the step for movs or stos. The prefix `rep` repeats it rcx times."""
    is_repeated = mnemonic.startswith("rep")

    def step(state: State) -> None:
        registers = state.registers
        size: Word = item_size
        if is_repeated:
            size = calculate("mul", registers.get("rcx"), item_size, 8)
            registers["rcx"] = 0
        if "movs" in mnemonic:
            state.memory.copy(registers.get("rdi"), registers.get("rsi"), size)
            registers["rsi"] = calculate("add", registers.get("rsi"), size, 8)
        else:
            pattern = values.split(registers.get("rax"))[:item_size] * (8 // item_size)
            state.memory.fill(registers.get("rdi"), values.join(pattern), size)
        registers["rdi"] = calculate("add", registers.get("rdi"), size, 8)

    return step


def _compare_bytes(state: State) -> None:
    """Emulate `repe cmpsb`, which older compilers use to inline strcmp."""
    size = state.registers.get("rcx")
    left = state.memory.known_bytes(state.registers.get("rsi"), size)
    right = state.memory.known_bytes(state.registers.get("rdi"), size)
    state.flags = values.UNKNOWN_FLAGS
    if left is not None and right is not None:
        state.flags = values.Flags(zero=left == right, below=left < right)
    state.registers |= dict.fromkeys(("rsi", "rdi", "rcx"))


def _subtract_borrow(target: Operand, state: State) -> None:
    target.write(state, calculate("sub", target.read(state), choose(state.flags.below, 1, 0), target.size))
    state.flags = values.UNKNOWN_FLAGS


def _move_step(mnemonic: str, target: Operand, source: Operand) -> Step | None:
    """Return the step for an instruction that only moves data; None for any other instruction."""
    if mnemonic in ("mov", "movabs", "movzx"):
        return lambda state: target.write(state, source.read(state))
    if mnemonic in ("movsx", "movsxd"):
        return lambda state: target.write(state, values.sign_extend(source.read(state), source.size))
    if mnemonic == "lea":
        address = source.address or do_nothing
        return lambda state: target.write(state, address(state))
    if mnemonic == "push":
        return lambda state: _push(state, source.read(state))
    if mnemonic == "pop":
        return lambda state: target.write(state, _pop(state))
    if mnemonic.startswith("set"):
        is_set = condition_test(_CONDITIONS.get(mnemonic[3:]))
        return lambda state: target.write(state, choose(is_set(state), 1, 0))
    if mnemonic.startswith("cmov"):
        is_moved = condition_test(_CONDITIONS.get(mnemonic[4:]))
        return lambda state: target.write(state, choose(is_moved(state), source.read(state), target.read(state)))
    if mnemonic == "xchg":
        return functools.partial(_exchange, target, source)
    return None


def _exchange(first: Operand, second: Operand, state: State) -> None:
    saved = first.read(state)
    first.write(state, second.read(state))
    second.write(state, saved)


@functools.lru_cache(maxsize=1 << 16)
def _step(mnemonic: str, operands: str) -> Step | None:
    """Return the step that emulates an instruction; None if it has no effect."""
    texts = operands.split(", ")
    if mnemonic in _NO_EFFECT:
        return None
    if mnemonic in _ALIASES:
        return _step(*_ALIASES[mnemonic].format(operands).split(" ", 1))
    if mnemonic == "neg":
        return _arithmetic_step("sub", [operands, "0", operands])
    if mnemonic == "not":  # unlike the other logical instructions, it leaves the flags unchanged
        target = _operand(operands)
        return lambda state: target.write(state, calculate("xor", target.read(state), ALL_BITS, target.size))
    if mnemonic == "leave":
        return _leave
    if "mm" in operands:  # an xmm, ymm or zmm operand
        return _vector_step(mnemonic, texts)
    if re.fullmatch(r"(rep )?(stos|movs)[bwdq]", mnemonic):
        return _string_step(mnemonic, _operand(texts[0]).size)
    if mnemonic == "repe cmpsb":
        return _compare_bytes
    if mnemonic in _SETS_RAX_AND_RDX or (mnemonic == "imul" and len(texts) == 1):
        return _unknown_step(["rdx"] if mnemonic in ("cqo", "cdq") else ["rax", "rdx"])
    if mnemonic in _OPERATIONS and len(texts) > 1:
        return _arithmetic_step(_OPERATIONS[mnemonic], texts)
    if mnemonic in ("cmp", "test"):
        return _arithmetic_step({"cmp": "sub", "test": "and"}[mnemonic], texts, keeps_result=False)
    if mnemonic == "sbb" and texts[1] == "0":
        return functools.partial(_subtract_borrow, _operand(texts[0]))
    if "xadd" in mnemonic:
        return _unknown_step(texts)
    if "cmpxchg" in mnemonic:
        return _unknown_step([texts[0], "rax"])
    if mnemonic == "bt":
        return _unknown_step([])
    move = _move_step(mnemonic, _operand(texts[0]), _operand(texts[-1]))
    if move:
        return move
    return _unknown_step(texts[:1])


def _rip_target(instruction: Instruction, match: re.Match[str]) -> int:
    """Return the address that a match of _RIP stands for. rip points to the next instruction."""
    sign, distance = match.groups(default="")
    displacement = int(sign + distance, 0) if distance else 0
    return instruction.address + instruction.size + displacement


def _absolute_operands(instruction: Instruction) -> str:
    """Return an instruction's operands, with each rip-relative address replaced by its value."""
    if "rip" not in instruction.operands:
        return instruction.operands
    return _RIP.sub(lambda match: hex(_rip_target(instruction, match)), instruction.operands)


def _set_register_step(register: str, value: Reader) -> Step:
    def step(state: State) -> None:
        state.registers[register] = value(state)

    return step


def _step_of(instruction: Instruction) -> Step | None:
    # Start-up code is mostly rip-relative loads, each with another address, so they bypass the parser and its cache.
    load = _LOAD_OF_AN_ADDRESS.fullmatch(instruction.operands)
    if load and instruction.mnemonic in ("lea", "mov"):
        address = instruction.address + instruction.size + int(load[2] + load[3], 0)
        if instruction.mnemonic == "lea":
            return _set_register_step(load[1], lambda state: address)
        return _set_register_step(load[1], lambda state: state.memory.load(address))
    return _step(instruction.mnemonic, _absolute_operands(instruction))


def _exit_of(instruction: Instruction) -> Exit | None:
    """Return the control transfer that an instruction makes; None if it makes none."""
    if instruction.mnemonic in ("mov", "lea", "push", "xor"):  # the most common instructions, ruled out first for speed
        return None
    mnemonic = instruction.mnemonic.rpartition(" ")[2]  # drop a prefix: `bnd`, `notrack` or `repz`
    if mnemonic == "ret":
        return Exit(Flow.RETURN)
    if mnemonic in ("ud2", "int3", "hlt"):
        return Exit(Flow.STOP)
    if mnemonic != "call" and mnemonic[0] != "j":
        return None
    flow = {"call": Flow.CALL, "jmp": Flow.JUMP}.get(mnemonic, Flow.BRANCH)
    if flow is Flow.BRANCH:
        return Exit(flow, target=int(instruction.operands, 0), is_taken=condition_test(_CONDITIONS.get(mnemonic[1:])))
    if _NUMBER.fullmatch(instruction.operands):
        return Exit(flow, target=int(instruction.operands, 0))
    rip_relative = _RIP.search(instruction.operands)
    slot = _rip_target(instruction, rip_relative) if rip_relative else None
    return Exit(flow, computed_target=_operand(_absolute_operands(instruction)).read, slot=slot)


_CAPSTONE = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)

# The calling convention is that of the System V ABI.
X86 = Processor(
    disassemble=lambda code, address: list(map(Instruction._make, _CAPSTONE.disasm_lite(code, address))),
    exit_of=_exit_of,
    step_of=_step_of,
    stack_pointer="rsp",
    arguments=("rdi", "rsi", "rdx", "rcx", "r8", "r9"),
    result="rax",
    result_slot=None,
    preserved=("rsp", "rbx", "rbp", "r12", "r13", "r14", "r15"),
    return_address_size=8,
)
