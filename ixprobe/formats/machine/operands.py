"""Find the calls and address loads in machine code by their byte patterns, without disassembling it.

Disassembling tens of megabytes would take minutes. Bytes that only look like such an instruction hardly ever give the
exact start of a function, so false matches are filtered out later.
"""

import bisect
import itertools
import operator
import re
import struct
from array import array
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from ixprobe.formats.machine.x86 import X86

_RIP_RELATIVE = rb"[\x05\x0d\x15\x1d\x25\x2d\x35\x3d]"  # the ModRM bytes for [rip + displacement]
_DISPLACEMENT_SIZE = 4
_CHUNK_SIZE = 1 << 16


class _Opcode(NamedTuple):
    """The pattern of an x86 instruction with a 32-bit displacement, and the bytes that a match consumes."""

    pattern: re.Pattern[bytes]
    size: int


def _opcode(pattern: bytes, size: int) -> _Opcode:
    # The last byte limits the displacement to 256 MiB either way. The lookahead consumes none of it, so a false
    # match cannot hide a true one that starts there.
    return _Opcode(re.compile(pattern + rb"(?=(...[\x00-\x0f\xf0-\xff]))", re.DOTALL), size)


# Each pattern starts with one fixed byte, which the regular expression engine finds fastest.
_X86_CALLS = [_opcode(rb"\xe8", 1), _opcode(rb"\xe9", 1), _opcode(rb"\x0f[\x80-\x8f]", 2)]  # call, jmp, jcc
_X86_CALLS_THROUGH_SLOTS = [_opcode(rb"\x15(?<=\xff.)", 1), _opcode(rb"\x25(?<=\xff.)", 1)]  # call, jmp [rip + slot]
# lea, mov, and the SSE loads with which compilers move two pointers at once.
_X86_LOADS = [
    _opcode(rb"\x8d" + _RIP_RELATIVE, 2),
    _opcode(rb"\x8b" + _RIP_RELATIVE, 2),
    _opcode(rb"\x0f[\x7e\x16]" + _RIP_RELATIVE, 3),
]
_X86_SHORT_JUMP = re.compile(rb"\xeb(?=.)", re.DOTALL)
_RESYNC_BYTES = 48
_X86_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(?=(....))", re.DOTALL)  # endbr64; bnd jmp [rip + slot]
# The top bytes of these instructions: b and bl; adrp; adr; add; ldr of 64 bits, into either kind of register.
_ARM_CANDIDATES = re.compile(rb"[\x14-\x17\x94-\x97\x90\xb0\xd0\xf0\x10\x30\x50\x70\x91\xf9\xfd]")


class Operands(NamedTuple):
    """The addresses that one kind of instruction refers to, stored as two columns since there are millions."""

    sites: Sequence[int]  # the address just after each instruction, in ascending order
    distances: Sequence[int]  # from the site to the target

    def pairs_in(self, function: range) -> Iterator[tuple[int, int]]:
        """Yield the site and the target of each instruction in a function."""
        part = slice(bisect.bisect(self.sites, function.start), bisect.bisect(self.sites, function.stop))
        return zip(self.sites[part], map(operator.add, self.sites[part], self.distances[part]), strict=True)

    def by_function(self, starts: Sequence[int], resolved: Mapping[int, int]) -> Iterator[tuple[int, list[int]]]:
        """Yield each function's start with its targets, translated by `resolved`. Other targets are dropped.

        Functions with no targets left are skipped. For speed, no line of Python runs once per site.
        """
        looked_up = list(map(resolved.get, map(operator.add, self.sites, self.distances)))
        sites = array("q", itertools.compress(self.sites, looked_up))
        targets = list(filter(None, looked_up))
        first = 0
        while first < len(sites):
            following = bisect.bisect_left(starts, sites[first])
            end = bisect.bisect(sites, starts[following], first) if following < len(starts) else len(sites)
            yield starts[following - 1], targets[first:end]
            first = end


class Scanned(NamedTuple):
    """The references found in a section of code."""

    calls: list[Operands]  # direct calls and jumps
    loads: list[Operands]  # instructions that compute an address or load from it
    calls_through_slots: list[Operands]  # calls and jumps through a pointer at a fixed address


def _x86_operands(opcode: _Opcode, code: bytes, base: int) -> Operands:
    """Find every instruction with this opcode in code that starts at address `base`.

    `split` returns the bytes between matches and each displacement, so that no line of Python runs once per match.
    """
    sites, distances = array("q"), array("i")
    for start in range(0, len(code), _CHUNK_SIZE):
        # The slice is just long enough for a match that starts in this chunk.
        parts = opcode.pattern.split(code[start : start + _CHUNK_SIZE + opcode.size - 1 + _DISPLACEMENT_SIZE])
        between = itertools.accumulate(map(len, parts[:-1:2]))
        opcodes = itertools.count(base + start + opcode.size + _DISPLACEMENT_SIZE, opcode.size)
        sites.fromlist(list(map(operator.add, between, opcodes)))
        distances.frombytes(b"".join(parts[1::2]))
    return Operands(sites, distances)


def _is_short_jump_ending_at(code: bytes, end: int) -> bool:
    """Tell whether a real two-byte `jmp` ends at an offset, by disassembling the bytes before it.

    A disassembly that starts inside an instruction finds the true boundaries after a few instructions.
    """
    for start in range(max(0, end - _RESYNC_BYTES), end):
        instructions = X86.disassemble(code[start:end], start)
        if sum(instruction.size for instruction in instructions) >= end - start - 1:
            return instructions[-1].mnemonic == "jmp" and instructions[-1].address + 2 == end
    return False


def _x86_short_jumps(code: bytes, base: int, functions: Container[int]) -> Operands:
    """Find the two-byte jumps to a function. Two bytes match by chance too often, so each match is disassembled."""
    sites, distances = array("q"), array("i")
    signed_bytes = memoryview(code).cast("b")
    for position in map(re.Match.end, _X86_SHORT_JUMP.finditer(code)):
        site = base + position + 1
        distance = signed_bytes[position]
        if site + distance in functions and _is_short_jump_ending_at(code, position + 1):
            sites.append(site)
            distances.append(distance)
    return Operands(sites, distances)


def _scan_x86(code: bytes, base: int, functions: Container[int]) -> Scanned:
    def find_all(opcodes: list[_Opcode]) -> list[Operands]:
        columns = (_x86_operands(opcode, code, base) for opcode in opcodes)
        return [operands for operands in columns if operands.sites]

    return Scanned(
        calls=[*find_all(_X86_CALLS), _x86_short_jumps(code, base, functions)],
        loads=find_all(_X86_LOADS),
        calls_through_slots=find_all(_X86_CALLS_THROUGH_SLOTS),
    )


def _x86_stubs(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    """Yield the address of each PLT entry with the address of its GOT slot."""
    for stub in _X86_STUB.finditer(code):
        yield base + stub.start(), base + stub.end() + _DISPLACEMENT_SIZE + struct.unpack("<i", stub[1])[0]


def _signed(number: int, bits: int) -> int:
    """Return the lowest `bits` bits of a number, read as a two's complement integer."""
    return (number & (1 << bits) - 1) - (number & 1 << bits - 1) * 2


def _arm_offset(word: int) -> int:
    """Return the immediate of adr or adrp, which is split over bits 5 to 23 (high) and 29 to 30 (low)."""
    return _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)


def _arm_references(code: bytes, base: int) -> Iterator[tuple[int, int, bool]]:
    """Yield the site and the target of each reference, and whether it is a call or jump.

    Most addresses take two instructions: adrp loads the 4 KiB page, and add or ldr gives the offset in it.
    """
    words = memoryview(code[: len(code) // 4 * 4]).cast("I")
    pages: dict[int, int] = {}  # the page that adrp last put in each register
    for index in map(re.Match.start, _ARM_CANDIDATES.finditer(code[3::4])):
        word = words[index]
        address = base + 4 * index
        top = word >> 24
        source = word >> 5 & 31
        if top & 0x7C == 0x14:  # b, bl
            yield address + 4, address + 4 * _signed(word, 26), True
        elif top & 0x9F == 0x90:  # adrp
            pages[word & 31] = (address & ~0xFFF) + (_arm_offset(word) << 12)
        elif top & 0x9F == 0x10:  # adr
            yield address + 4, address + _arm_offset(word), False
        elif source in pages and top == 0x91 and not word & 0x400000:  # add, with an unshifted immediate
            yield address + 4, pages[source] + (word >> 10 & 0xFFF), False
        elif source in pages and top != 0x91 and word & 0xC00000 == 0x400000:  # ldr, whose offset counts words
            yield address + 4, pages[source] + 8 * (word >> 10 & 0xFFF), False


def _scan_arm(code: bytes, base: int, functions: Container[int]) -> Scanned:
    # Both are keyed by whether the reference is a call.
    sites = {True: array("q"), False: array("q")}
    distances = {True: array("q"), False: array("q")}
    for site, target, is_call in _arm_references(code, base):
        sites[is_call].append(site)
        distances[is_call].append(target - site)
    calls = Operands(sites[True], distances[True])
    loads = Operands(sites[False], distances[False])
    return Scanned(calls=[calls], loads=[loads], calls_through_slots=[])


def _arm_stubs(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    """Yield both possible addresses of each PLT entry, with the address of its GOT slot.

    An entry is `adrp x16; ldr x17; add x16; br x17`, perhaps after a `bti`.
    """
    for site, slot, _ in _arm_references(code, base):
        if code[site - base - 1] == 0xF9:  # the ldr
            yield site - 8, slot  # the adrp
            yield site - 12, slot  # the bti, if there is one


class Scanner(NamedTuple):
    """The byte-pattern searches for one instruction set. Both take the code and its address."""

    scan: Callable[[bytes, int, Container[int]], Scanned]  # also takes the start addresses of the functions
    stubs: Callable[[bytes, int], Iterator[tuple[int, int]]]  # yields each PLT entry with its GOT slot


SCANNERS = {"x86_64": Scanner(_scan_x86, _x86_stubs), "aarch64": Scanner(_scan_arm, _arm_stubs)}
