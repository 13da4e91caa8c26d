"""A file's code as blocks: stretches of instructions that end in a call, a jump or a return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ixprobe.formats.machine.arm import ARM
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.processor import Exit, Flow, Processor, Row, Step
from ixprobe.formats.machine.x86 import X86

_PROCESSORS = {"x86_64": X86, "aarch64": ARM}
_LONGEST_FUNCTION = 8 << 20
_STOP = Exit(Flow.STOP)


@dataclass(eq=False)
class Block:
    function: range
    rows: list[Row]  # without the exit
    exit: Exit
    end: int
    processor: Processor

    @cached_property
    def steps(self) -> list[Step]:
        return list(filter(None, map(self.processor.step_of, self.rows)))

    def successors(self) -> Iterator[int]:
        """Those inside its function."""
        if self.exit.flow in (Flow.CALL, Flow.BRANCH) and self.end in self.function:
            yield self.end
        if self.exit.flow in (Flow.JUMP, Flow.BRANCH) and self.exit.target is not None:
            yield from filter(self.function.__contains__, [self.exit.target])


class Blocks:
    def __init__(self, image: Image, stubs: Mapping[int, int]) -> None:
        self._image, self._stubs = image, stubs
        self.processor = _PROCESSORS[image.machine]
        self._listings: dict[int, dict[int, Row]] = {}
        self._blocks: dict[int, Block] = {}

    def _listing(self, function: range) -> dict[int, Row]:
        if function.start not in self._listings:
            code = self._image.bytes_at(function.start, min(len(function), _LONGEST_FUNCTION))
            rows = self.processor.disassemble(code, function.start)
            self._listings[function.start] = {row.address: row for row in rows}
        return self._listings[function.start]

    def _resolved(self, found: Exit) -> Exit:
        """A call through the PLT or the GOT is a call of what that stands for."""
        if found.target is not None and found.target in self._stubs:
            return found._replace(target=self._stubs[found.target])
        if found.slot is not None and self._image.relocated.get(found.slot) in self._image.names:
            return found._replace(target=self._image.relocated[found.slot])
        return found

    def _read(self, address: int) -> Block:
        function = self._image.function_around(address)
        listing, rows = self._listing(function), list[Row]()
        while address in listing:
            row = listing[address]
            address += row.size
            found = self.processor.exit_of(row)
            if found:
                return Block(function, rows, self._resolved(found), end=address, processor=self.processor)
            rows.append(row)
        # Code runs off the end of its function only after a call that never returns.
        return Block(function, rows, _STOP, end=address, processor=self.processor)

    def at(self, address: int) -> Block:
        if address not in self._blocks:
            self._blocks[address] = self._read(address)
        return self._blocks[address]

    def from_on(self, address: int) -> dict[int, Block]:
        """All that can follow an address in its function."""
        found: dict[int, Block] = {}
        pending = [address]
        while pending:
            start = pending.pop()
            if start not in found:
                found[start] = self.at(start)
                pending += found[start].successors()
        return found

    def calls_through_a_pointer(self, function: int) -> bool:
        exits = (block.exit for block in self.from_on(function).values())
        return any(each.flow is Flow.CALL and each.target is None for each in exits)
