"""What lies ahead of a branch whose condition is unknown: whether the function can still succeed, and what it calls."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from ixprobe.formats.machine.blocks import Block, Blocks
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.processor import Flow

_NEVER_RETURNS = re.compile(
    r"(abort|_?exit|__assert_fail|__stack_chk_fail|_Unwind_Resume|__cxa_(re)?throw\w*|__cxa_allocate_exception"
    r"|__cxa_bad_\w+|_?Py_FatalError\w*|_ZSt9terminatev|_ZSt\d+__(throw_|glibcxx_assert_fail)\w+"
    r"|_ZN3c106detail\d+torch(Check|InternalAssert)Fail\w+)"
)
# C has no exceptions: its failing paths set an error, and return.
_SETS_AN_ERROR = re.compile(r"PyErr_(Set(String|Object|None)|Format|NoMemory|Print)")
# A function that only throws is short.
_LONGEST_THROWER = 4096


class Outlook(NamedTuple):
    succeeds: bool = False
    sites: int = 0  # a bit for each call of note on the ways that succeed


class Outlooks:
    """`noted` are the functions whose calls a walk should not miss."""

    def __init__(self, image: Image, blocks: Blocks, noted: Container[int]) -> None:
        self._image, self._blocks, self._noted = image, blocks, noted
        self._never_returning = {address for address, name in image.names.items() if _NEVER_RETURNS.fullmatch(name)}
        self._failing = {address for address, name in image.imports.items() if _SETS_AN_ERROR.fullmatch(name)}
        self._throwers: dict[int, bool] = {}
        self._known: dict[int, Outlook] = {}
        self._bits: dict[int, dict[int, int]] = {}  # for each function, the bit of each of its sites

    def _only_throws(self, function: int) -> bool:
        if function not in self._throwers:
            is_short = self._image.is_code(function) and len(self._image.function_around(function)) < _LONGEST_THROWER
            self._throwers[function] = is_short and not self._has_a_way_out(function)
        return self._throwers[function]

    def _has_a_way_out(self, function: int) -> bool:
        pending, seen = [function], {function}
        while pending:
            block = self._blocks.at(pending.pop())
            if block.exit.target in self._never_returning:
                continue
            if _leaves_its_function(block):
                return True
            new = set(block.successors()) - seen
            seen |= new
            pending += new
        return False

    def never_returns(self, function: int | None) -> bool:
        return function is not None and (function in self._never_returning or self._only_throws(function))

    def _fails(self, block: Block) -> bool:
        if block.exit.flow is Flow.CALL or _leaves_its_function(block):
            return block.exit.target in self._failing or self.never_returns(block.exit.target)
        return False

    def bit_of(self, block: Block) -> int:
        """Nothing for a block that ends in no call of note."""
        if block.exit.target not in self._noted:
            return 0
        bits = self._bits.setdefault(block.function.start, {})
        return bits.setdefault(block.end, 1 << len(bits))

    def sites_in(self, function: int, sites: int) -> Iterator[int]:
        return (site for site, bit in self._bits.get(function, {}).items() if sites & bit)

    def _outlook_of(self, block: Block) -> Outlook:
        succeeds, sites = _leaves_its_function(block), 0
        for successor in block.successors():
            ahead = self._known[successor]
            succeeds, sites = succeeds or ahead.succeeds, sites | ahead.sites
        if not succeeds:
            return Outlook()
        return Outlook(succeeds=True, sites=sites | self.bit_of(block))

    def _work_out(self, address: int) -> None:
        new = {start: block for start, block in self._blocks.from_on(address).items() if start not in self._known}
        self._known |= dict.fromkeys(new, Outlook())
        before: dict[int, list[int]] = {start: [] for start in new}
        pending = dict.fromkeys(start for start in sorted(new) if not self._fails(new[start]))
        for start in pending:
            for successor in filter(new.__contains__, new[start].successors()):
                before[successor].append(start)
        while pending:
            start, _ = pending.popitem()
            outlook = self._outlook_of(new[start])
            if outlook != self._known[start]:
                self._known[start] = outlook
                pending |= dict.fromkeys(before[start])

    def at(self, address: int, function: range) -> Outlook:
        if not self._image.is_code(address):  # a call in a jump's clothes
            return Outlook(succeeds=not self.never_returns(address))
        if address not in self._known:
            self._work_out(address)
        if address not in function:  # such as the part that the compiler set aside as unlikely
            return Outlook(succeeds=self._known[address].succeeds)
        return self._known[address]


def _leaves_its_function(block: Block) -> bool:
    if block.exit.flow is Flow.JUMP:
        return block.exit.target is None or block.exit.target not in block.function
    return block.exit.flow is Flow.RETURN
