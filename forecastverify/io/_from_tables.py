"""From the rows of tables to forecasts and observations along labelled dimensions."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Forecast
from forecastverify.io import _kinds
from forecastverify.io._build import at_or_below
from forecastverify.io._categories import find_categories
from forecastverify.io._frame import Frame
from forecastverify.io._hub import ORACLE
from forecastverify.io._join import OCCURRENCE, observations_for
from forecastverify.io._keys import Keys, find_keys
from forecastverify.io._labels import Labels, first_rows, joint
from forecastverify.io._names import among, lookup
from forecastverify.io._outcomes import Outcomes, one_for_each
from forecastverify.io._parts import MODEL, THRESHOLD, Part
from forecastverify.io._pivot import Pivot
from forecastverify.io._rows import Rows
from forecastverify.io._table import Table


def from_tables(
    parts: Sequence[Part], observed: Table | None, scales: Sequence[Sequence[str]], hub: bool
) -> tuple[dict[str, Forecast], xr.DataArray | None]:
    """`scales` has the ordered categories of a hub."""
    options, kinds = parts[0].table.options, [layout.kind for _, layout in parts]
    sorts = {kind if kind in ("categorical", *_kinds.OF_EVENTS) else "" for kind in kinds}
    if len(sorts) > 1:
        raise InputError(
            f"The tables hold forecasts of the kinds {show_some(dict.fromkeys(kinds))}, which have "
            "different observations. Choose one with kind=."
        )
    categories = find_categories(parts, scales) if "categorical" in kinds else None
    outcomes = Outcomes(kinds[0], categories.labels if categories else None)
    pieces = [Rows.of(part, outcomes, categories) for part in parts]
    table = Table((sheet for piece in pieces for sheet in piece.table.sheets), options)
    models = table.labels(MODEL)
    table.require(MODEL, models.codes >= 0, "leaves the row without a model. Fill it in.")

    roles = {name for piece in pieces for name in piece.layout.columns()}
    names = [name for name in table.names if name not in roles]
    long = any(piece.is_long for piece in pieces)
    ids = np.concatenate([piece.ids.codes for piece in pieces])
    keys = find_keys(table, names, models.codes, ids if long else None, hub)
    keys, ids, kept = _without_duplicates(table, keys, models.codes, ids, pieces)
    vector = next(
        iter(lookup(filter(None, [options.vector_dim]), names, "vector_dim", str(table))), None
    )
    frame = Frame.of(keys, len(table), vector)

    forecasts: dict[str, Forecast] = {}
    pivot = Pivot(frame, options, vector, categories)
    for name, piece, rows, at in _by_model(pieces, models, kept):
        if name in forecasts:
            raise InputError(
                f"The model {show(name)} is in tables of different layouts, such as {piece.table}. "
                "Give them the same columns, or name each one's model."
            )
        forecasts[name] = pivot.forecast(name, piece, rows, frame.case_of_row[at], ids[at])
    _describe(frame, keys, forecasts, table)

    values = _observations(pieces, observed, outcomes, frame, table, kept)
    if values is None:
        return forecasts, None
    if unobserved := np.isnan(values).sum():
        options.account.note(f"{unobserved:,} of {len(frame):,} cases have no observation.")
    obs = frame.spread(outcomes.as_observed(values), np.arange(len(frame))).rename("obs")
    of_oracle = ORACLE in (observed or table).names
    return forecasts, at_or_below(obs, obs[THRESHOLD]) if "cdf" in kinds and not of_oracle else obs


def _without_duplicates(
    table: Table, keys: Keys, models: Array, ids: Array, pieces: Sequence[Rows]
) -> tuple[Keys, Array, Array]:
    """The keys and ids, with repeats numbered where they are wanted, and the rows to keep."""
    options, kept = table.options, np.ones(len(table), bool)
    rows = joint([models, *(own.codes for own in keys.identifying.values()), ids], len(table))
    if rows.max() + 1 == len(table):
        return keys, ids, kept
    earlier = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    bare_members = np.concatenate([np.full(len(p.table), p.lacks_ids) for p in pieces])
    ids, repeats = np.where(bare_members, earlier, ids), (earlier > 0) & ~bare_members
    unlabelled = not keys.identifying and not any(piece.is_long for piece in pieces)
    if not repeats.any():
        return keys, ids, kept
    if options.duplicates == "keep" or (unlabelled and options.duplicates == "raise"):
        numbered = {**keys.identifying, OCCURRENCE: Labels.of(earlier * ~bare_members)}
        return keys._replace(identifying=numbered), ids, kept
    if options.duplicates == "raise":
        row = np.argmax(repeats)
        raise InputError(
            f"{table.place(row)} repeats {table.place(first_rows(rows)[rows[row]])}: it has the "
            f"same {table.titles([MODEL, *keys.identifying], 12)}. If another column tells them "
            "apart, name all that do with cases_from=. If the rows are samples, pass "
            "kind='ensemble'. Or pass duplicates= as 'first', 'last' or 'keep'."
        )
    kept = ~pd.Series(rows).duplicated(options.duplicates).to_numpy() | bare_members
    options.account.note(
        f"Left out {(~kept).sum():,} repeated rows, for the {options.duplicates} of each."
    )
    return keys, ids, kept


def _by_model(
    pieces: Sequence[Rows], models: Labels, kept: Array
) -> Iterator[tuple[str, Rows, Array, Array]]:
    """Each model's rows: within their piece, and within all."""
    start = 0
    for piece in pieces:
        span = slice(start, start + len(piece.table))
        rows = np.flatnonzero(kept[span])
        for code, own in pd.Series(rows).groupby(models.codes[span][rows]):
            yield str(models.index[code]), piece, own.to_numpy(), own.to_numpy() + start
        start = span.stop


def _describe(frame: Frame, keys: Keys, forecasts: dict[str, Forecast], table: Table) -> None:
    note = table.options.account.note
    sizes = ", ".join(f"{name} ({len(frame.labels[name].index):,})" for name in frame.keys)
    listed = "" if list(frame.axes) == frame.keys else f", listed along {next(iter(frame.axes))!r}"
    coords = [name for name in frame.labels if name not in frame.keys]
    note(f"Models: {show_some(forecasts, 12)}.")
    note(
        f"{len(frame):,} case{'s' * (len(frame) > 1)}{f' by {sizes}' * bool(sizes)}{listed}"
        f"{f'; coordinates: {show_some(coords, 12)}' * bool(coords)}."
    )
    if unused := [name for name in keys.others if name not in coords]:
        if among(unused, ("weight", "weights")):
            table.options.account.caution(
                "The weights vary within a case, and were not used. To weight members, pass them "
                "to Ensemble yourself."
            )
        note(f"Not used, being empty or not constant in a case: {table.titles(unused, 12)}.")


def _observations(
    pieces: Sequence[Rows],
    observed: Table | None,
    outcomes: Outcomes,
    frame: Frame,
    table: Table,
    kept: Array,
) -> Array | None:
    if observed is not None:
        return observations_for(frame.labels, frame.keys, outcomes, observed)
    columns = [name for piece in pieces for name in piece.layout.obs]
    if not columns:
        return None
    values = np.concatenate(
        [
            outcomes.in_rows(piece.table, piece.layout.obs, piece.layout.id)
            if piece.layout.obs
            else np.full(len(piece.table), np.nan)
            for piece in pieces
        ]
    )
    remedy = (
        f"The cases are told apart by {table.titles(frame.keys, 12)}. Correct it, or name all the "
        "columns that tell them apart with cases_from=."
    )
    return one_for_each(
        np.where(kept, values, np.nan), frame.case_of_row, table, columns[0], remedy
    )
