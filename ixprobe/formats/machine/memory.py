"""Emulated memory: the file's own data, overlaid with what the emulated code has written."""

from ixprobe.formats.machine import values
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.values import Bytes, Token, Word

HEAP, STACK_TOP = 1 << 40, 1 << 43
_LONGEST_TEXT = 16384
# A longer copy, fill or allocation is cut to this many bytes.
_LONGEST_COPY = 65536


class Memory:
    """A sparse address space of 8-byte words. Reading from an unknown address gives an unknown value."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._words: dict[int, Word] = {}  # the written words, by aligned address
        self._allocation_sizes: dict[int, int] = {}
        self._heap_end = HEAP
        self.has_read_bss = False  # the interpreter resets this at each branch
        self.bulk_words = 0  # the words copied or filled since the interpreter last counted its work

    def allocate(self, size: Word) -> int:
        """Return the address of a new heap block. An unknown size gets the largest block."""
        if not isinstance(size, int) or size > _LONGEST_COPY:
            size = _LONGEST_COPY
        address = self._heap_end
        self._allocation_sizes[address] = size
        self._heap_end += size // 16 * 16 + 32
        return address

    def block(self, address: Word) -> list[Word]:
        """Return the words of the heap block that starts at an address; an empty list if none does."""
        if not isinstance(address, int):
            return []
        return self.words(address, self._allocation_sizes.get(address, 0) // 8)

    def words(self, address: Word, number: int) -> list[Word]:
        """Return `number` consecutive words from an address on."""
        return [self.field(address, 8 * index) for index in range(number)]

    def _word(self, address: int) -> Word:
        """Return the word at an 8-byte aligned address."""
        if address in self._image.bss:
            self.has_read_bss = True
        if address in self._words:
            return self._words[address]
        # Constructors set bit fields one by one, so fresh heap memory needs a known value. Any value works.
        if HEAP <= address < self._heap_end:
            return 0
        if address >= HEAP:
            return None
        return self._image.word_at(address)

    def _bytes(self, address: int, size: int) -> Bytes:
        skipped = address & 7
        parts: list[int | None] = []
        for start in range(address - skipped, address + size, 8):
            parts += values.split(self._word(start))
        return tuple(parts[skipped : skipped + size])

    def load(self, address: Word, size: int = 8) -> Word:
        """Return the value of `size` bytes at an address."""
        if not isinstance(address, int):
            return None
        if address & 7:
            return values.join(self._bytes(address, size))
        return values.low(self._word(address), size)

    def field(self, address: Word, offset: int, size: int = 8) -> Word:
        """Return the value of `size` bytes at an offset from an address."""
        if not isinstance(address, int):
            return None
        return self.load(address + offset, size)

    def put_bytes(self, address: int, parts: Bytes) -> None:
        """Write bytes at any alignment, keeping the other bytes of the words that they fall in."""
        position = 0
        while position < len(parts):
            start = (address + position) & ~7
            skipped = (address + position) & 7
            new = parts[position : position + 8 - skipped]
            old = values.split(self._word(start))
            self._words[start] = values.join(old[:skipped] + new + old[skipped + len(new) :])
            position += len(new)

    def store(self, address: Word, value: Word, size: int = 8) -> None:
        """Write the lowest `size` bytes of a value. A token stored at an unknown address is marked as escaped."""
        if not isinstance(address, int):
            if isinstance(value, Token):
                value.has_escaped = True
        elif size == 8 and not address & 7:
            self._words[address] = value
        else:
            self.put_bytes(address, values.split(value)[:size])

    def copy(self, target: Word, source: Word, size: Word) -> None:
        """Copy `size` bytes, like memmove. If the size is unknown, make the target's first word unknown."""
        if not isinstance(target, int):
            return
        if not isinstance(size, int):
            self.store(target, None)
            return
        size = min(size, _LONGEST_COPY)
        self.bulk_words += size // 8
        words = self.words(source, size // 8)
        rest = self.field(source, 8 * len(words), max(size % 8, 1))
        for index, word in enumerate(words):
            self.store(target + 8 * index, word)
        self.store(target + 8 * len(words), rest, size % 8)

    def fill(self, target: Word, word: Word, size: Word) -> None:
        """Repeat a word over `size` bytes. If the size is unknown, make the target's first word unknown."""
        if not isinstance(target, int) or not isinstance(size, int):
            self.store(target, None)
            return
        size = min(size, _LONGEST_COPY)
        self.bulk_words += size // 8
        for offset in range(0, size, 8):
            self.store(target + offset, word, min(8, size - offset))

    def known_bytes(self, address: Word, size: Word) -> bytes | None:
        """Return `size` bytes from an address on; None if any is unknown or there are too many."""
        if size == 0:
            return b""
        if not isinstance(address, int) or not isinstance(size, int) or size > _LONGEST_TEXT:
            return None
        known = [part for part in self._bytes(address, size) if part is not None]
        if len(known) < size:
            return None
        return bytes(known)

    def c_string(self, address: Word) -> bytes | None:
        """Return the NUL-terminated string at an address; None if any byte is unknown or it is too long."""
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
        """Return the C string at an address, decoded as UTF-8; None if it cannot be read."""
        raw = self.c_string(address)
        if raw is None:
            return None
        return raw.decode(errors="replace")
