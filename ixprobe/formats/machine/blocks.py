"""Cut machine code into basic blocks: runs of instructions that end in a call, a jump or a return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ixprobe.formats.machine.arm import ARM
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.processor import Exit, Flow, Instruction, Processor, Step
from ixprobe.formats.machine.x86 import X86

_PROCESSORS = {"x86_64": X86, "aarch64": ARM}
_LONGEST_FUNCTION = 8 << 20
_STOP = Exit(Flow.STOP)


@dataclass(eq=False)
class Block:
    """A basic block."""

    function: range  # the addresses of the enclosing function
    rows: list[Instruction]  # the instructions before the exit
    exit: Exit
    end: int  # the address after the exit, which also identifies a call site
    processor: Processor

    @cached_property
    def steps(self) -> list[Step]:
        """The emulation steps of the instructions that change the state."""
        return list(filter(None, map(self.processor.step_of, self.rows)))

    def successors(self) -> Iterator[int]:
        """Yield the addresses in the same function that can run next."""
        if self.exit.flow in (Flow.CALL, Flow.BRANCH) and self.end in self.function:
            yield self.end
        target = self.exit.target
        if self.exit.flow in (Flow.JUMP, Flow.BRANCH) and target is not None and target in self.function:
            yield target


class Blocks:
    """The basic blocks of an image, disassembled on demand. `stubs` maps each PLT entry to its target."""

    def __init__(self, image: Image, stubs: Mapping[int, int]) -> None:
        self._image = image
        self._stubs = stubs
        self.processor = _PROCESSORS[image.machine]
        self._listings: dict[int, dict[int, Instruction]] = {}
        self._blocks: dict[int, Block] = {}

    def _listing(self, function: range) -> dict[int, Instruction]:
        """Return a function's instructions by address, disassembling it on first use."""
        if function.start not in self._listings:
            code = self._image.bytes_at(function.start, min(len(function), _LONGEST_FUNCTION))
            instructions = self.processor.disassemble(code, function.start)
            self._listings[function.start] = {instruction.address: instruction for instruction in instructions}
        return self._listings[function.start]

    def _resolve_target(self, block_exit: Exit) -> Exit:
        """Turn a call or jump through the PLT or the GOT into a direct one to its final target."""
        if block_exit.target is not None and block_exit.target in self._stubs:
            return block_exit._replace(target=self._stubs[block_exit.target])
        if block_exit.slot is not None and self._image.relocated.get(block_exit.slot) in self._image.names:
            return block_exit._replace(target=self._image.relocated[block_exit.slot])
        return block_exit

    def _read_block(self, address: int) -> Block:
        function = self._image.function_around(address)
        listing = self._listing(function)
        body: list[Instruction] = []
        while address in listing:
            instruction = listing[address]
            address += instruction.size
            block_exit = self.processor.exit_of(instruction)
            if block_exit:
                return Block(function, body, self._resolve_target(block_exit), end=address, processor=self.processor)
            body.append(instruction)
        # Code runs off the end of its function only after a call that never returns.
        return Block(function, body, _STOP, end=address, processor=self.processor)

    def at(self, address: int) -> Block:
        """Return the block that starts at an address."""
        if address not in self._blocks:
            self._blocks[address] = self._read_block(address)
        return self._blocks[address]

    def reachable_from(self, address: int) -> dict[int, Block]:
        """Return the blocks that can be reached from an address within its function, by start address."""
        reached: dict[int, Block] = {}
        pending = [address]
        while pending:
            start = pending.pop()
            if start not in reached:
                reached[start] = self.at(start)
                pending += reached[start].successors()
        return reached

    def calls_through_a_pointer(self, function: int) -> bool:
        """Tell whether a function makes an indirect call, such as a virtual one, to an unknown target."""
        exits = (block.exit for block in self.reachable_from(function).values())
        return any(block_exit.flow is Flow.CALL and block_exit.target is None for block_exit in exits)
