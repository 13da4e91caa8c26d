"""Rows of a Parquet file, or of a CSV file as spreadsheets save it."""

import contextlib
import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.text import did_you_mean, read_user_text

LARGEST = 2**32 - 1
_HEADER_WITHIN_LINES = 20


@dataclass(frozen=True)
class Row:
    cells: Mapping[str, object]
    where: str
    decimal_comma: bool | None = None  # None in Parquet, whose cells have types

    def _cell(self, column: str) -> object:
        value = self.cells.get(column)
        if value is None or value == "":
            raise InputError(f"{self.where}: {column} is empty (null)")
        return value

    def text(self, column: str) -> str:
        if not isinstance(value := self._cell(column), str):
            raise InputError(f"{self.where}: {column} must be text, not {value!r}")
        return value

    def number(self, column: str) -> float:
        value = self._cell(column)
        if isinstance(value, str) and self.decimal_comma is not None:
            with contextlib.suppress(ValueError):
                return float(
                    value.replace(",", ".")
                    if self.decimal_comma or not re.fullmatch(r"[1-9]\d{0,2},\d{3}", value)
                    else value
                )
            raise InputError(f"{self.where}: {column} is {value}: no number, or one with a thousands separator")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"{self.where}: {column} must be a number, not {value!r}")
        return float(value)

    def integer(self, column: str) -> int:
        value, number = self._cell(column), self.number(column)
        if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", value):
            raise InputError(f"{self.where}: {column} is {value}; save whole numbers without a thousands separator")
        if not (number.is_integer() and 0 <= number <= LARGEST):
            raise InputError(f"{self.where}: {column} must be a whole number from 0 to {LARGEST}, not {value}")
        return int(number)


def column_name(header: str, aliases: Mapping[str, str]) -> str:
    name = re.sub(r"[\s-]+", "_", header.strip().lower())
    return aliases.get(name, name)


def _check_columns(path: Path, columns: Sequence[str], required: Sequence[str]) -> None:
    for name in required:
        if name not in columns:
            raise InputError(f"{path}: it has no column {name}{did_you_mean(name, set(columns) - set(required))}")
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path}: the column {repeated[0]} is there twice")


def _csv_rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[Row]:
    text = read_user_text(path)
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the table; run `git lfs pull`")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if path.suffix.lower() == ".parquet":
        raise InputError(f"{path}: not a Parquet file")
    lines = io.StringIO(text).readlines()
    # The header is the line, and the separator the character, that give the most of the columns we need.
    options = [
        (place, mark, [column_name(cell, aliases) for cell in next(csv.reader([line], delimiter=mark), [])])
        for place, line in enumerate(lines[:_HEADER_WITHIN_LINES])
        for mark in ",;\t"
    ]
    start, mark, columns = max(options, key=lambda option: len(set(option[2]) & set(required)))
    _check_columns(path, columns, required)
    reader = csv.reader(lines[start + 1 :], delimiter=mark, skipinitialspace=True)
    for cells in ([cell.strip() for cell in row] for row in reader):
        where = f"{path}:{start + 1 + reader.line_num}"
        if any(cells[len(columns) :]) or (any(cells) and any(columns[len(cells) :])):
            raise InputError(
                f"{where}: {len(cells)} cells under {len(columns)} columns: a cut row, or an unquoted decimal comma"
            )
        if any(cells):
            yield Row(dict(zip(columns, cells, strict=False)), where, mark != ",")


@contextlib.contextmanager
def _stderr_silenced() -> Iterator[None]:
    """A Rust panic prints its own text before Python hears of it."""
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
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path}: the Parquet file is cut short or damaged") from error
    names = [column_name(name, aliases) for name in table.column_names]
    _check_columns(path, names, required)
    columns = {}
    for place, name in enumerate(names):
        with contextlib.suppress(NotImplementedError):  # a type without a Python form reads as null
            columns[name] = table.column(place).to_pylist()
    for place in range(table.num_rows):
        yield Row({name: values[place] for name, values in columns.items()}, f"{path}: row {place + 1}")


def read_rows(path: Path, required: Sequence[str], aliases: Mapping[str, str]) -> Iterator[Row]:
    try:
        if not path.is_file() or path.stat().st_size > limits.TEXT_FILE_BYTES:
            raise InputError(
                f"{path}: not a file, or larger than the limit of {limits.TEXT_FILE_BYTES // limits.MIB} MiB"
            )
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        yield from (_parquet_rows if is_parquet else _csv_rows)(path, required, aliases)
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: {describe(error)}") from error
