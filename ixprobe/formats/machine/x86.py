"""x86_64: the instructions that move pointers and small numbers. Any other makes its destination unknown."""

import functools
import re
from typing import NamedTuple

import capstone

from ixprobe.formats.machine import values
from ixprobe.formats.machine.processor import (
    STACK_CANARY,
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
from ixprobe.formats.machine.x86_shuffles import VECTOR_WORDS, shuffle_of

_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xword": 10, "tbyte": 10}
_SIZES |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}
_VECTOR_SIZES = {"xmm": 16, "ymm": 32, "zmm": 64}
_SPELLINGS = [(f"r{name}x", f"e{name}x", f"{name}x", f"{name}l") for name in "abcd"]
_SPELLINGS += [(f"r{name}", f"e{name}", name, f"{name}l") for name in ("si", "di", "bp", "sp")]
_SPELLINGS += [(f"r{number}", f"r{number}d", f"r{number}w", f"r{number}b") for number in range(8, 16)]
_REGISTERS = {name: (names[0], size) for names in _SPELLINGS for name, size in zip(names, (8, 4, 2, 1), strict=True)}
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
_WITH_A_CONSTANT = {"inc": "add {}, 1", "dec": "sub {}, 1"}
_OTHER_NAMES = {"cdqe": "movsxd rax, eax", "cwde": "movsx eax, ax"}
_IDLE = frozenset("nop endbr64 vzeroupper pause prefetcht0 prefetchw mfence".split())
_SETS_RAX_AND_RDX = frozenset("mul div idiv cqo cdq cpuid rdtsc syscall".split())


class Operand(NamedTuple):
    size: int
    read: Reading
    write: Writing
    address: Reading | None = None
    vector: str | None = None


def _register(name: str, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        old, new = state.registers.get(name), values.low(value, size)
        # Writing 4 bytes clears the upper half. Writing fewer leaves the rest.
        if size < 4 and isinstance(old, int):
            new = values.join(values.split(new)[:size] + values.split(old)[size:])
        state.registers[name] = new

    def write_whole(state: State, value: Word) -> None:
        state.registers[name] = value

    if size == 8:
        return Operand(size, lambda state: state.registers.get(name), write_whole)
    return Operand(size, lambda state: values.low(state.registers.get(name), size), write)


def _address(text: str) -> Reading:
    displacement, scaled = 0, []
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
    if text in _REGISTERS:
        return _register(*_REGISTERS[text])
    if text in _HIGH_BYTES:
        return Operand(1, do_nothing, lambda state, _: _operand(_HIGH_BYTES[text]).write(state, None))
    if _NUMBER.fullmatch(text):
        number = int(text, 0) & ALL_BITS
        return Operand(8, lambda state: number, do_nothing)
    if text[:3] in _VECTOR_SIZES and text[3].isdigit():
        name = text[3:].partition(" ")[0]
        return Operand(_VECTOR_SIZES[text[:3]], do_nothing, lambda state, _: _forget_vector(state, name), vector=name)
    memory = _MEMORY.match(text)
    if memory and text.endswith("fs:[0x28]"):
        return Operand(8, lambda state: STACK_CANARY, do_nothing)
    if memory and memory[2] != "fs:":
        return _in_memory(_address(memory[3]), _SIZES.get(memory[1], 8))
    return Operand(8, do_nothing, do_nothing)


def _in_memory(address: Reading, size: int) -> Operand:
    def write(state: State, value: Word) -> None:
        if size > 8:
            state.memory.fill(address(state), None, size)
        else:
            state.memory.store(address(state), value, size)

    return Operand(size, lambda state: state.memory.load(address(state), min(size, 8)), write, address=address)


def _forget_vector(state: State, name: str) -> None:
    state.vectors.pop(name, None)


def _lanes(operand: Operand, state: State) -> tuple[Word, ...]:
    """An operand's 8-byte parts, with unknown ones after them."""
    if operand.vector:
        lanes = state.vectors.get(operand.vector, ())
    elif operand.address and operand.size > 8:
        lanes = tuple(state.memory.words(operand.address(state), operand.size // 8))
    else:
        lanes = (operand.read(state),)
    return lanes + (None,) * (VECTOR_WORDS - len(lanes))


def _put_lanes(operand: Operand, state: State, lanes: tuple[Word, ...]) -> None:
    if operand.vector:
        state.vectors[operand.vector] = lanes[: operand.size // 8]
    elif operand.address and operand.size > 8:
        for place, lane in enumerate(lanes[: operand.size // 8]):
            state.memory.store(calculated("add", operand.address(state), 8 * place, 8), lane)
    else:
        operand.write(state, lanes[0])


def _vector_step(mnemonic: str, texts: list[str]) -> Step:
    name = mnemonic.removeprefix("v")
    if _NUMBER.fullmatch(texts[-1]):
        name, texts = f"{name} {texts[-1]}", texts[:-1]
    if "comis" in name or name == "ptest" or len(texts) < 2:
        return _unknown_step([])
    shuffle = shuffle_of(name, texts)
    target, first, second = _operand(texts[0]), _operand(texts[-2]), _operand(texts[-1])
    return lambda state: _put_lanes(target, state, shuffle(_lanes(first, state), _lanes(second, state)))


def _unknown_step(written: list[str]) -> Step:
    operands = list(map(_operand, written))

    def step(state: State) -> None:
        state.flags = values.UNKNOWN_FLAGS
        for operand in operands:
            operand.write(state, None)

    return step


def _arithmetic_step(operation: str, texts: list[str], *, keeps_result: bool = True) -> Step:
    target, first, second = _operand(texts[0]), _operand(texts[-2]), _operand(texts[-1])
    size = target.size
    if texts[-1] == texts[-2] and operation in ("xor", "sub"):
        first = second = _operand("0")
    elif texts[-1] == texts[-2] and not keeps_result:  # `test x, x` asks whether x is zero
        operation, second = "sub", _operand("0")

    def step(state: State) -> None:
        left, right = first.read(state), values.low(second.read(state), size)
        state.flags = flags_after(operation, left, right, size)
        if keeps_result:
            target.write(state, calculated(operation, left, right, size))

    return step


def _push(state: State, value: Word) -> None:
    state.registers["rsp"] = top = calculated("sub", state.registers.get("rsp"), 8, 8)
    state.memory.store(top, value)


def _pop(state: State) -> Word:
    top = state.registers.get("rsp")
    state.registers["rsp"] = calculated("add", top, 8, 8)
    return state.memory.load(top)


def _leave(state: State) -> None:
    state.registers["rsp"] = state.registers.get("rbp")
    state.registers["rbp"] = _pop(state)


def _string_step(mnemonic: str, item_size: int) -> Step:
    """movs and stos, with `rep` or without."""
    is_repeated = mnemonic.startswith("rep")

    def step(state: State) -> None:
        registers, size = state.registers, calculated("mul", 1, item_size, 8)
        if is_repeated:
            size, registers["rcx"] = calculated("mul", registers.get("rcx"), item_size, 8), 0
        if "movs" in mnemonic:
            state.memory.copy(registers.get("rdi"), registers.get("rsi"), size)
            registers["rsi"] = calculated("add", registers.get("rsi"), size, 8)
        else:
            pattern = values.split(registers.get("rax"))[:item_size] * (8 // item_size)
            state.memory.fill(registers.get("rdi"), values.join(pattern), size)
        registers["rdi"] = calculated("add", registers.get("rdi"), size, 8)

    return step


def _compare_bytes(state: State) -> None:
    """Older compilers inline strcmp so."""
    left, right = (
        state.memory.known_bytes(state.registers.get(name), state.registers.get("rcx")) for name in ("rsi", "rdi")
    )
    state.flags = values.UNKNOWN_FLAGS
    if left is not None and right is not None:
        state.flags = values.Flags(zero=left == right, below=left < right)
    state.registers |= dict.fromkeys(("rsi", "rdi", "rcx"))


def _subtract_borrow(target: Operand, state: State) -> None:
    target.write(state, calculated("sub", target.read(state), chosen(state.flags.below, 1, 0), target.size))
    state.flags = values.UNKNOWN_FLAGS


def _moving_step(mnemonic: str, target: Operand, source: Operand) -> Step | None:
    if mnemonic in ("mov", "movabs", "movzx"):
        return lambda state: target.write(state, source.read(state))
    if mnemonic in ("movsx", "movsxd"):
        return lambda state: target.write(state, values.extended(source.read(state), source.size))
    if mnemonic == "lea":
        address = source.address or do_nothing
        return lambda state: target.write(state, address(state))
    if mnemonic == "push":
        return lambda state: _push(state, source.read(state))
    if mnemonic == "pop":
        return lambda state: target.write(state, _pop(state))
    if mnemonic.startswith("set"):
        is_set = truth_of(_CONDITIONS.get(mnemonic[3:]))
        return lambda state: target.write(state, chosen(is_set(state), 1, 0))
    if mnemonic.startswith("cmov"):
        is_moved = truth_of(_CONDITIONS.get(mnemonic[4:]))
        return lambda state: target.write(state, chosen(is_moved(state), source.read(state), target.read(state)))
    if mnemonic == "xchg":
        return functools.partial(_exchange, target, source)
    return None


def _exchange(first: Operand, second: Operand, state: State) -> None:
    held = first.read(state)
    first.write(state, second.read(state))
    second.write(state, held)


@functools.lru_cache(maxsize=1 << 16)
def _step(mnemonic: str, operands: str) -> Step | None:
    texts = operands.split(", ")
    if mnemonic in _IDLE:
        return None
    if mnemonic in _WITH_A_CONSTANT or mnemonic in _OTHER_NAMES:
        spelled = (_WITH_A_CONSTANT | _OTHER_NAMES)[mnemonic].format(operands)
        return _step(*spelled.split(" ", 1))
    if mnemonic == "neg":
        return _arithmetic_step("sub", [operands, "0", operands])
    if mnemonic == "not":  # alone of its kind, it leaves the flags
        target = _operand(operands)
        return lambda state: target.write(state, calculated("xor", target.read(state), ALL_BITS, target.size))
    if mnemonic == "leave":
        return _leave
    if "mm" in operands:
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
    return _moving_step(mnemonic, _operand(texts[0]), _operand(texts[-1])) or _unknown_step(texts[:1])


def _rip_relative(row: Row, found: re.Match[str]) -> int:
    return row.address + row.size + int((found[1] or "") + (found[2] or "0"), 0)


def _with_absolute_addresses(row: Row) -> str:
    if "rip" not in row.operands:
        return row.operands
    return _RIP.sub(lambda found: hex(_rip_relative(row, found)), row.operands)


def _constant_step(register: str, value: Reading) -> Step:
    def step(state: State) -> None:
        state.registers[register] = value(state)

    return step


def _step_of(row: Row) -> Step | None:
    # Start-up code is mostly this, each time with another address, so it goes past the parser and its cache.
    simple = _LOAD_OF_AN_ADDRESS.fullmatch(row.operands)
    if simple and row.mnemonic in ("lea", "mov"):
        address = row.address + row.size + int(simple[2] + simple[3], 0)
        if row.mnemonic == "lea":
            return _constant_step(simple[1], lambda state: address)
        return _constant_step(simple[1], lambda state: state.memory.load(address))
    return _step(row.mnemonic, _with_absolute_addresses(row))


def _exit_of(row: Row) -> Exit | None:
    if row.mnemonic in ("mov", "lea", "push", "xor"):
        return None
    mnemonic = row.mnemonic.rpartition(" ")[2]  # after `bnd`, `notrack` or `repz`
    if mnemonic == "ret":
        return Exit(Flow.RETURN)
    if mnemonic in ("ud2", "int3", "hlt"):
        return Exit(Flow.STOP)
    if mnemonic != "call" and mnemonic[0] != "j":
        return None
    flow = {"call": Flow.CALL, "jmp": Flow.JUMP}.get(mnemonic, Flow.BRANCH)
    if flow is Flow.BRANCH:
        return Exit(flow, target=int(row.operands, 0), is_taken=truth_of(_CONDITIONS.get(mnemonic[1:])))
    if _NUMBER.fullmatch(row.operands):
        return Exit(flow, target=int(row.operands, 0))
    fixed = _RIP.search(row.operands)
    slot = _rip_relative(row, fixed) if fixed else None
    return Exit(flow, computed_target=_operand(_with_absolute_addresses(row)).read, slot=slot)


_CAPSTONE = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)

X86 = Processor(
    disassemble=lambda code, address: list(map(Row._make, _CAPSTONE.disasm_lite(code, address))),
    exit_of=_exit_of,
    step_of=_step_of,
    stack_pointer="rsp",
    arguments=("rdi", "rsi", "rdx", "rcx", "r8", "r9"),
    result="rax",
    result_slot=None,
    preserved=("rsp", "rbx", "rbp", "r12", "r13", "r14", "r15"),
    return_address_size=8,
)
