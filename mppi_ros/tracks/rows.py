"""CSV text as people and spreadsheets save it, to rows of cells."""

import csv
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mppi_ros.errors import InputError

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r'[ "]*#(?![A-Z/0]+[!?]|N/A)')  # not a spreadsheet's #DIV/0!
SEPARATORS = ";\t|,"  # the comma last, since beside the others it is a decimal mark
PREAMBLE = 100  # lines that may stand above the header


class Row(NamedTuple):
    """One line of the file."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Empty beyond the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""


def plain(name: str) -> str:
    """A column name or tag without case and punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def read_rows(text: str, is_header: Callable[[list[str]], bool]) -> tuple[list[str], list[Row]]:
    """The header, which may be in a comment or missing, and the rows below titles and comments."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')]
    content = [(n, line) for n, line in lines if not COMMENT.match(line)]
    sample = content[len(content) // 2][1].strip() if content else ""
    separator = next((mark for mark in SEPARATORS if mark in sample), " ")
    rows = [Row(n, _split(line, separator)) for n, line in content]
    for number, line in lines[:PREAMBLE]:
        for header in (_split(line.lstrip("# "), mark) for mark in separator + SEPARATORS):
            if is_header(header):
                rows = [row for row in rows if row.cells != header]
                above = [row for row in rows if row.line < number and _numeric(row) >= 2]
                if len(above) > 2:
                    raise InputError(f"line {number}: a header in the middle of the data")
                rows = [row for row in rows if row.line > number]
                units = bool(rows) and "m" in map(plain, rows[0].cells)
                return header, rows[units:]
    first = next((at for at, row in enumerate(rows) if _numeric(row) >= 2), len(rows))
    if 0 < first < len(rows):
        last = rows[first - 1]
        if sum(map(bool, last.cells)) >= _numeric(rows[first]):
            raise InputError(
                f"line {last.line}: expected numbers, or a header with columns x and y (in m), "
                f"got {', '.join(last.cells)[:100]!r}"
            )
    return [], rows[first:]


def column(rows: list[Row], at: int, name: str) -> np.ndarray:
    """The numbers in one column."""
    values = []
    for row in rows:
        cell = row.cell(at)
        value = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
        if not abs(value) < 1e9:
            raise InputError(f"line {row.line}: expected a number for {name}, got {cell[:40]!r}")
        values.append(value)
    commas = [row for row in rows if "," in row.cell(at)]
    if commas and any("." in row.cell(at) for row in rows):
        raise InputError(
            f"line {commas[0].line}: {commas[0].cell(at)} is ambiguous beside decimal points"
        )
    return np.array(values)


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\N{MINUS SIGN}", "-")
    if separator == " ":
        return line.split()
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip() for cell in line.split(separator)]
    quoted = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(quoted)]


def _numeric(row: Row) -> int:
    return sum(NUMBER.fullmatch(cell) is not None for cell in row.cells)
