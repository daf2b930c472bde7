"""Read cells as labels: dates, durations, numbers or text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, show_some
from forecastverify._labels.matching import find_labels
from forecastverify._numerics.arrays import Array
from forecastverify.io._dates import read_dates
from forecastverify.io._names import MODEL, PLACE, bare
from forecastverify.io._numbers import MISSING
from forecastverify.io._options import Options
from forecastverify.io._sheet import Column, Sheet

# No leading zero, no more digits than a float holds, and no identifier such as 12E3.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})([.,]\d+([eE][+-]?\d\d?)?|[eE][+-]\d\d?)?", re.ASCII)
_DURATION = re.compile(r"-?\d{1,5} days?( \+?\d\d:\d\d:\d\d(\.\d+)?)?", re.ASCII)


class Labels(NamedTuple):
    """Row i has the label `index[codes[i]]`, or none if its code is -1."""

    codes: Array
    index: pd.Index

    @classmethod
    def of(cls, values: Any) -> "Labels":
        """Text stays in its order, which may be that of time. Other labels are sorted."""
        index = pd.Index(values)
        codes, distinct = index.factorize(sort=index.dtype.kind in "iufmM")
        return cls(codes.astype(np.int32), pd.Index(distinct))

    def take(self, rows: Array | slice) -> "Labels":
        """Some rows, with only the labels that they use."""
        codes = self.codes[rows]
        used = np.zeros(len(self.index) + 1, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(-1))
        return Labels(renumbered[codes], self.index[used[:-1]])

    def has_any(self) -> bool:
        return any(str(label).casefold() not in MISSING for label in self.index)

    def to_numpy(self) -> Array:
        return pd.api.extensions.take(self.index.to_numpy(), self.codes, allow_fill=True)


def read_labels(sheets: Sequence[Sheet], name: str, options: Options) -> Labels:
    """A column of several files. Its type is that which all of its cells have."""
    sheets = [
        sheet.assign(**{name: _distinct(sheet.columns.get(name), name, len(sheet))})
        for sheet in sheets
    ]
    columns = [sheet.columns[name] for sheet in sheets]
    texts = [
        unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
        for column in columns
        for text in column.values.tolist()
    ]
    if bare(name) in (*PLACE, *MODEL):
        labels = _as_text(texts)
    else:
        labels = _as_dates(sheets, name, options) or _as_numbers(texts) or _as_text(texts)
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    codes = [labels.codes[at:][c.codes] for at, c in zip(starts, columns, strict=False)]
    return Labels(np.concatenate(codes), labels.index)


def typed(texts: Iterable[str]) -> pd.Index:
    """Labels from titles or options: numbers if they all are, and otherwise text."""
    texts = list(texts)
    return pd.Index((_as_numbers(texts) or _as_text(texts)).to_numpy())


def positions(wanted: pd.Index, available: pd.Index) -> Array:
    """Like `find_labels`, where one side may be numbers that the other has as text."""
    if (wanted.dtype.kind in "iuf") == (available.dtype.kind in "iuf"):
        return find_labels(wanted, available)
    ours, theirs = (
        side
        if side.dtype.kind in "iuf"
        else pd.Index([_number(str(label)) for label in side], float)
        for side in (wanted, available)
    )
    usable = np.flatnonzero(theirs.notna() & ~theirs.duplicated())
    return np.append(usable, -1)[find_labels(ours, theirs[usable])]


def joint(codes: Iterable[Array], length: int) -> Array:
    """A number for each distinct combination of codes, from 0 in the order of their first rows."""
    numbers, size = np.zeros(length, np.int64), 1
    for own in codes:
        width = int(own.max(initial=0)) + 2
        if size * width >= 2**62:
            numbers = pd.factorize(numbers)[0]
            size = length
        numbers, size = numbers * width + (own + 1), size * width
    return pd.factorize(numbers)[0]


def n_distinct(*codes: Array) -> int:
    return int(joint(codes, len(codes[0])).max(initial=-1)) + 1


def first_rows(numbers: Array) -> Array:
    """The first row of each number that `joint` gave."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def _distinct(column: Column | None, name: str, length: int) -> Column:
    if column is None:
        return Column.constant(name, "", length)
    column = column.as_text()
    codes, distinct = pd.factorize(column.values.astype(object))
    return Column(
        column.title, distinct.astype(column.values.dtype), codes.astype(np.int32)[column.codes]
    )


def _as_text(texts: list[str]) -> Labels:
    return Labels.of(pd.Index([text or None for text in texts], dtype=object))


def _number(text: str) -> float:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else np.nan


def _as_numbers(texts: list[str]) -> Labels | None:
    absent = [text.casefold() in MISSING for text in texts]
    present = [text for text, gone in zip(texts, absent, strict=True) if not gone]
    if present and all(map(_DURATION.fullmatch, present)):
        return Labels.of(pd.to_timedelta(np.where(absent, None, texts), errors="coerce"))  # type: ignore[call-overload]
    texts = [unicodedata.normalize("NFKC", t).replace("\N{MINUS SIGN}", "-") for t in texts]
    numbers = np.array([_number(text) for text in texts])
    if not present or (np.isnan(numbers) != absent).any():
        return None
    codes, index = Labels.of(numbers)
    if (index % 1 == 0).all() and abs(index).max() < 2**53:
        return Labels(codes, index.astype(int))
    # Sections 1.1 and 1.10 are not one number.
    spelled = {text for text, number in zip(texts, numbers, strict=True) if number % 1 > 0}
    return Labels(codes, index) if len(spelled) == (index % 1 > 0).sum() else None


def _as_dates(sheets: Sequence[Sheet], name: str, options: Options) -> Labels | None:
    found = [read_dates(sheet, name, options) for sheet in sheets]
    if not any(found):
        return None
    dates: list[Any] = []
    for sheet, own in zip(sheets, found, strict=True):
        texts = sheet.columns[name].values.tolist()
        if own is None and not all(text.casefold() in MISSING for text in texts):
            raise InputError(
                f"The column {name!r} of {sheet.origin} holds {show_some(texts)}, but dates in "
                "other files. Write them alike, or pass date_format= with a pattern or as 'excel'."
            )
        dates += own or [None] * len(texts)
    return Labels.of(np.array(dates, "datetime64[us]"))
