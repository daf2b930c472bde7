"""The forecasts' numbers in each row of a table, and what each number stands for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, show_some
from forecastverify._numerics.arrays import Array
from forecastverify.io import _kinds
from forecastverify.io._categories import Categories
from forecastverify.io._labels import Labels
from forecastverify.io._layout import Layout
from forecastverify.io._numbers import Role
from forecastverify.io._outcomes import Outcomes
from forecastverify.io._parts import Part
from forecastverify.io._table import Table


@dataclass(frozen=True)
class Rows:
    """`values` is rows by columns. `ids` labels its rows if long, and its columns if wide."""

    table: Table
    layout: Layout
    values: Array
    ids: Labels

    @classmethod
    def of(cls, part: Part, outcomes: Outcomes, categories: Categories | None) -> "Rows":
        table, layout = part
        values = np.column_stack(
            [table.numbers(name, _role(layout.kind)) for name in layout.values]
        )
        if (empty := np.isnan(values).all(axis=1)).all():
            raise InputError(
                f"{table} has no forecast: every cell of {table.titles(layout.values)} is missing."
            )
        if empty.any():
            table.options.account.note(
                f"Missing forecasts, which were left out: {empty.sum():,}, the first in "
                f"{table.place(np.argmax(empty))}."
            )
            table, values = table.take(~empty), values[~empty]
        if layout.id:
            layout, ids = _long_ids(table, layout, layout.id, outcomes)
            return cls(table, layout, values, ids)
        labels = pd.Index(layout.labels or [0])
        if layout.kind == "ensemble":
            labels = pd.RangeIndex(len(labels))
        elif categories:
            placed = np.full((len(table), len(categories.labels)), np.nan)
            placed[:, categories.of_titles(layout.labels)] = values
            values, labels = placed, categories.labels
        return cls(table, layout, values, Labels(np.zeros(len(table), np.int32), labels))

    @property
    def lacks_ids(self) -> bool:
        """Whether the rows are samples that nothing numbers."""
        return self.layout.kind == "ensemble" and not (self.layout.id or self.layout.labels)

    @property
    def is_long(self) -> bool:
        return bool(self.layout.id) or self.lacks_ids


def _role(kind: str) -> Role:
    if kind in ("categorical", *_kinds.OF_EVENTS):
        return "probability"
    return "amount" if kind in (*_kinds.ID_DIMS, *_kinds.POINTS, "normal") else "other"


def _long_ids(table: Table, layout: Layout, name: str, outcomes: Outcomes) -> tuple[Layout, Labels]:
    if layout.kind == "quantiles":
        return layout, _levels(table, name)
    ids = table.labels(name)
    table.require(name, ids.codes >= 0, "leaves the forecast's value without a label. Fill it in.")
    if layout.kind == "ensemble":
        return layout, ids
    if outcomes.categories is not None:
        places = outcomes.positions(table, name)
        table.require(name, ~np.isnan(places), "is not a category. Correct it.")
        return layout, Labels(places.astype(np.int32), outcomes.categories)

    given, owner = (
        [str(label) for label in ids.index],
        f"the column {table.title(name)!r} of {table}",
    )
    if not (layout.kind or _kinds.evident_normal(given)):
        raise InputError(f"Name the family with kind=, since {owner} has {show_some(given, 12)}.")
    kind = layout.kind or "normal"
    wanted = _kinds.require_parameters(kind, given, owner)
    codes = pd.Index(wanted).get_indexer(given)[ids.codes]
    table.require(name, codes >= 0, f"is no parameter of a {kind}. Leave it out with where=.")
    return replace(layout, kind=kind), Labels(codes, pd.Index(wanted))


def _levels(table: Table, name: str) -> Labels:
    # Levels that were computed, such as 0.15000000000000002, are those that were typed.
    codes, levels = Labels.of(np.round(table.numbers(name), 12))
    if "percent" in name and levels.max() >= 1:
        levels = pd.Index(np.round(levels / 100, 12))
    table.require(
        name,
        np.append((levels > 0) & (levels < 1), False)[codes],
        "is not a quantile level, between 0 and 1. Write 0.05 or 5%, name the column "
        f"'percentile', or leave the row out with where='{name}>0' and where='{name}<1'.",
    )
    return Labels(codes, levels)
