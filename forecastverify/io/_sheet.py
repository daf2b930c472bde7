"""One file's table, with every cell as it was written and the line that it stands on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, show
from forecastverify._numerics.arrays import Array
from forecastverify.io._names import tidy

TEXT = np.dtypes.StringDType()
UNNAMED = "unnamed_"


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`, so that a text is parsed about once however often it occurs.

    The values are text, or the floats of a typed source. Each is in use, and some may repeat.
    """

    title: str
    values: Array
    codes: Array

    @classmethod
    def constant(cls, title: str, text: str, length: int) -> "Column":
        return cls(title, np.array([text], TEXT), np.broadcast_to(np.int32(0), length))

    @classmethod
    def of(cls, title: str, series: pd.Series) -> "Column":
        if series.dtype.kind == "f":
            values = series.to_numpy(
                np.float32 if series.dtype == np.float32 else float, na_value=np.nan
            )
            return cls(title, values, np.arange(len(values), dtype=np.int32))
        try:
            codes, distinct = pd.factorize(series, use_na_sentinel=False)
        except (TypeError, NotImplementedError):  # cells that are lists or the like
            codes, distinct = pd.factorize(series.map(str))
        texts = ["" if pd.isna(value) is True else _as_text(value) for value in distinct]
        return cls(title, np.array(texts, TEXT), codes.astype(np.int32))

    def take(self, rows: Array) -> "Column":
        codes = self.codes[rows]
        used = np.zeros(len(self.values), bool)
        used[codes] = True
        return Column(self.title, self.values[used], (np.cumsum(used, dtype=np.int32) - 1)[codes])

    def as_text(self) -> "Column":
        if self.values.dtype == TEXT:
            return self
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        texts = np.where(np.isnan(distinct), "", distinct.astype(str)).astype(TEXT)
        return Column(self.title, texts, codes.astype(np.int32)[self.codes])

    def rows_where(self, of_values: Array) -> Array:
        return np.asarray(of_values)[self.codes]


@dataclass(frozen=True, eq=False)
class Sheet:
    """`separator` is empty for a typed source, which has rows in place of lines."""

    origin: str
    stem: str
    columns: dict[str, Column]
    lines: Array
    separator: str = ""

    @classmethod
    def of(
        cls, origin: str, stem: str, columns: Sequence[Column], lines: Array, separator: str = ""
    ) -> "Sheet":
        named: dict[str, Column] = {}
        for number, column in enumerate(columns, 1):
            name = tidy(column.title)
            if not name or name.startswith("unnamed:"):
                if not np.strings.str_len(column.as_text().values).any():
                    continue
                name = f"{UNNAMED}{number}"
            if name in named:
                raise InputError(
                    f"{origin} has two columns named {show(column.title)}. Rename or remove one."
                )
            named[name] = replace(column, title=column.title or name)
        return cls(origin, stem, named, lines, separator)

    @classmethod
    def of_frame(cls, origin: str, stem: str, frame: pd.DataFrame) -> "Sheet":
        index = frame.index
        series = [(" ".join(map(str, np.ravel(title))), cells) for title, cells in frame.items()]
        for level, name in enumerate(index.names):
            labels = index.get_level_values(level)
            if name in frame.columns or (name is None and labels.dtype.kind in "iu"):
                continue
            title = ("time" if labels.dtype.kind == "M" else "") if name is None else str(name)
            series.insert(level, (title, labels.to_series()))
        columns = [Column.of(title, cells) for title, cells in series]
        return cls.of(origin, stem, columns, np.arange(1, len(frame) + 1, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "Sheet":
        """The rows where the mask is true."""
        if rows.all():
            return self
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def assign(self, **columns: Column) -> "Sheet":
        return replace(self, columns=self.columns | columns)

    def with_constant(self, name: str, text: str) -> "Sheet":
        return self.assign(**{name: Column.constant(name, text, len(self))})

    def without(self, *names: str) -> "Sheet":
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})

    def renamed(self, old: str, new: str) -> "Sheet":
        """A column that has the new name already gives way, and gains an underscore."""
        names = {new: f"{new}_", old: new}
        return replace(self, columns={names.get(n, n): c for n, c in self.columns.items()})

    def place(self, row: int) -> str:
        return f"{self.origin}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def cell(self, name: str, row: int) -> str:
        """Where a cell is and what it holds, to begin a message."""
        if name not in self.columns:
            return f"{self.place(row)}: the column {name!r} is absent, so its cell"
        column = self.columns[name]
        value = show(column.values[column.codes[row]])
        return f"{self.place(row)}, column {show(column.title)}: {value:.80}"

    def refuse(self, name: str, of_values: Array, problem: str) -> NoReturn:
        """Name the first row that holds one of the marked values of a column."""
        row = int(np.argmax(self.columns[name].rows_where(of_values)))
        raise InputError(f"{self.cell(name, row)} {problem}")


def _as_text(value: Any) -> str:
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return text.strip().encode(errors="backslashreplace").decode()
