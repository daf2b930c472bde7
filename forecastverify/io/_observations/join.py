"""Find each case's observation in a table that stands apart from the forecasts."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.times import Times, holds_durations, role_of
from forecastverify._numerics.arrays import Array
from forecastverify.io import _names
from forecastverify.io._layouts import hubs
from forecastverify.io._layouts.layout import VARIABLE
from forecastverify.io._names import among, bare, first_of, tidy
from forecastverify.io._observations.outcomes import Outcomes, one_for_each
from forecastverify.io._observations.rows import matching_rows
from forecastverify.io._observations.times import named_times, times_of_observations, valid_time
from forecastverify.io._observations.values import columns_of_values
from forecastverify.io._table.column import Places
from forecastverify.io._table.labels import Labels, joint, n_distinct, positions
from forecastverify.io._table.table import UNNAMED, Table

OCCURRENCE = "occurrence"
# Forecasts that differ only in these have the same observation.
SHARING = (*_names.THRESHOLD, OCCURRENCE, "scenario", "scenarioid", "roundid")
_VERSION = "as_of"
_OF_TIME = (*_names.VALID, *_names.START, *_names.LEAD, *_names.TIME)


def observations_for(
    cases: dict[str, Labels],
    keys: list[str],
    outcomes: Outcomes,
    table: Table,
    rows: Places | None = None,
    attrs: Mapping[str, Mapping[str, str]] | None = None,
) -> Array:
    """`cases` has the labels of each case, of which `keys` identify it, and `attrs` their own.

    `rows` has the place of each case, if nothing labels it.
    """
    table = _by_variable(hubs.oracle_for(table, outcomes.kind), cases)
    account = table.options.account
    columns = columns_of_values(table, cases, outcomes)
    ids = "category" if outcomes.categories is not None and "category" in table else None
    ids = None if ids in columns else ids
    names = [name for name in table.names if name not in (*columns, ids)]
    for name in among(cases.keys() & table.columns.keys(), ("unit", "units")):
        for owner, units in (("the forecasts", cases[name]), (str(table), table.labels(name))):
            if len(units.index) == 1 and name not in keys:
                account.measured_in(
                    str(units.index[0]), f"by the column {name!r}, each value of {owner}"
                )
    told = f"{table}: {table.size}; observations in {table.titles(columns)}"
    has_labels = rows and len(rows.lines) != len(table) and not cases.keys().isdisjoint(names)
    if (
        rows
        and not has_labels
        and (found := matching_rows(rows, table.places, account.caution)) is not None
    ):
        account.note(f"{told}, matched row by row.")
        return outcomes.in_rows(table, columns, ids)[found]

    pairs = _pairs(cases, keys, table, names, attrs or {})
    _refuse_daily_counts(cases, table, pairs)
    groups, wanted = _grouped(table, pairs)
    # Labels that both sides have settle which of several rows is meant.
    shared = {name: cases[name] for name in names if name in cases and name not in pairs}
    shared = {name: own for name, own in shared.items() if own.index.dtype.kind not in "fmM"}
    if shared and not ids and np.bincount(groups).max() > 1:
        pairs |= {
            n: own
            for n, own in shared.items()
            if (positions(own.index, table.labels(n).index) >= 0).all()
        }
        groups, wanted = _grouped(table, pairs)
    needed = np.isin(groups, wanted) & _is_latest(table, groups)
    account.note(f"{told}, matched on {table.titles(pairs)}.")
    if not needed.any():
        return np.full(len(wanted), np.nan)
    remedy = f"They are matched on {table.titles(pairs)}. Select one with where=."
    table = table.take(needed)
    found = one_for_each(
        outcomes.in_rows(table, columns, ids), groups[needed], table, columns[0], remedy
    )
    return np.append(found, np.nan)[np.minimum(wanted, len(found))]


def _by_variable(table: Table, cases: dict[str, Labels]) -> Table:
    """Observations may have a column for each of the variables that the forecasts list."""
    variables = cases[VARIABLE].index if VARIABLE in cases and VARIABLE not in table else []
    found = {tidy(label): str(label) for label in variables if tidy(label) in table}
    if not found or table.options.obs_from:
        return table
    title, rest = " or ".join(map(table.title, found)), table.without(*found)
    pieces = [
        replace(rest, columns=rest.columns | {"observed": (title, table[n].cells)}) for n in found
    ]
    return Table.joined(
        [p.with_texts(VARIABLE, [v]) for p, v in zip(pieces, found.values(), strict=True)]
    )


def _grouped(table: Table, pairs: dict[str, Labels]) -> tuple[Array, Array]:
    """A number for each row of the table and each case, the same where their labels are."""
    codes = []
    for name, own in pairs.items():
        theirs = table.labels(name)
        found = positions(own.index, theirs.index)
        _check_labels(table, name, own.index, theirs.index, found)
        codes.append(
            np.append(theirs.codes, own.at_rows(np.where(found >= 0, found, len(theirs.index)), -1))
        )
    groups = joint(codes, len(codes[0]))
    return groups[: len(table)], groups[len(table) :]


def _pairs(
    cases: dict[str, Labels],
    keys: list[str],
    table: Table,
    names: list[str],
    attrs: Mapping[str, Mapping[str, str]],
) -> dict[str, Labels]:
    """For columns of the observations, the labels that the cases look for there."""
    pairs, settled, implied = _by_time(cases, keys, table, names, attrs)
    settled += among(keys, SHARING)
    # An election is forecast on many days, and has one outcome.
    of_time = [n for n in (*cases, *names) if table.options.word_for(n) in _OF_TIME]
    if len(of_time) == 1 and table.options.word_for(of_time[0]) in _names.START:
        settled += of_time
    names = [name for name in names if name not in implied]
    ours = {name: name for name in names if name in cases and name not in pairs}
    for vocabulary in _names.SYNONYMS:
        keyed, theirs = (among(side, vocabulary) for side in (keys, names))
        if len(keyed) == len(theirs) == 1:
            ours[theirs[0]] = keyed[0]
    pairs |= {name: cases[own] for name, own in ours.items() if own in keys}

    def unsettled() -> list[str]:
        codes = [own.codes for own in pairs.values()]
        loose = [name for name in keys if name not in settled]
        return [
            n for n in loose if not codes or n_distinct(*codes, cases[n].codes) > n_distinct(*codes)
        ]

    # A coordinate is matched if it says what is observed, or if the keys do not suffice.
    telling = [name for name in ours if first_of([name], (*_names.PLACE, *_names.TARGET))]
    pairs |= {name: cases[ours[name]] for name in (ours if unsettled() or not keys else telling)}
    lacking = unsettled()
    left = [name for name in names if name not in pairs and not table.has_fractions(name)]
    if len(lacking) == len(left) == 1 and _lost_its_name(lacking[0], left[0], cases, table):
        pairs[left[0]] = cases[lacking.pop()]
    if lacking or not pairs:
        raise InputError(
            f"The forecasts differ by {show_some(lacking or keys)}, which the observations lack: "
            f"{table} has {table.titles(table.names, 24)}. Give the columns the same names, or "
            "keep one label with where=. If they are times, name them with valid_from=, or with "
            "start_from= and lead_from=."
        )
    return pairs


def _lost_its_name(ours: str, theirs: str, cases: dict[str, Labels], table: Table) -> bool:
    """An index without a name can only be the one column that is left, unless it numbers rows."""
    if ours.startswith(UNNAMED) == theirs.startswith(UNNAMED):
        return False
    labels = (cases[ours] if ours.startswith(UNNAMED) else table.labels(theirs)).index
    numbers_rows = labels.dtype.kind in "iu" and labels.min() <= 1
    return not numbers_rows and bare(ours) not in (*_names.START, *_names.LEAD)


def _by_time(
    cases: dict[str, Labels],
    keys: list[str],
    table: Table,
    names: list[str],
    attrs: Mapping[str, Mapping[str, str]],
) -> tuple[dict[str, Labels], list[str], list[str]]:
    """The pair of valid times if there is one, and the columns that it stands for on each side."""
    options = table.options
    usual = [name for name in names if options.word_for(name) in _OF_TIME]
    own = {name: xr.Variable("label", table.labels(name).index.to_numpy()) for name in usual}
    observed = times_of_observations(own, options)
    time, implied = _observed_time(observed, table)
    if time is None:
        return {}, [], []
    coords = {
        name: xr.Variable("case", labels.to_numpy(), attrs.get(name))
        for name, labels in cases.items()
        if options.role_of(name)
        or (bare(name) in _names.START_HOUR and name not in names)
        or (
            (name in keys or labels.index.dtype.kind in "mM" or bare(name) in _names.OF_CASES)
            and role_of(name, xr.Variable("case", labels.index[:1].to_numpy(), attrs.get(name)))
        )
    }
    # Observations by start or lead are matched by those, and by a valid time that both state.
    by_layout = {observed.start, observed.lead} - {None, *implied}
    ours = named_times(coords, options)
    by_time = not by_layout or None not in (observed.valid, ours.valid)
    if not by_time or not (found := valid_time(coords, time, table.labels(time).index, options)):
        return {}, [], []
    valid = pd.Index(found[0].to_numpy())
    if ours.lead and (undated := valid.isna() & ours[ours.lead].notnull().to_numpy()).any():
        options.account.caution(
            f"Of the cases that have a {ours.lead!r}, {undated.sum():,} have no valid time, and so "
            "no observation. Fill it in, or pass start_from=, lead_from= and lead_unit=."
        )
    if getattr(valid, "tz", None):  # a table holds such times in UTC
        options.account.keeps_clock(True, "the forecasts")
        valid = valid.tz_convert(None) if options.account.offsets else valid
    return {time: Labels.of(valid)}, found[1], implied


def _observed_time(times: Times, table: Table) -> tuple[str | None, list[str]]:
    """The column that says when the observations hold, and those of time that add nothing to it."""
    time = times.observed
    if time is None:
        return None, []
    # Numbers of steps may define the outcome, as in a change over a hub's horizon.
    is_analysis = times.lead is not None and holds_durations(times[times.lead])
    if times.valid is None:
        return str(time), [str(times.lead)] if is_analysis and not times.looks_ahead else []
    if times.lead is not None and not is_analysis:
        return str(time), []
    codes = table.labels(str(time)).codes
    others = [str(name) for name in times.names if name != time]
    n_times = n_distinct(codes)
    return str(time), [n for n in others if n_distinct(codes, table.labels(n).codes) == n_times]


def _check_labels(table: Table, name: str, ours: pd.Index, theirs: pd.Index, found: Array) -> None:
    """A date may not have been observed yet, but a place that never was is likely misspelt."""
    if (found >= 0).all():
        return
    sides = (
        f"the forecasts have {show_some(ours[found < 0])}, which the column {table.title(name)!r} "
        f"of {table} lacks: it has {show_some(theirs)}"
    )
    if (found < 0).all():
        of_serials = {ours.dtype.kind, theirs.dtype.kind} in ({"M", "i"}, {"M", "f"})
        hint = " If the numbers are a spreadsheet's dates, pass date_format='excel'." * of_serials
        raise InputError(
            f"Nothing matches: {sides}. Pass the observations of these cases, with their labels "
            f"written alike.{hint}"
        )
    if table.options.word_for(name) not in (*_names.VALID, *_names.TIME, *_names.START):
        table.options.account.caution(f"Some cases have no observation, since {sides}.")


def _refuse_daily_counts(cases: dict[str, Labels], table: Table, pairs: dict[str, Labels]) -> None:
    """The COVID-19 hubs' targets are weekly sums, and their files of truth are daily."""
    time = first_of(pairs, (*_names.VALID, *_names.TIME))
    targets = cases["target"].index if "target" in cases else []
    if time and "target" not in table and any(str(t).startswith("wk inc") for t in targets):
        dates = table.labels(time).index
        if dates.dtype.kind == "M" and (np.diff(dates) < np.timedelta64(7, "D")).any():
            raise InputError(
                f"The forecasts are of weekly sums, but {table} has the dates {show_some(dates)}. "
                "Sum the observations over the week that ends on each target date."
            )


def _is_latest(table: Table, groups: Array) -> Array:
    """Revised series keep each version of a value."""
    if _VERSION not in table:
        return np.ones(len(table), bool)
    versions = table.labels(_VERSION)
    order = np.arange(len(versions.index))
    if len(order) > 1 and versions.index.dtype.kind not in "iufM":
        # Months, weeks and quarters that are written with the year first.
        dated = [re.fullmatch(r"(\d{4})\D{1,2}(\d\d?)", label) for label in versions.index]
        problem = "cannot be set in order of time. Write it as 2024-03 or 2024-03-31."
        table.require(_VERSION, versions.at_rows(list(map(bool, dated)), True), problem)
        order = np.array([100 * int(match[1]) + int(match[2]) for match in dated if match])
    ranks, latest = versions.at_rows(order, -1), np.full(groups.max() + 1, -1)
    np.maximum.at(latest, groups, ranks)
    table.options.account.note(f"Of revised observations, the last by {_VERSION!r} was taken.")
    return ranks == latest[groups]
