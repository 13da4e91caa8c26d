"""Look ahead of a branch with an unknown condition: can the function still succeed, and what does it call?"""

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
    """A summary of the paths from one block to the end of its function."""

    succeeds: bool = False  # whether some path returns without throwing, aborting or setting a Python error
    sites: int = 0  # a bit set of the calls to noted functions on the paths that succeed


class Outlooks:
    """The outlook of each block, computed on demand. `noted` holds the functions whose calls must not be missed."""

    def __init__(self, image: Image, blocks: Blocks, noted: Container[int]) -> None:
        self._image = image
        self._blocks = blocks
        self._noted = noted
        self._never_returning = {address for address, name in image.names.items() if _NEVER_RETURNS.fullmatch(name)}
        self._error_setters = {address for address, name in image.imports.items() if _SETS_AN_ERROR.fullmatch(name)}
        self._throwers: dict[int, bool] = {}
        self._outlooks: dict[int, Outlook] = {}
        self._site_bits: dict[int, dict[int, int]] = {}  # for each function, the bit of each of its call sites

    def _only_throws(self, function: int) -> bool:
        """Tell whether a function is a short local helper that throws or aborts on every path."""
        if function not in self._throwers:
            is_short = self._image.is_code(function) and len(self._image.function_around(function)) < _LONGEST_THROWER
            self._throwers[function] = is_short and not self._can_return(function)
        return self._throwers[function]

    def _can_return(self, function: int) -> bool:
        """Tell whether some path leaves a function without calling a known no-return function."""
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
        """Tell whether a function is known to always throw, abort or exit."""
        return function is not None and (function in self._never_returning or self._only_throws(function))

    def _fails(self, block: Block) -> bool:
        """Tell whether a block ends by calling a function that sets a Python error or never returns."""
        if block.exit.flow is Flow.CALL or _leaves_its_function(block):
            return block.exit.target in self._error_setters or self.never_returns(block.exit.target)
        return False

    def bit_of(self, block: Block) -> int:
        """Return the bit for the call site that ends a block; 0 if the block calls no noted function."""
        if block.exit.target not in self._noted:
            return 0
        bits = self._site_bits.setdefault(block.function.start, {})
        return bits.setdefault(block.end, 1 << len(bits))

    def sites_in(self, function: int, sites: int) -> Iterator[int]:
        """Yield the addresses of a function's call sites that are in the bit set `sites`."""
        return (site for site, bit in self._site_bits.get(function, {}).items() if sites & bit)

    def _outlook_from_successors(self, block: Block) -> Outlook:
        succeeds = _leaves_its_function(block)
        sites = 0
        for successor in block.successors():
            ahead = self._outlooks[successor]
            succeeds |= ahead.succeeds
            sites |= ahead.sites
        if not succeeds:
            return Outlook()
        return Outlook(succeeds=True, sites=sites | self.bit_of(block))

    def _compute_outlooks(self, address: int) -> None:
        """Compute the outlook of every block reachable from an address, by backward data flow to a fixed point."""
        reachable = self._blocks.reachable_from(address)
        new = {start: block for start, block in reachable.items() if start not in self._outlooks}
        self._outlooks |= dict.fromkeys(new, Outlook())
        predecessors: dict[int, list[int]] = {start: [] for start in new}
        # A dict serves as an ordered set. A block that fails is never queued, so it keeps the empty outlook.
        pending = dict.fromkeys(start for start in sorted(new) if not self._fails(new[start]))
        for start in pending:
            for successor in new[start].successors():
                if successor in new:
                    predecessors[successor].append(start)
        while pending:
            start, _ = pending.popitem()
            outlook = self._outlook_from_successors(new[start])
            if outlook != self._outlooks[start]:
                self._outlooks[start] = outlook
                pending |= dict.fromkeys(predecessors[start])

    def at(self, address: int, function: range) -> Outlook:
        """Return the outlook for a branch in `function` that goes to an address."""
        if not self._image.is_code(address):  # a tail call, such as to an import
            return Outlook(succeeds=not self.never_returns(address))
        if address not in self._outlooks:
            self._compute_outlooks(address)
        if address not in function:  # such as its `.cold` part, whose call sites have other bits
            return Outlook(succeeds=self._outlooks[address].succeeds)
        return self._outlooks[address]


def _leaves_its_function(block: Block) -> bool:
    """Tell whether a block ends in a return, an indirect jump, or a jump out of its function."""
    if block.exit.flow is Flow.JUMP:
        return block.exit.target is None or block.exit.target not in block.function
    return block.exit.flow is Flow.RETURN
