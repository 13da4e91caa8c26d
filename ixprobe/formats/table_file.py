"""Read the rows of a Parquet file, or of a CSV file as spreadsheets save it."""

import contextlib
import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import did_you_mean, read_user_text

LARGEST = 2**32 - 1  # the largest whole number that a cell may hold
_HEADER_WITHIN_LINES = 20


@dataclass(frozen=True)
class Row:
    """One row of a table. Its methods check a cell's type, and raise an InputError that names the row."""

    cells: Mapping[str, object]
    where: str  # the file and the line or row number, for error messages
    decimal_comma: bool | None = None  # True if a comma is surely a decimal mark; None for Parquet's typed cells

    def _cell(self, column: str) -> object:
        value = self.cells.get(column)
        if value is None or value == "":
            raise InputError(f"{self.where}: {column} is empty (null)")
        return value

    def text(self, column: str) -> str:
        """Return a cell that must hold text."""
        if not isinstance(value := self._cell(column), str):
            raise InputError(f"{self.where}: {column} must be text, not {value!r}")
        return value

    def number(self, column: str) -> float:
        """Return a cell that must hold a number. In a CSV file it may have a decimal point or a decimal comma."""
        value = self._cell(column)
        if isinstance(value, str) and self.decimal_comma is not None:
            # 1,234 may have a thousands separator. Its comma is kept, so that float() refuses it.
            is_ambiguous = not self.decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", value)
            with contextlib.suppress(ValueError):
                return float(value if is_ambiguous else value.replace(",", "."))
            raise InputError(f"{self.where}: {column} is {value}: no number, or one with a thousands separator")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"{self.where}: {column} must be a number, not {value!r}")
        return float(value)

    def integer(self, column: str) -> int:
        """Return a cell that must hold a whole number from 0 to LARGEST."""
        value = self._cell(column)
        number = self.number(column)
        if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", value):
            raise InputError(f"{self.where}: {column} is {value}; save whole numbers without a thousands separator")
        if not (number.is_integer() and 0 <= number <= LARGEST):
            raise InputError(f"{self.where}: {column} must be a whole number from 0 to {LARGEST}, not {value}")
        return int(number)


def column_name(header: str, aliases: Mapping[str, str]) -> str:
    """Normalize a header to lower case with underscores, and replace it if it is an alias."""
    name = re.sub(r"[\s-]+", "_", header.strip().lower())
    return aliases.get(name, name)


def _check_columns(path: Path, columns: Sequence[str], required: Sequence[str]) -> None:
    """Raise an InputError if a required column is missing, or if any column occurs twice."""
    for name in required:
        if name not in columns:
            raise InputError(f"{path}: it has no column {name}{did_you_mean(name, set(columns) - set(required))}")
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path}: the column {repeated[0]} is there twice")


class _Header(NamedTuple):
    line_index: int
    delimiter: str
    columns: list[str]


def _find_header(lines: list[str], required: Sequence[str], aliases: Mapping[str, str]) -> _Header:
    """Choose the line and the delimiter that give the most required columns. A title may stand above the header."""
    candidates = []
    for line_index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter), [])
            candidates.append(_Header(line_index, delimiter, [column_name(cell, aliases) for cell in cells]))
    return max(candidates, key=lambda header: len(set(header.columns) & set(required)))


def _csv_rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[Row]:
    text = read_user_text(path)
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the table; run `git lfs pull`")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if path.suffix.lower() == ".parquet":
        raise InputError(f"{path}: not a Parquet file")
    lines = io.StringIO(text).readlines()
    header_index, delimiter, columns = _find_header(lines, required, aliases)
    _check_columns(path, columns, required)
    reader = csv.reader(lines[header_index + 1 :], delimiter=delimiter, skipinitialspace=True)
    for raw_cells in reader:
        cells = [cell.strip() for cell in raw_cells]
        if not any(cells):
            continue
        where = f"{path}:{header_index + 1 + reader.line_num}"
        has_extra_cells = any(cells[len(columns) :])
        lacks_cells = any(columns[len(cells) :])
        if has_extra_cells or lacks_cells:
            raise InputError(
                f"{where}: {len(cells)} cells under {len(columns)} columns: a cut row, or an unquoted decimal comma"
            )
        yield Row(dict(zip(columns, cells, strict=False)), where, decimal_comma=delimiter != ",")


@contextlib.contextmanager
def _stderr_silenced() -> Iterator[None]:
    """Redirect stderr to /dev/null. A Rust panic prints its own message before Python sees the exception."""
    saved = os.dup(2)
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _parquet_rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[Row]:
    try:
        from arro3.io import read_parquet
    except ImportError as error:
        raise InputError(f"{path}: reading Parquet needs the extra: pip install 'ixprobe[parquet]'") from error
    try:
        with _stderr_silenced():
            table = read_parquet(str(path)).read_all()
    except BaseException as error:
        # PyO3 raises a Rust panic as PanicException, which does not derive from Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path}: the Parquet file is cut short or damaged") from error
    names = [column_name(name, aliases) for name in table.column_names]
    _check_columns(path, names, required)
    columns = {}
    for index, name in enumerate(names):
        with contextlib.suppress(NotImplementedError):  # a column whose type has no Python equivalent reads as null
            columns[name] = table.column(index).to_pylist()
    for index in range(table.num_rows):
        yield Row({name: values[index] for name, values in columns.items()}, f"{path}: row {index + 1}")


def read_rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[Row]:
    """Yield the rows of a Parquet or CSV file, which must have the `required` columns.

    The file's content decides the format. `aliases` maps other accepted column names to the standard ones.
    """
    try:
        if not path.is_file() or path.stat().st_size > limits.TEXT_FILE_BYTES:
            raise InputError(
                f"{path}: not a file, or larger than the limit of {limits.TEXT_FILE_BYTES // limits.MIB} MiB"
            )
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        if is_parquet:
            yield from _parquet_rows(path, required, aliases)
        else:
            yield from _csv_rows(path, required, aliases)
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: {describe(error)}") from error
