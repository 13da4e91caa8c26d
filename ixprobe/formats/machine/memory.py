"""The memory of a walk: the file's own data, under what the walked code has written."""

from ixprobe.formats.machine import values
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.values import Bytes, Token, Word

HEAP, STACK_TOP = 1 << 40, 1 << 43
_LONGEST_TEXT = 16384
# Of a longer stretch, only this much is copied or filled, and the rest is left as it was.
_LONGEST_COPY = 65536


class Memory:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._words: dict[int, Word] = {}
        self._blocks: dict[int, int] = {}
        self._next_block = HEAP
        self.has_read_a_variable = False
        self.bulk_words = 0  # copied or filled since the walk last counted its work

    def allocate(self, size: Word) -> int:
        if not isinstance(size, int) or size > _LONGEST_COPY:
            size = _LONGEST_COPY
        address = self._next_block
        self._blocks[address] = size
        self._next_block += size // 16 * 16 + 32
        return address

    def block(self, address: Word) -> list[Word]:
        """The words of what was allocated at an address; none for any other value."""
        if not isinstance(address, int):
            return []
        return self.words(address, self._blocks.get(address, 0) // 8)

    def words(self, address: Word, number: int) -> list[Word]:
        return [self.field(address, 8 * place) for place in range(number)]

    def _word(self, address: int) -> Word:
        if address in self._image.variables:
            self.has_read_a_variable = True
        if address in self._words:
            return self._words[address]
        # Constructors set bit fields one by one, so fresh memory needs some value. Any is as good as another.
        if HEAP <= address < self._next_block:
            return 0
        if address >= HEAP:
            return None
        return self._image.word_at(address)

    def _bytes(self, address: int, size: int) -> Bytes:
        skipped = address & 7
        found: list[int | None] = []
        for start in range(address - skipped, address + size, 8):
            found += values.split(self._word(start))
        return tuple(found[skipped : skipped + size])

    def load(self, address: Word, size: int = 8) -> Word:
        if not isinstance(address, int):
            return None
        if address & 7:
            return values.join(self._bytes(address, size))
        return values.low(self._word(address), size)

    def field(self, address: Word, offset: int, size: int = 8) -> Word:
        if not isinstance(address, int):
            return None
        return self.load(address + offset, size)

    def put_bytes(self, address: int, parts: Bytes) -> None:
        position = 0
        while position < len(parts):
            start, skipped = (address + position) & ~7, (address + position) & 7
            new = parts[position : position + 8 - skipped]
            old = values.split(self._word(start))
            self._words[start] = values.join(old[:skipped] + new + old[skipped + len(new) :])
            position += len(new)

    def store(self, address: Word, value: Word, size: int = 8) -> None:
        if not isinstance(address, int):
            if isinstance(value, Token):
                value.was_stored_out_of_sight = True
        elif size == 8 and not address & 7:
            self._words[address] = value
        else:
            self.put_bytes(address, values.split(value)[:size])

    def copy(self, target: Word, source: Word, size: Word) -> None:
        if not isinstance(target, int):
            return
        if not isinstance(size, int):
            self.store(target, None)
            return
        size = min(size, _LONGEST_COPY)
        self.bulk_words += size // 8
        words = self.words(source, size // 8)
        rest = self.field(source, 8 * len(words), size % 8 or 1)
        for place, word in enumerate(words):
            self.store(target + 8 * place, word)
        self.store(target + 8 * len(words), rest, size % 8)

    def fill(self, target: Word, word: Word, size: Word) -> None:
        if not isinstance(target, int) or not isinstance(size, int):
            self.store(target, None)
            return
        size = min(size, _LONGEST_COPY)
        self.bulk_words += size // 8
        for offset in range(0, size, 8):
            self.store(target + offset, word, min(8, size - offset))

    def known_bytes(self, address: Word, size: Word) -> bytes | None:
        if size == 0:
            return b""
        if not isinstance(address, int) or not isinstance(size, int) or size > _LONGEST_TEXT:
            return None
        known = [part for part in self._bytes(address, size) if part is not None]
        if len(known) < size:
            return None
        return bytes(known)

    def c_string(self, address: Word) -> bytes | None:
        if not isinstance(address, int):
            return None
        constant = self._image.constant_text(address, _LONGEST_TEXT)
        if constant is not None:
            return constant
        text = bytearray()
        while len(text) < _LONGEST_TEXT:
            position = address + len(text)
            for part in values.split(self._word(position & ~7))[position & 7 :]:
                if part is None:
                    return None
                if part == 0:
                    return bytes(text)
                text.append(part)
        return None

    def text(self, address: Word) -> str | None:
        found = self.c_string(address)
        if found is None:
            return None
        return found.decode(errors="replace")
