"""Warn where the numbers themselves speak against the way that they were read."""

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import show, show_some
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast, form_of
from forecastverify.io import _names
from forecastverify.io._forecasts.cases import Cases
from forecastverify.io._forecasts.pivot import Model
from forecastverify.io._observations.join import OCCURRENCE, SHARING
from forecastverify.io._options import Account
from forecastverify.io._table.labels import n_distinct
from forecastverify.io._table.table import Table

_FEW_CASES = 10


def of_keys(cases: Cases, observed: Array, table: Table) -> None:
    """A column of members or models under another name would be pooled as if it were of cases."""
    codes = pd.factorize(observed)[0]
    seen = codes >= 0
    chance = ((np.bincount(codes[seen]) / seen.sum()) ** 2).sum()  # that two agree
    for name in cases.keys:
        word, labels = table.options.word_for(name), cases.labels[name].index
        is_usual = word in (*_names.OF_CASES, *SHARING) and word != "level"
        if (
            is_usual
            or labels.dtype.kind in "mM"
            or len(cases.keys) == 1
            or OCCURRENCE in cases.keys
        ):
            continue
        rest = [cases.labels[other].codes[seen] for other in cases.keys if other != name]
        n_groups = n_distinct(*rest)
        is_crossed = (
            max(n_groups, len(labels)) < 0.75 * seen.sum()
            and chance ** (seen.sum() - n_groups) < 1e-3
        )
        if is_crossed and n_distinct(*rest, codes[seen]) == n_groups:
            table.options.account.caution(
                f"In {table}, the observations are the same for each {table.title(name)!r} "
                f"({show_some(labels)}), which were taken as cases. If they are models, pass "
                f"model_from={name!r}. If they are members, levels or parameters, pass "
                f"id_from={name!r} and kind=. If they are cases, pass "
                f"cases_from={','.join(cases.keys)!r}."
            )


def of_last_row(model: Model) -> None:
    """Totals give themselves away by their numbers, whatever they are called."""
    piece, rows, table = model.piece, model.rows, model.piece.table
    if piece.is_long or not table.places.origins[-1].is_written:
        return
    numbers = np.column_stack([piece.values[rows, 0], piece.observed[rows]])
    numbers = numbers[:, ~np.isnan(numbers[-1])]
    above, last = numbers[:-1], numbers[-1]
    # Two numbers may well add up to a third by chance.
    is_telling = above.size > 3 and (np.count_nonzero(above, axis=0) > 1).all() and last.all()
    if is_telling and np.allclose(np.nansum(above, axis=0), last, rtol=1e-6, atol=0):
        table.options.account.caution(
            f"{table.places.of(rows[-1])} holds the sums of the rows above it, and was taken as a "
            "case. If it is a row of totals, remove it or leave it out with where=."
        )


def of_scale(model: str, forecast: Forecast, obs: xr.DataArray, account: Account) -> None:
    """Kelvins against degrees Celsius, where one side or both do not state their unit."""
    sides = (form_of(forecast).values, obs)
    if forecast.kind not in ("ensemble", "quantiles", "point") or obs.size < _FEW_CASES:
        return
    values = [one.values for one in sides if one is not None and one.chunks is None]
    if len(values) < 2 or obs.dtype.kind not in "iuf":
        return
    lows, highs = (
        np.array([end.reduce(one, None) for one in values], float) for end in (np.fmin, np.fmax)
    )
    if lows.max() - highs.min() > 3 * (highs - lows).max() > 0:
        account.caution(
            f"The forecasts of {show(model)} lie from {lows[0]:g} to {highs[0]:g}, and the "
            f"observations from {lows[1]:g} to {highs[1]:g}. Check that they are of one quantity, "
            "in one unit."
        )
