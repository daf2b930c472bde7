"""The rows of several sheets, one after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from forecastverify._checks import InputError, show_some
from forecastverify._numerics.arrays import Array
from forecastverify.io._conditions import Condition, all_hold
from forecastverify.io._labels import Labels, read_labels
from forecastverify.io._names import tidy
from forecastverify.io._numbers import Role, read_numbers, sample_of_numbers
from forecastverify.io._options import Options
from forecastverify.io._sheet import Sheet


class Table:
    """A column that a sheet lacks is empty there. Cells are typed when they are asked for."""

    def __init__(self, sheets: Iterable[Sheet], options: Options) -> None:
        self.sheets, self.options = [sheet for sheet in sheets if len(sheet)], options
        self.names = list(dict.fromkeys(name for sheet in self.sheets for name in sheet.columns))
        self._starts = np.cumsum([0, *map(len, self.sheets)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __str__(self) -> str:
        origins = list(dict.fromkeys(sheet.origin for sheet in self.sheets))
        return origins[0] + f" and {len(origins) - 1} more" * (len(origins) > 1)

    def spans(self) -> Iterator[tuple[Sheet, slice]]:
        return zip(self.sheets, map(slice, self._starts, self._starts[1:]), strict=False)

    def map(self, change: Callable[[Sheet], Sheet]) -> "Table":
        return Table(map(change, self.sheets), self.options)

    def take(self, rows: Array) -> "Table":
        return Table((sheet.take(rows[span]) for sheet, span in self.spans()), self.options)

    def title(self, name: str) -> str:
        return next(sheet.columns[name].title for sheet in self.sheets if name in sheet.columns)

    def titles(self, names: Iterable[str], most: int = 6) -> str:
        return show_some(map(self.title, names), most)

    def labels(self, name: str) -> Labels:
        return read_labels(self.sheets, name, self.options)

    def numbers(self, name: str, role: Role = "other") -> Array:
        return np.concatenate(
            [
                read_numbers(sheet, name, self.options, role)
                if name in sheet.columns
                else np.full(len(sheet), np.nan)
                for sheet in self.sheets
            ]
        )

    def sample(self, name: str) -> Array | None:
        """Some of a column's numbers, or None if it is mostly text."""
        sheet = next(sheet for sheet in self.sheets if name in sheet.columns)
        return sample_of_numbers(sheet, name, self.options)

    def is_one_of(self, name: str, texts: Sequence[str]) -> Array:
        """For each row, whether its cell is written as one of the texts."""
        parts = [np.zeros(len(sheet), bool) for sheet in self.sheets]
        for part, sheet in zip(parts, self.sheets, strict=True):
            if name in sheet.columns:
                column = sheet.columns[name].as_text()
                part[:] = column.rows_where(np.isin(column.values, texts))
        return np.concatenate(parts)

    def place(self, row: int | np.integer) -> str:
        sheet, own = self._locate(row)
        return sheet.place(own)

    def cell(self, name: str, row: int | np.integer) -> str:
        sheet, own = self._locate(row)
        return sheet.cell(name, own)

    def require(self, name: str, valid: Array, problem: str) -> None:
        if not valid.all():
            raise InputError(f"{self.cell(name, np.argmin(valid))} {problem}")

    def where(self, conditions: Iterable[Condition]) -> tuple["Table", list[Condition]]:
        """The rows that meet the conditions, and those of the conditions that name no column."""
        table, conditions = self, list(conditions)
        for name in dict.fromkeys(tidy(condition.name) for condition in conditions):
            if name in table.names:
                own = [condition for condition in conditions if tidy(condition.name) == name]
                kept = table.take(all_hold(own, partial(table._holds, name)))
                if not len(kept):
                    raise InputError(f"No row of {table} is left by {show_some(own)}. Widen it.")
                self.options.account.note(
                    f"Kept {len(kept):,} of {len(table):,} rows, by {show_some(own, 12)}."
                )
                table = kept
        return table, [one for one in conditions if tidy(one.name) not in self.names]

    def _holds(self, name: str, condition: Condition) -> Array:
        try:
            labels = self.labels(name)
            return np.append(condition.holds(labels.index), condition.relation == "!=")[
                labels.codes
            ]
        except InputError:
            # The condition may be there to remove the very row that cannot be read.
            as_written = self.is_one_of(name, [condition.value])
            if condition.relation not in ("=", "!=") or not as_written.any():
                raise
            return as_written == (condition.relation == "=")

    def _locate(self, row: int | np.integer) -> tuple[Sheet, int]:
        number = int(np.searchsorted(self._starts, row, "right")) - 1
        return self.sheets[number], int(row - self._starts[number])
