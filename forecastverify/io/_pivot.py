"""Spread one model's rows over all the cases, and make its forecast."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast
from forecastverify.io import _kinds
from forecastverify.io._build import build
from forecastverify.io._categories import Categories
from forecastverify.io._frame import Frame
from forecastverify.io._labels import Labels, first_rows, joint
from forecastverify.io._options import Options
from forecastverify.io._rows import Rows
from forecastverify.io._table import Table

MOST_NUMBERS = 1_000_000_000


@dataclass
class Pivot:
    frame: Frame
    options: Options
    vector: str | None
    categories: Categories | None
    n_numbers: int = 0

    def forecast(self, name: str, piece: Rows, rows: Array, cases: Array, ids: Array) -> Forecast:
        kind, values = piece.layout.kind, piece.values[rows]
        dim, labels = _kinds.ID_DIMS.get(kind, "parameter"), piece.ids.index
        if dim in self.frame.keys:
            raise InputError(
                f"The column {dim!r} tells cases apart, but forecasts need that name. Rename it."
            )
        if piece.is_long and kind == "ensemble":
            ids, labels = self._members(cases, ids)
        elif piece.is_long and kind == "quantiles":
            ids, labels = Labels(ids, labels).take(slice(None))
        self._count(len(labels), piece.table)
        inner = {dim: labels.to_numpy()}
        if piece.is_long:
            array = self.frame.spread(values[:, 0], cases, ids, **inner)
        else:
            array = self.frame.spread(values, cases, **inner)
        if (
            kind == "categorical"
        ):  # a category that is not listed has no chance, if the rest have all
            array = array.where(array.notnull() | (abs(array.sum(dim) - 1) > 1e-6), 0.0)
        if (kind == "ensemble") == bool(self.vector):
            self._mention_gaps(name, array, dim, piece, rows, cases)
        arrays = (
            [array]
            if kind in _kinds.ID_DIMS
            else [one.drop_vars(dim) for one in array.transpose(dim, ...)]
        )
        ordered = bool(self.categories and self.categories.ordered)
        return build(name, kind, arrays, self.options, vector_dim=self.vector, ordered=ordered)

    def _members(self, cases: Array, ids: Array) -> tuple[Array, pd.Index]:
        """Number the members within each case, since every case may have labels of its own."""
        axes = [own[cases] for dim, own in self.frame.axes.items() if dim != self.vector]
        groups = joint(axes, len(cases))
        members = joint([groups, ids], len(cases))
        rows = first_rows(members)
        order = np.lexsort([ids[rows], groups[rows]])
        places = np.empty(len(rows), int)
        places[order] = np.arange(len(rows)) - np.searchsorted(
            groups[rows][order], groups[rows][order]
        )
        return places[members], pd.RangeIndex(places.max() + 1)

    def _count(self, width: int, table: Table) -> None:
        self.n_numbers += width * math.prod(self.frame.shape)
        if self.n_numbers > MOST_NUMBERS:
            raise InputError(
                f"With their gaps, the forecasts of {table} would hold more than {MOST_NUMBERS:,} "
                f"numbers: {width:,} for each of {math.prod(self.frame.shape):,} cases and each "
                "model. Read fewer at a time, with where=."
            )

    def _mention_gaps(
        self, name: str, array: xr.DataArray, dim: str, piece: Rows, rows: Array, cases: Array
    ) -> None:
        present, within = array.notnull().variable, self.vector or dim
        partial = present.any(within) & ~present.all(within)
        if not partial.any():
            return
        of_case = partial.any(dim) if self.vector else partial
        of_case = of_case.set_dims(
            dict(zip(self.frame.axes, self.frame.shape, strict=True))
        ).to_numpy()
        row = rows[np.argmax(np.atleast_1d(of_case[tuple(self.frame.axes.values())])[cases])]
        what = f"members of {show(name)}" if self.vector else f"forecasts of {show(name)}"
        self.options.account.caution(
            f"Of the {what}, {int(partial.sum()):,} lacked a {within} that others have, first in "
            f"{piece.table.place(row)}. They count as missing wherever it is needed. If they are "
            "of another target, read it apart with where=."
        )
