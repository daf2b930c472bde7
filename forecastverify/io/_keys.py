"""Find the columns that tell one case from another."""

import re
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from forecastverify._checks import InputError
from forecastverify._numerics.arrays import Array
from forecastverify.io import _names
from forecastverify.io._labels import Labels, first_rows, joint, n_distinct
from forecastverify.io._names import OF_CASES, bare, lookup
from forecastverify.io._table import Table

# The first column of each sort is a key even if the others happen to determine it, so that the
# dimensions do not vary from file to file.
_SORTS = (_names.PLACE, _names.TARGET, _names.LEAD, (*_names.START, *_names.TIME, *_names.VALID))
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|mean|average|overall", re.I)


class Keys(NamedTuple):
    """The labels of each row: those that identify its case, and others that may describe it."""

    identifying: dict[str, Labels]
    others: dict[str, Labels | None]


def find_keys(table: Table, names: list[str], models: Array, ids: Array | None, hub: bool) -> Keys:
    """`ids` tells apart the rows of one forecast, or is None if each row is a whole one."""
    options = table.options
    given = lookup(options.cases_from, names, "cases_from", str(table))
    needed = lookup(filter(None, [options.vector_dim]), names, "vector_dim", str(table))
    needed += [name for name in _names.THRESHOLD if name in names]
    if given:
        keys = list(dict.fromkeys([*given, *needed]))
        labels = {name: table.labels(name) for name in keys}
    else:
        _refuse_stray_rows(table, names)
        candidates = [name for name in names if name in needed or not _is_measure(table, name)]
        candidates.sort(key=lambda name: _rank(table, name))
        labels = {name: table.labels(name) for name in candidates}
        filled = [name for name in candidates if labels[name].has_any()]
        needed += filter(None, (_names.first_of(filled, sort) for sort in _SORTS))
        keys = _fewest(table, labels, needed, models, ids)
        keys.sort(key=names.index)
    for name in keys:
        if not hub:  # whose seasonal targets have no horizon
            table.require(
                name,
                labels[name].codes >= 0,
                "leaves the row without a label. Fill it in or, if this column does not tell "
                "cases apart, name those that do with cases_from=.",
            )
    others = {
        name: labels.get(name) or _described(table, name) for name in names if name not in keys
    }
    return Keys({name: labels[name] for name in keys}, others)


def _is_measure(table: Table, name: str) -> bool:
    if bare(name) in OF_CASES:
        return False
    sample = table.sample(name)
    return sample is not None and bool((sample % 1 != 0).any())


def _described(table: Table, name: str) -> Labels | None:
    try:
        return Labels.of(table.numbers(name)) if _is_measure(table, name) else table.labels(name)
    except InputError:
        return None


def _rank(table: Table, name: str) -> int:
    """Usual names first, then other text, then other numbers."""
    if bare(name) in OF_CASES:
        return OF_CASES.index(bare(name))
    return len(OF_CASES) + (table.sample(name) is not None)


def _fewest(
    table: Table, labels: dict[str, Labels], needed: list[str], models: Array, ids: Array | None
) -> list[str]:
    """Drop each column that adds nothing to the others, the least usual first."""
    names = list(labels)
    if len(table) > 1 and (ids is not None or models.any()) and len(names) > 1:
        row_numbers = [name for name in names if len(labels[name].index) == len(table)]
        names = [name for name in names if name not in row_numbers or bare(name) in OF_CASES]
    # Most questions are settled on one row of each forecast.
    forecasts = joint([models, *(labels[name].codes for name in names)], len(table))
    rows = first_rows(forecasts)
    codes = {name: labels[name].codes[rows] for name in names}
    after = np.zeros(len(rows), int)
    before = accumulate(codes.values(), lambda a, b: joint([a, b], len(rows)), initial=after)
    keys: list[str] = []
    for name, earlier in reversed(list(zip(names, before, strict=False))):
        rest = joint([earlier, after], len(rows))
        if name in needed:
            keep = True
        elif n_distinct(rest, codes[name]) == n_distinct(rest):
            keep = False
        else:
            coarse = joint([models[rows], rest], len(rows))
            fine = joint([coarse, codes[name]], len(rows))
            keep = bare(name) in OF_CASES or _tells_apart(coarse, fine, forecasts, ids)
            if not keep and fine.max() > coarse.max() and (codes[name] >= 0).all():
                _refuse_doubt(table, name, [*names[: names.index(name)], *keys])
        if keep:
            keys.append(name)
            after = joint([after, codes[name]], len(rows))
    return keys


def _tells_apart(coarse: Array, fine: Array, forecasts: Array, ids: Array | None) -> bool:
    if ids is None or fine.max() == coarse.max():
        return bool(fine.max() > coarse.max())
    return n_distinct(fine[forecasts], ids) > n_distinct(coarse[forecasts], ids)


def _refuse_doubt(table: Table, name: str, others: list[str]) -> None:
    raise InputError(
        f"In {table}, the column {table.title(name)!r} varies among rows that could make up one "
        f"forecast. If it tells cases apart, pass cases_from={','.join([*others, name])!r}; if it "
        f"does not, cases_from={','.join(others)!r}."
    )


def _refuse_stray_rows(table: Table, names: list[str]) -> None:
    """A row of totals, or one that was commented out, would be scored like any other."""
    for sheet in table.sheets:
        name = next(iter(sheet.columns))
        column = sheet.columns[name]
        if not sheet.separator or len(sheet) < 3:
            continue
        last = column.values[column.codes[-1]]
        stray = np.strings.startswith(column.values, "#")
        if 2 * column.rows_where(stray).sum() > len(sheet):
            stray[:] = False
        if _SUMMARY.fullmatch(last) and column.rows_where(column.values == last).sum() == 1:
            stray |= column.values == last
        if stray.any() and name in names:
            sheet.refuse(
                name,
                stray,
                "looks like a row of totals or a comment. Remove the line, or pass "
                f"where='{name}!={column.values[stray][0]}'. If it is a case, name the columns "
                "that tell cases apart with cases_from=.",
            )
