"""Split a text file into cells: find its encoding, separator and header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, show_some
from forecastverify._numerics.arrays import Array
from forecastverify.io._names import USUAL, bare
from forecastverify.io._options import Options
from forecastverify.io._sheet import TEXT, Column, Sheet

MOST_COLUMNS = 100_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_COMMENTS = ("#", "```")
_LINES_SEARCHED = 200
_ROWS_COMPARED = 20
_CELLS_AT_ONCE = 8000


class _Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]

    def fits(self, cells: list[str]) -> bool:
        """Empty cells at the end may come and go, but no named column may lack its cell."""
        return len(cells) >= len(self.titles) and not "".join(cells[len(self.titles) :]).strip()


def read_text(data: bytes, origin: str, stem: str, options: Options) -> Sheet:
    lines = _decoded(data, origin, options.encoding)
    try:
        head = list(islice(lines, _LINES_SEARCHED))
        header = _find_header(head, origin, options)
        columns, numbers = _read_rows(
            chain(head[header.line + 1 :], lines), header, origin, options
        )
    except UnicodeError as error:
        raise InputError(f"{origin} is not text: {error}. Name its encoding=.") from None
    if any(line.strip() for line in head[: header.line]):
        above = "line 1" if header.line == 1 else f"lines 1 to {header.line}"
        options.account.note(f"Skipped {above} of {origin}, above the header.")
    sheet = Sheet.of(origin, stem, columns, numbers, header.separator)
    return _without_fillers(sheet, options)


def _decoded(data: bytes, origin: str, encoding: str | None) -> Iterator[str]:
    from charset_normalizer import from_bytes

    if encoding is None:
        found = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        valid = [name for match in found for name in match.could_be_from_charset]
        encoding = min(valid, key=_ENCODINGS.index, default="utf_8")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, newline=None)
    except LookupError:
        raise InputError(f"encoding={encoding!r} is not known. Use one like 'cp1251'.") from None
    if len("aa".encode(encoding)) == len("a".encode(encoding)) + 1 and b"\0" in data:
        line = 1 + data.count(b"\n", 0, data.index(b"\0"))
        raise InputError(
            f"{origin}, line {line}: a zero byte, which is not text. Save the table as CSV or, if "
            "it is UTF-16 with no byte-order mark, pass encoding='utf-16-le' or 'utf-16-be'."
        )
    return chain((line.removeprefix("\ufeff") for line in islice(text, 1)), text)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _find_header(head: list[str], origin: str, options: Options) -> _Header:
    """The row with the most names that we know, among those that the rows below them fit."""
    known = USUAL | {bare(name) for name in options.named()}
    best: _Header | None = None
    merit: tuple[int, ...] = ()
    for separator in _SEPARATORS:
        if not any(separator in line for line in head):
            continue
        rows = [_cells(line, separator) for line in head]
        filled = [number for number, row in enumerate(rows) if "".join(row).strip()]
        data = [number for number in filled if not head[number].startswith(_COMMENTS)]
        for number in _possible_headers(head, filled):
            header = _Header(number, separator, _titles(rows[number]))
            below = [rows[other] for other in data if other > number][:_ROWS_COMPARED]
            fits = 2 * sum(map(header.fits, below)) >= len(below)
            usual = len({bare(title) for title in header.titles[:100]} & known)
            own = (fits and usual > 1, usual, fits, number in data)
            if len(header.titles) > 1 and own > merit:
                best, merit = header, own
    if best is not None:
        return best
    for number, line in enumerate(head):
        if line.strip() and not line.startswith(_COMMENTS):
            return _Header(number, ";", _titles(_cells(line, ";")) or [""])
    raise InputError(f"{origin} is empty. Expected a header row, and a row for each forecast.")


def _possible_headers(head: list[str], filled: list[int]) -> Iterator[int]:
    """A header does not come after several rows that hold numbers."""
    with_numbers = 0
    for number in filled:
        yield number
        line = head[number]
        with_numbers += not line.startswith(_COMMENTS) and bool(re.search(r"\d\W+\d", line))
        if with_numbers > _ROWS_COMPARED:
            return


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(_reader([line], separator), [])
    except csv.Error:
        return []


def _titles(cells: list[str]) -> list[str]:
    """NumPy writes the header as a comment."""
    titles = [cell.strip() for cell in cells]
    if titles and titles[0].startswith("#") and titles[0] != "#":
        titles[0] = titles[0].lstrip("# ")
    while titles and not titles[-1]:
        titles.pop()
    return titles


def _read_rows(
    lines: Iterable[str], header: _Header, origin: str, options: Options
) -> tuple[list[Column], Array]:
    width = len(header.titles)
    if width > MOST_COLUMNS:
        raise InputError(
            f"{origin} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Use netCDF."
        )
    values: list[list[Array]] = [[np.empty(0, TEXT)] for _ in range(width)]
    codes: list[list[Array]] = [[np.empty(0, np.int32)] for _ in range(width)]
    counts, numbers = [0] * width, [np.empty(0, np.int32)]
    for rows, at in _batches(lines, header, origin):
        cells, at = _as_block(rows, at, header, origin, options)
        numbers.append(at)
        options.account.count_rows(len(rows))
        for place in range(width):
            own, distinct = pd.factorize(cells[:, place])
            codes[place].append(own.astype(np.int32) + counts[place])
            values[place].append(np.strings.strip(distinct.astype(TEXT)))
            counts[place] += len(distinct)
    columns = [
        Column(title, np.concatenate(values.pop(0)), np.concatenate(codes.pop(0)))
        for title in header.titles
    ]
    return columns, np.concatenate(numbers)


def _batches(
    lines: Iterable[str], header: _Header, origin: str
) -> Iterator[tuple[list[list[str]], Array]]:
    """Rows, with the number of the line on which each begins."""
    reader, size = _reader(lines, header.separator), max(200, _CELLS_AT_ONCE // len(header.titles))
    while True:
        rows: list[list[str]] = []
        read, first = reader.line_num, header.line + 2 + reader.line_num
        try:
            rows.extend(islice(reader, size))
        except csv.Error as error:
            raise InputError(
                f"{origin}, line {first + sum(map(_n_lines, rows))}: the quotes do not pair up "
                f"({error}). Close the quote, or double one that is part of the text."
            ) from None
        if not rows:
            return
        one_each = reader.line_num - read == len(rows)
        spans = np.ones(len(rows), int) if one_each else np.array(list(map(_n_lines, rows)))
        yield rows, (first + np.cumsum(spans) - spans).astype(np.int32)


def _n_lines(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")


def _as_block(
    rows: list[list[str]], numbers: Array, header: _Header, origin: str, options: Options
) -> tuple[Array, Array]:
    width = len(header.titles)
    kept = np.fromiter(map(len, rows), int, len(rows)) == width
    for place in np.flatnonzero(~kept):
        row = rows[place]
        kept[place], rows[place] = header.fits(row), row[:width] if header.fits(row) else []
        if kept[place] or not "".join(row).strip():
            continue
        if not row[0].startswith(_COMMENTS) or "\n" in "".join(row):
            raise InputError(
                f"{origin}, line {numbers[place]}: expected {width} cells separated by "
                f"{_SEPARATORS[header.separator]}, as in the header on line {header.line + 1}, but "
                f"found {len(row)}: {show_some(row, 12):.200}. Complete the row, put quotes around "
                "a cell that holds the separator, or start the line with # to make it a comment."
            )
        options.account.note(f"Skipped the comment lines of {origin}.")
    cells = np.fromiter(chain.from_iterable(rows), object, width * kept.sum())
    return cells.reshape(-1, width), numbers[kept]


def _without_fillers(sheet: Sheet, options: Options) -> Sheet:
    """Drop empty rows, comments that a spreadsheet padded, and the headers of joined files."""
    if not sheet.columns:
        return sheet
    first, *others = sheet.columns.values()
    blank = np.ones(len(sheet), bool)
    repeated = first.rows_where(first.values == first.title)
    for column in others:
        blank &= column.rows_where(column.values == "")
        repeated &= repeated.any() and column.rows_where(column.values == column.title)
    comments = blank & first.rows_where(
        np.any([np.strings.startswith(first.values, mark) for mark in _COMMENTS], axis=0)
    )
    if comments.any():
        options.account.note(f"Skipped the comment lines of {sheet.origin}.")
    if repeated.any():
        options.account.note(f"Skipped the repeats of the header in {sheet.origin}.")
    return sheet.take(~(comments | repeated | (blank & first.rows_where(first.values == ""))))
