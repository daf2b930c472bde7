"""Warn of rows and labels that were taken as cases, where their numbers say otherwise."""

import numpy as np
import pandas as pd

from forecastverify._checks import show_some
from forecastverify._numerics.arrays import Array
from forecastverify.io import _names
from forecastverify.io._forecasts.cases import Cases
from forecastverify.io._forecasts.pivot import Model
from forecastverify.io._observations.join import SHARING
from forecastverify.io._table.labels import n_distinct
from forecastverify.io._table.table import Table


def of_keys(cases: Cases, observed: Array, table: Table) -> None:
    """A column of members or models under another name would be pooled as if it were of cases."""
    codes = pd.factorize(observed)[0]
    seen = codes >= 0
    chance = ((np.bincount(codes[seen]) / seen.sum()) ** 2).sum()  # that two agree
    for name in cases.keys:
        word, labels = table.options.word_for(name), cases.labels[name].index
        is_usual = word in (*_names.OF_CASES, *SHARING) and word != "level"
        if is_usual or labels.dtype.kind in "mM" or len(cases.keys) == 1:
            continue
        rest = [cases.labels[other].codes[seen] for other in cases.keys if other != name]
        n_groups = n_distinct(*rest)
        if n_distinct(*rest, codes[seen]) == n_groups and chance ** (seen.sum() - n_groups) < 1e-3:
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
