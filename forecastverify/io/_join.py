"""Find each case's observation in a table that stands apart from the forecasts."""

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.times import Times, holds_durations, role_of
from forecastverify._numerics.arrays import Array
from forecastverify.io import _hub, _names, _times, _titles
from forecastverify.io._labels import Labels, joint, n_distinct, positions
from forecastverify.io._names import among, bare, first_of, lookup
from forecastverify.io._outcomes import Outcomes, one_for_each
from forecastverify.io._sheet import UNNAMED
from forecastverify.io._table import Table

OCCURRENCE = "occurrence"
_VERSION = "as_of"
# Forecasts that differ only in these have the same observation.
_SHARING = (*_names.THRESHOLD, OCCURRENCE, "scenario", "scenarioid")


def observations_for(
    cases: dict[str, Labels],
    keys: list[str],
    outcomes: Outcomes,
    table: Table,
    attrs: dict[str, dict[str, str]] | None = None,
) -> Array:
    """`cases` has the labels of each case, of which `keys` identify it, and `attrs` their own."""
    table = _hub.oracle_for(table, outcomes.kind)
    columns = _columns_of_values(table, cases, outcomes)
    ids = "category" if outcomes.categories is not None and "category" in table.names else None
    names = [name for name in table.names if name not in (*columns, ids)]
    n_cases = len(next(iter(cases.values())).codes) if cases else 1
    values = outcomes.in_rows(table, columns, ids)
    told = f"{table}: {len(table):,} rows; observations in {table.titles(columns)}"
    if set(keys) <= {OCCURRENCE} and len(table) == n_cases:
        table.options.account.note(f"{told}, matched row by row.")
        return values

    pairs = _pairs(cases, keys, table, names, attrs or {})
    _refuse_daily_counts(cases, table, pairs)
    ours, theirs = [], []
    for name, own in pairs.items():
        codes, index = table.labels(name)
        found = positions(own.index, index)
        _check_labels(table, name, own.index, index, found)
        ours.append(np.append(np.where(found >= 0, found, len(index)), -1)[own.codes])
        theirs.append(codes)
    groups = joint(map(np.concatenate, zip(theirs, ours, strict=True)), len(table) + n_cases)
    rows, wanted = groups[: len(table)], groups[len(table) :]
    values = np.where(np.isin(rows, wanted) & _is_latest(table, rows), values, np.nan)
    remedy = f"They are matched on {table.titles(pairs)}. Select one with where=."
    found = one_for_each(values, rows, table, columns[0], remedy)
    table.options.account.note(f"{told}, matched on {table.titles(pairs)}.")
    return np.append(found, np.nan)[np.minimum(wanted, len(found))]


def _columns_of_values(
    table: Table, cases: dict[str, Labels], outcomes: Outcomes
) -> tuple[str, ...]:
    if table.options.obs_from:
        given = lookup(table.options.obs_from, table.names, "obs_from", str(table))
        if len(given) <= 1 + (outcomes.categories is not None):
            return tuple(given)
        raise InputError(f"obs_from= names {table.titles(given)}. Name one column of {table}.")
    names = [name for name in table.names if name not in cases and not name.startswith(UNNAMED)]
    if outcomes.categories is not None and (scores := _titles.final_scores(names)):
        return tuple(scores)
    found = (
        [name for name in _names.of_observations(table.names) if name in names]
        or among(names, ("value",))
        or [
            name
            for name in names
            if bare(name) not in _names.OF_CASES
            if outcomes.categories is not None or table.sample(name) is not None
        ]
    )
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which column of {table} holds the observations: it has "
            f"{table.titles(table.names, 24)}. Name one with obs_from=."
        )
    return (found[0],)


def _pairs(
    cases: dict[str, Labels],
    keys: list[str],
    table: Table,
    names: list[str],
    attrs: dict[str, dict[str, str]],
) -> dict[str, Labels]:
    """For columns of the observations, the labels that the cases look for there."""
    pairs: dict[str, Labels] = {}
    settled = among(keys, _SHARING)
    observed = _times_of(table, names)
    time, implied = _observed_time(observed, table)
    if time is not None:
        coords = {
            name: xr.Variable("case", labels.to_numpy(), attrs.get(name))
            for name, labels in cases.items()
            if role_of(name, xr.Variable("case", labels.index[:1].to_numpy(), attrs.get(name)))
            if name in keys or labels.index.dtype.kind in "mM" or bare(name) in _names.OF_CASES
        }
        # Observations by start or lead are matched by those, and by a valid time that both state.
        by_layout = {observed.start, observed.lead} - {None, *implied}
        by_time = not by_layout or None not in (observed.valid, Times.of(coords).valid)
        index = table.labels(time).index
        if by_time and (found := _times.valid_time(coords, time, index, table.options)):
            valid = pd.Index(found[0].to_numpy())
            # A table holds times that had a zone in UTC.
            in_utc = getattr(valid, "tz", None) and table.options.account.offsets
            pairs[time] = Labels.of(valid.tz_convert(None) if in_utc else valid)
            settled += found[1]
            names = [name for name in names if name not in implied]
    ours = {name: name for name in cases if name in names and name not in pairs}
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
    pairs |= {name: cases[ours[name]] for name in (ours if unsettled() else telling)}
    if (lacking := unsettled()) or not pairs:
        raise InputError(
            f"The forecasts differ by {show_some(lacking or keys)}, which the observations lack: "
            f"{table} has {table.titles(table.names, 24)}. Give the columns the same names, or "
            "keep one label with where=."
        )
    return pairs


def _times_of(table: Table, names: list[str]) -> Times:
    """The roles of a table's columns. Each is given by its distinct labels."""
    usual = among(names, (*_names.VALID, *_names.START, *_names.LEAD, *_names.TIME))
    return Times.of({n: xr.Variable("label", table.labels(n).index.to_numpy()) for n in usual})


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
    sides = (
        f"the forecasts have {show_some(ours[found < 0])}, which the column {table.title(name)!r} "
        f"of {table} lacks: it has {show_some(theirs)}"
    )
    if (found < 0).all():
        raise InputError(f"Nothing matches: {sides}. Write the labels alike.")
    if (found < 0).any() and bare(name) not in (*_names.VALID, *_names.TIME, *_names.START):
        table.options.account.caution(f"Some cases have no observation, since {sides}.")


def _refuse_daily_counts(cases: dict[str, Labels], table: Table, pairs: dict[str, Labels]) -> None:
    """The COVID-19 hubs' targets are weekly sums, and their files of truth are daily."""
    time = first_of(pairs, (*_names.VALID, *_names.TIME))
    targets = cases["target"].index if "target" in cases else []
    if time and "target" not in table.names and any(str(t).startswith("wk inc") for t in targets):
        dates = table.labels(time).index
        if dates.dtype.kind == "M" and (np.diff(dates) < np.timedelta64(7, "D")).any():
            raise InputError(
                f"The forecasts are of weekly sums, but {table} has the dates {show_some(dates)}. "
                "Sum the observations over the week that ends on each target date."
            )


def _is_latest(table: Table, groups: Array) -> Array:
    """Revised series keep each version of a value."""
    if _VERSION not in table.names:
        return np.ones(len(table), bool)
    versions = table.labels(_VERSION).codes
    latest = np.full(groups.max() + 1, -1)
    np.maximum.at(latest, groups, versions)
    table.options.account.note(f"Of revised observations, the last by {_VERSION!r} was taken.")
    return versions == latest[groups]
