"""The addresses that instructions hold, found by their bytes.

Disassembling tens of megabytes would take minutes. Bytes that only look like such an instruction hardly ever give the
exact start of a function, so false matches fall away later.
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

_RIP_RELATIVE = rb"[\x05\x0d\x15\x1d\x25\x2d\x35\x3d]"
_DISPLACEMENT_SIZE = 4
_PIECE = 1 << 16


class _Opcode(NamedTuple):
    pattern: re.Pattern[bytes]
    size: int


def _opcode(pattern: bytes, size: int) -> _Opcode:
    # A displacement within 256 MiB ends so. Looking ahead keeps a false match from blocking_gaps a true one.
    return _Opcode(re.compile(pattern + rb"(?=(...[\x00-\x0f\xf0-\xff]))", re.DOTALL), size)


# Each starts with one fixed byte, which the regular expression engine finds fastest.
_X86_CALLS = [_opcode(rb"\xe8", 1), _opcode(rb"\xe9", 1), _opcode(rb"\x0f[\x80-\x8f]", 2)]  # call, jmp, jcc
_X86_CALLS_THROUGH_SLOTS = [_opcode(rb"\x15(?<=\xff.)", 1), _opcode(rb"\x25(?<=\xff.)", 1)]
# lea, mov, and the SSE loads with which compilers move two pointers at once.
_X86_LOADS = [
    _opcode(rb"\x8d" + _RIP_RELATIVE, 2),
    _opcode(rb"\x8b" + _RIP_RELATIVE, 2),
    _opcode(rb"\x0f[\x7e\x16]" + _RIP_RELATIVE, 3),
]
_X86_SHORT_JUMP = re.compile(rb"\xeb(?=.)", re.DOTALL)
_RUN_UP = 48
_X86_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(?=(....))", re.DOTALL)  # endbr64; bnd jmp [rip + slot]
# By an instruction's top byte: b and bl; adrp; adr; add; ldr of 64 bits, into either kind of register.
_ARM_CANDIDATES = re.compile(rb"[\x14-\x17\x94-\x97\x90\xb0\xd0\xf0\x10\x30\x50\x70\x91\xf9\xfd]")


class Operands(NamedTuple):
    """Two columns, since there are millions. A site is where its instruction ends, and sites ascend."""

    sites: Sequence[int]
    distances: Sequence[int]  # from the site to the target

    def pairs_in(self, function: range) -> Iterator[tuple[int, int]]:
        """Each site with its target."""
        part = slice(bisect.bisect(self.sites, function.start), bisect.bisect(self.sites, function.stop))
        return zip(self.sites[part], map(operator.add, self.sites[part], self.distances[part]), strict=True)

    def by_function(self, starts: Sequence[int], meaning: Mapping[int, int]) -> Iterator[tuple[int, list[int]]]:
        """For each function that has any, what its targets mean. No line of Python runs for a single site."""
        looked_up = list(map(meaning.get, map(operator.add, self.sites, self.distances)))
        sites, meant = array("q", itertools.compress(self.sites, looked_up)), list(filter(None, looked_up))
        first = 0
        while first < len(sites):
            following = bisect.bisect_left(starts, sites[first])
            end = bisect.bisect(sites, starts[following], first) if following < len(starts) else len(sites)
            yield starts[following - 1], meant[first:end]
            first = end


class Scanned(NamedTuple):
    calls: list[Operands]  # and jumps
    loads: list[Operands]
    calls_through_slots: list[Operands]


def _x86_operands(opcode: _Opcode, code: bytes, base: int) -> Operands:
    """Splitting gives the text between matches and each displacement, so that no line of Python runs for a match."""
    sites, distances = array("q"), array("i")
    for start in range(0, len(code), _PIECE):
        # Just long enough for a match that starts in this piece.
        parts = opcode.pattern.split(code[start : start + _PIECE + opcode.size - 1 + _DISPLACEMENT_SIZE])
        between = itertools.accumulate(map(len, parts[:-1:2]))
        opcodes = itertools.count(base + start + opcode.size + _DISPLACEMENT_SIZE, opcode.size)
        sites.fromlist(list(map(operator.add, between, opcodes)))
        distances.frombytes(b"".join(parts[1::2]))
    return Operands(sites, distances)


def _is_instruction_end(code: bytes, end: int) -> bool:
    """Of a short jump. Decoding that starts inside an instruction falls into step after a few."""
    for start in range(max(0, end - _RUN_UP), end):
        rows = X86.disassemble(code[start:end], start)
        if sum(row.size for row in rows) >= end - start - 1:
            return rows[-1].mnemonic == "jmp" and rows[-1].address + 2 == end
    return False


def _x86_short_jumps(code: bytes, base: int, functions: Container[int]) -> Operands:
    """To a function close by. Two bytes match by chance too often, so each is decoded."""
    sites, distances = array("q"), array("i")
    signed_bytes = memoryview(code).cast("b")
    for position in map(re.Match.end, _X86_SHORT_JUMP.finditer(code)):
        site, distance = base + position + 1, signed_bytes[position]
        if site + distance in functions and _is_instruction_end(code, position + 1):
            sites.append(site)
            distances.append(distance)
    return Operands(sites, distances)


def _scan_x86(code: bytes, base: int, functions: Container[int]) -> Scanned:
    def found(opcodes: list[_Opcode]) -> list[Operands]:
        columns = (_x86_operands(opcode, code, base) for opcode in opcodes)
        return [operands for operands in columns if operands.sites]

    return Scanned(
        calls=[*found(_X86_CALLS), _x86_short_jumps(code, base, functions)],
        loads=found(_X86_LOADS),
        calls_through_slots=found(_X86_CALLS_THROUGH_SLOTS),
    )


def _x86_stubs(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    for stub in _X86_STUB.finditer(code):
        yield base + stub.start(), base + stub.end() + _DISPLACEMENT_SIZE + struct.unpack("<i", stub[1])[0]


def _signed(number: int, bits: int) -> int:
    return (number & (1 << bits) - 1) - (number & 1 << bits - 1) * 2


def _arm_offset(word: int) -> int:
    """Of adr and adrp."""
    return _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)


def _arm_instructions(code: bytes, base: int) -> Iterator[tuple[int, int, bool]]:
    """Site, target, and whether it is a call. An address takes two instructions: its page, and its place in that."""
    words = memoryview(code[: len(code) // 4 * 4]).cast("I")
    pages: dict[int, int] = {}
    for index in map(re.Match.start, _ARM_CANDIDATES.finditer(code[3::4])):
        word, address = words[index], base + 4 * index
        top, source = word >> 24, word >> 5 & 31
        if top & 0x7C == 0x14:
            yield address + 4, address + 4 * _signed(word, 26), True
        elif top & 0x9F == 0x90:
            pages[word & 31] = (address & ~0xFFF) + (_arm_offset(word) << 12)
        elif top & 0x9F == 0x10:
            yield address + 4, address + _arm_offset(word), False
        elif source in pages and top == 0x91 and not word & 0x400000:
            yield address + 4, pages[source] + (word >> 10 & 0xFFF), False
        elif source in pages and top != 0x91 and word & 0xC00000 == 0x400000:
            yield address + 4, pages[source] + 8 * (word >> 10 & 0xFFF), False


def _scan_arm(code: bytes, base: int, functions: Container[int]) -> Scanned:
    sites, distances = {True: array("q"), False: array("q")}, {True: array("q"), False: array("q")}
    for site, target, is_call in _arm_instructions(code, base):
        sites[is_call].append(site)
        distances[is_call].append(target - site)
    calls, loads = Operands(sites[True], distances[True]), Operands(sites[False], distances[False])
    return Scanned(calls=[calls], loads=[loads], calls_through_slots=[])


def _arm_stubs(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    """`adrp x16; ldr x17; add x16; br x17`, perhaps after a `bti`. Only the load has a slot for its target."""
    for site, slot, _ in _arm_instructions(code, base):
        if code[site - base - 1] == 0xF9:
            yield site - 8, slot
            yield site - 12, slot


class Scanner(NamedTuple):
    scan: Callable[[bytes, int, Container[int]], Scanned]
    stubs: Callable[[bytes, int], Iterator[tuple[int, int]]]  # each entry of a PLT, with its slot


SCANNERS = {"x86_64": Scanner(_scan_x86, _x86_stubs), "aarch64": Scanner(_scan_arm, _arm_stubs)}
