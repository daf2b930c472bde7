"""Read cells as dates, and refuse to guess whether the day or the month comes first."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone

import numpy as np

from forecastverify.io._names import START, VALID, bare
from forecastverify.io._numbers import MISSING
from forecastverify.io._options import Options
from forecastverify.io._sheet import TEXT, Sheet

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?)?"
    r" ?(?P<half>[ap]m)?)? ?(?P<zone>z|utc|gmt|(?<=[\d ])[+-]\d\d(?::?\d\d)?)?"
)
_EITHER_ORDER = r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _CLOCK, re.ASCII)
    for form in (
        r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
        _EITHER_ORDER,
        rf"(?P<d>\d\d?)\.?[- ]?{_MONTH},?[- ]?(?P<y>\d{{4}}|\d\d)",
        rf"{_MONTH} (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{{4}})",
    )
]
_DIGITS_ONLY = re.compile(
    r"(?P<y>(?:1[89]|2[01])\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)t?(?P<hour>[0-2]\d)?(?P<minute>[0-5]\d)?",
    re.ASCII,
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_ORDERS = ("dmy", "mdy")
_SAMPLE = 1000

Fields = dict[str, str]


def read_dates(sheet: Sheet, name: str, options: Options) -> list[datetime | None] | None:
    """The date of each of a column's values, in UTC, or None if it does not hold dates."""
    form, texts = options.date_format, sheet.columns[name].values.tolist()
    if form == "text":
        return None
    absent = np.array([text.casefold() in MISSING for text in texts], bool)
    named = bare(name) in (*START, *VALID) or bool(re.search("date|(?<!lead)time|^ds$", bare(name)))
    if form and form not in _ORDERS and named:
        dates = [_by_format(text, form) for text in texts]
        if any(dates):
            return _require_all(sheet, name, dates, absent, options)
    sample = [text for text in texts[:_SAMPLE] if text.casefold() not in MISSING]
    if not sample or 2 * sum(_fields(text, named) is not None for text in sample) < len(sample):
        return None
    fields = [_fields(text, named) for text in texts]
    if not named and all(one is None or len(one["y"]) == 2 for one in fields):
        return None  # such as a version, 1.2.10
    order = form if form in _ORDERS else _evident_order(sheet, name, fields)
    dates = [_as_date(one, order) if one else None for one in fields]
    return _require_all(sheet, name, dates, absent, options)


def _fields(text: str, named: bool) -> Fields | None:
    text = text.lower()
    for form in (*_FORMS, _DIGITS_ONLY) if named else _FORMS:
        if match := form.fullmatch(text):
            return match.groupdict("")
    return None


def _by_format(text: str, form: str) -> datetime | None:
    try:
        if form == "excel":
            return _SPREADSHEET_EPOCH + timedelta(
                seconds=round(86400 * float(text.replace(",", ".")))
            )
        return datetime.strptime(text, form)
    except (ValueError, OverflowError, re.error):
        return None


def _orders_shown(fields: Iterable[Fields | None]) -> set[str]:
    """A day above 12 shows the order. So do dots, which no one writes with the month first."""
    return {
        "mdy" if int(one["b"]) > 12 else "dmy"
        for one in fields
        if one and "a" in one and len(one["y"]) == 4
        if max(int(one["a"]), int(one["b"])) > 12 or one["mark"] == "."
    }


def _evident_order(sheet: Sheet, name: str, fields: list[Fields | None]) -> str:
    open_to_doubt = np.array([one is not None and "a" in one for one in fields])
    if not open_to_doubt.any():
        return _ORDERS[0]
    shown = _orders_shown(fields) or _orders_shown(
        _fields(text, False)
        for column in sheet.columns.values()
        if column.values.dtype == TEXT
        for text in column.values[:_SAMPLE].tolist()
    )
    if len(shown) != 1:
        problem = "is among dates of both orders" if shown else "may have the day or month first"
        sheet.refuse(name, open_to_doubt, f"{problem}. Pass date_format='dmy' or 'mdy'.")
    return shown.pop()


def _as_date(fields: Fields, order: str | None) -> datetime | None:
    day, month = fields.get("d") or fields["a"], fields.get("m") or fields["b"]
    if "a" in fields and order == "mdy":
        day, month = month, day
    year, hour = int(fields["y"]), int(fields["hour"] or 0)
    if len(fields["y"]) == 2:
        year += 1900 if year >= 69 else 2000  # as strptime has it
    if fields.get("half"):
        hour = hour % 12 + 12 * (fields["half"] == "pm")
    number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
    minute, second = int(fields["minute"] or 0), float(fields.get("second") or 0)
    if hour > 24 or minute > 59 or second > 60:
        return None
    try:
        date = datetime(year, number, int(day)) + timedelta(0, second + 60 * minute + 3600 * hour)
        if not (zone := fields.get("zone")):
            return date
        offset = zone.replace(":", "").ljust(5, "0") if zone[0] in "+-" else "+0000"
        minutes = int(offset[0] + "1") * (60 * int(offset[1:3]) + int(offset[3:]))
        return date.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    except (ValueError, OverflowError):
        return None


def _require_all(
    sheet: Sheet, name: str, dates: list[datetime | None], absent: np.ndarray, options: Options
) -> list[datetime | None]:
    unread = np.array([date is None for date in dates]) & ~absent
    if unread.any():
        sheet.refuse(
            name,
            unread,
            "is not a date like the others. Correct it, remove the line if it holds no forecast, "
            "or pass date_format= with a pattern such as '%d/%m/%Y', or as 'text'.",
        )
    zoned = np.array([date is not None and date.tzinfo is not None for date in dates])
    account, has_zone = options.account, bool(zoned.any())
    if has_zone or any(date and (date.hour or date.minute) for date in dates):
        account.clocks.setdefault(has_zone, sheet.origin)
    if len(set(account.clocks.values())) > 1:
        account.caution(
            f"The times of {account.clocks[True]} have a time zone and those of "
            f"{account.clocks[False]} have none, so they were taken to be in UTC."
        )
    if not has_zone:
        return dates
    if (naive := ~zoned & ~absent).any():
        sheet.refuse(name, naive, "has no time zone, and other times have one. Write them alike.")
    options.account.note(f"The times of {sheet.columns[name].title!r} were converted to UTC.")
    in_utc = [date and date.astimezone(UTC).replace(tzinfo=None) for date in dates]
    for instant, date in zip(in_utc, dates, strict=True):
        if instant and date:
            account.offsets.setdefault(instant, set()).add(date.utcoffset() or timedelta())
    return in_utc
