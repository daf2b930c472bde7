"""Read cells as numbers, however they are spelled."""

import re
import unicodedata
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from forecastverify._numerics.arrays import Array
from forecastverify.io._names import unit_in
from forecastverify.io._options import Options
from forecastverify.io._sheet import TEXT, Sheet

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "nat"})
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_USUAL_CODES = (-999.0, -999.9, -9999.0, -99999.0, 9999.0, 99999.0)
_SAMPLE = 200

_Numbers = TypeVar("_Numbers", Array, xr.DataArray)
Mark = Literal[".", ","]
Role = Literal["amount", "probability", "other"]

_SPELLINGS = {
    mark: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)(?:[{mark}](\d*))?"
        r"(?:e([+-]?\d{1,4}))? ?(%?)",
        re.ASCII,
    )
    for mark, thousands in ((".", ","), (",", "."))
}


class _Reading(NamedTuple):
    numbers: Array
    unreadable: Array
    in_percent: Array


def read_numbers(sheet: Sheet, name: str, options: Options, role: Role = "other") -> Array:
    """The number in each row, or NaN. Amounts must all have one unit."""
    column = sheet.columns[name]
    if column.values.dtype == TEXT:
        numbers, unreadable, in_percent = _with_evident_mark(sheet, name, options)
    else:
        numbers, (unreadable, in_percent) = column.values.astype(float), np.zeros((2, 1), bool)
    if unreadable.any():
        text = str(column.values[unreadable][0])
        sheet.refuse(
            name,
            unreadable,
            f"is not a number. Correct it, remove the line if it holds no data or, if that stands "
            f"for a missing value, pass missing={text!r:.80}.",
        )
    numbers = without_codes(numbers, options)
    if np.isinf(numbers).any():
        sheet.refuse(name, np.isinf(numbers), "is infinite. Leave the cell empty if it is missing.")
    if role == "amount":
        _check_amounts(sheet, name, numbers, in_percent, options)
    elif role == "probability":
        if not in_percent.any() and re.search(r"[(\[]%|percent|pct", column.title.lower()):
            numbers = numbers / 100
        _check_probabilities(sheet, name, numbers)
    return numbers[column.codes]


def without_codes(numbers: _Numbers, options: Options) -> _Numbers:
    """Make NaN of the numbers that `missing=` lists."""
    for code in options.missing:
        (value,) = _read(np.array([code], TEXT), options.decimal or ".", frozenset()).numbers
        coded = numbers < 0 if code == "negative" else numbers == float(value)
        numbers = (
            np.where(coded, np.nan, numbers)
            if isinstance(numbers, np.ndarray)
            else numbers.where(~coded)
        )
    return numbers


def sample_of_numbers(sheet: Sheet, name: str, options: Options) -> Array | None:
    """Some of a column's distinct numbers, or None unless most of its cells are numbers."""
    values = sheet.columns[name].values
    values = values[:: max(1, len(values) // _SAMPLE)]
    if values.dtype == TEXT:
        readings = [_read(values, mark, _missing(options)) for mark in (".", ",")]
        values, unreadable, _ = min(readings, key=lambda reading: reading.unreadable.sum())
        if unreadable.sum() > np.isfinite(values).sum():
            return None
    values = without_codes(values, options)
    return values[~np.isnan(values)]


def _missing(options: Options) -> frozenset[str]:
    return MISSING | {code.casefold() for code in options.missing}


def _with_evident_mark(sheet: Sheet, name: str, options: Options) -> _Reading:
    texts, missing = sheet.columns[name].values, _missing(options)
    if mark := options.decimal or _evident_mark(texts[:_SAMPLE], missing):
        return _read(texts, mark, missing)
    point, comma = (_read(texts, mark, missing) for mark in (".", ","))
    differ = (point.numbers < comma.numbers) | (point.numbers > comma.numbers)
    if not differ.any() or point.unreadable.sum() != comma.unreadable.sum():
        return min(point, comma, key=lambda reading: reading.unreadable.sum())
    marks = {
        _evident_mark(other.values[:_SAMPLE], missing)
        for other in sheet.columns.values()
        if other.values.dtype == TEXT
    } - {None}
    if len(marks) == 1:
        return point if "." in marks else comma
    if sheet.separator == ";" or np.strings.count(texts, ",").any():
        sheet.refuse(name, differ, "may have decimals or thousands. Pass decimal='.' or ','.")
    return point


def _evident_mark(texts: Array, missing: frozenset[str]) -> Mark | None:
    """The decimal mark, if the texts can be read with just one of the two."""
    marks: list[Mark] = [".", ","]
    marks = [mark for mark in marks if not _read(texts, mark, missing).unreadable.any()]
    return marks[0] if len(marks) == 1 else None


def _read(texts: Array, mark: Mark, missing: frozenset[str]) -> _Reading:
    """Plain decimals are converted all at once, and other spellings one by one."""
    digits = np.strings.replace(np.strings.lstrip(texts, "-"), mark, "", 1)
    plain = np.strings.isdecimal(digits) & ~np.strings.startswith(texts, "--")
    numbers = np.full(len(texts), np.nan)
    with np.errstate(over="ignore"):
        spelled = texts[plain] if mark == "." else np.strings.replace(texts[plain], mark, ".")
        numbers[plain] = spelled.astype(float)
    unreadable, in_percent = np.zeros((2, len(texts)), bool)
    for place, given in zip(np.flatnonzero(~plain), texts[~plain].tolist(), strict=True):
        text = unicodedata.normalize("NFKC", given).casefold().replace("\N{MINUS SIGN}", "-")
        match = _SPELLINGS[mark].fullmatch(text)
        if text in missing:
            continue
        if match and (match[2] or match[3]):
            sign, whole, fraction, exponent, percent = match.groups("")
            power = int(exponent or 0) - 2 * bool(percent)
            numbers[place] = float(
                f"{sign}{''.join(filter(str.isdigit, whole))}.{fraction}e{power}"
            )
            in_percent[place] = bool(percent)
        elif text in _TRUTHS:
            numbers[place] = _TRUTHS[text]
        else:
            unreadable[place] = True
    return _Reading(numbers, unreadable, in_percent)


def _check_amounts(
    sheet: Sheet, name: str, numbers: Array, in_percent: Array, options: Options
) -> None:
    """3.5% is read as 0.035, which must not meet a 3.5 that means the same."""
    title, account = sheet.columns[name].title, options.account
    place, plain = f"the column {title!r} of {sheet.origin}", (np.abs(numbers) > 0) & ~in_percent
    if unit := unit_in(title):
        account.measured_in(unit, place)
    for has_sign, cells in ((True, in_percent), (False, plain)):
        if not cells.any():
            continue
        account.percent_signs.setdefault(has_sign, place)
        if other := account.percent_signs.get(not has_sign):
            sheet.refuse(
                name,
                cells,
                f"has {'a' if has_sign else 'no'} % sign, unlike numbers in {other}. "
                "Write all the forecasts and observations alike.",
            )
    coded = np.isin(numbers, _USUAL_CODES)
    if (
        coded.any()
        and np.nanmax(np.abs(numbers[~coded]), initial=0) < np.abs(numbers[coded][0]) / 2
    ):
        row = int(np.argmax(sheet.columns[name].rows_where(coded)))
        account.caution(
            f"{sheet.cell(name, row)} was read as a number. If it stands for a missing value, "
            f"pass missing='{numbers[coded][0]:g}'."
        )


def _check_probabilities(sheet: Sheet, name: str, numbers: Array) -> None:
    problem = "is not a probability, from 0 to 1."
    if (numbers > 1).any():
        remedy = "Write a percentage as 35%, or put (%) after the column's name."
        sheet.refuse(name, numbers > 1, f"{problem} {remedy}")
    if (numbers < 0).any():
        remedy = "If negative numbers stand for missing values, pass missing='negative'."
        sheet.refuse(name, numbers < 0, f"{problem} {remedy}")
