"""Bring tables of any layout to one form: rows that name their model and hold its numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from forecastverify._checks import InputError, show, show_some
from forecastverify.io import _hub, _kinds, _names
from forecastverify.io._conditions import Condition
from forecastverify.io._labels import joint, n_distinct
from forecastverify.io._layout import Layout, recognise
from forecastverify.io._options import Options
from forecastverify.io._sheet import TEXT, Column, Sheet
from forecastverify.io._table import Table

MODEL, THRESHOLD, VARIABLE = "model", "threshold", "variable"
# No tidy name begins with a space.
_VALUE, _OBS, _GIVEN_NAME, _PART = " value", " obs", " name", " part"
_WORDS = {
    "ensemble": "ensemble members",
    "binary": "probabilities of an event",
    "categorical": "probabilities of categories",
    "cdf": "probabilities of staying at or below each threshold",
    "quantiles": "quantiles",
}


class Part(NamedTuple):
    """Rows of one layout. They have the column `MODEL`, and each holds a piece of one forecast."""

    table: Table
    layout: Layout


def named(sheet: Sheet, name: str) -> Sheet:
    return sheet.with_constant(_GIVEN_NAME, name)


def as_parts(sheets: Sequence[Sheet], options: Options) -> list[Part]:
    for sheet in sheets:
        if not len(sheet):
            raise InputError(f"{sheet.origin} has a header but no rows. Leave it out.")
    table, later = Table(map(_hub.as_hubverse, sheets), options).where(options.where)
    alike: dict[tuple[str, ...], list[Sheet]] = {}
    for sheet in table.sheets:
        alike.setdefault(() if _hub.is_hub(sheet) else (*sorted(sheet.columns),), []).append(sheet)

    by_layout: dict[Layout, list[Sheet]] = {}
    for columns, own in alike.items():
        table, known = Table(own, options), None
        if not columns:
            options.require_unused(("forecast_from", "id_from"), "a hub, whose columns are fixed")
            table, known = _hub.one_output_type(table)
        layout = recognise(table.map(lambda sheet: sheet.without(_GIVEN_NAME)), known)
        _describe(table, layout)
        table, layout = _one_forecast_a_row(_with_models(table, layout), layout)
        by_layout.setdefault(layout, []).extend(table.sheets)

    return _selected(by_layout, later, options)


def _selected(
    by_layout: dict[Layout, list[Sheet]], conditions: list[Condition], options: Options
) -> list[Part]:
    """Apply the conditions on columns that have only now been made, such as the model's."""
    layouts = list(by_layout)
    numbered = [
        sheet.with_constant(_PART, str(number))
        for number, layout in enumerate(layouts)
        for sheet in by_layout[layout]
    ]
    kept: dict[Layout, list[Sheet]] = {}
    for sheet in Table(numbered, options).where(conditions)[0].sheets:
        layout = layouts[int(sheet.columns[_PART].values[0])]
        kept.setdefault(layout, []).append(sheet.without(_PART))
    return [Part(Table(own, options), layout) for layout, own in kept.items()]


def _describe(table: Table, layout: Layout) -> None:
    what = _WORDS.get(layout.kind, "point forecasts")
    if layout.kind not in (*_WORDS, *_kinds.POINTS):
        what = f"parameters of a {layout.kind or 'normal'} distribution"
    told = [f"{what} in {table.titles(layout.values)}"]
    if layout.id:
        told[0] += f", by {table.title(layout.id)!r}"
    elif layout.labels and layout.kind not in ("ensemble", "categorical"):
        told[0] += f", as {show_some(layout.labels)}"
    if layout.model:
        told.append(f"models in {table.title(layout.model)!r}")
    if layout.obs:
        told.append(f"observations in {table.titles(layout.obs)}")
    if layout.unused:
        told.append(f"not used: {table.titles(layout.unused)}")
    table.options.account.note(f"{table}: {len(table):,} rows; {'; '.join(told)}.")


def _with_models(table: Table, layout: Layout) -> Table:
    """A name that the user gave comes first, then a column, then the name of the file."""
    by_file = _files_are_models(table, layout)

    def with_model(sheet: Sheet) -> Sheet:
        given = sheet.columns.get(_GIVEN_NAME)
        sheet = sheet.without(_GIVEN_NAME, *layout.unused)
        if layout.model in sheet.columns:
            sheet = sheet.renamed(layout.model, MODEL)
            several = len(set(sheet.columns[MODEL].as_text().values)) > 1
            if given is None or several:
                return sheet if given is None else _with_name(sheet, f"{given.values[0]}: ")
        name = _hub.model_in(sheet.stem) or (sheet.stem if by_file else table.sheets[0].stem)
        name = name if given is None else given.values[0]
        return sheet.with_constant(MODEL, name)

    return table.map(with_model)


def _with_name(sheet: Sheet, before: str = "", after: str = "") -> Sheet:
    models = sheet.columns[MODEL].as_text()
    names = np.array([f"{before}{name}{after}" for name in models.values.tolist()], TEXT)
    return sheet.assign(**{MODEL: replace(models, values=names)})


def _files_are_models(table: Table, layout: Layout) -> bool:
    """Files that mostly repeat each other's cases are rivals. Otherwise they are pieces of one."""
    plain = [s for s in table.sheets if not (_hub.model_in(s.stem) or _GIVEN_NAME in s.columns)]
    if layout.model or len(plain) < 2:
        return False
    table = Table(plain, table.options)
    numbers = {*layout.values, *layout.obs, *layout.unused}
    names = [name for name in table.names if name not in numbers]
    usual = [
        name for name in names if _names.bare(name) in _names.USUAL or table.sample(name) is None
    ]
    rows = joint((table.labels(name).codes for name in usual or names), len(table))
    sizes = [n_distinct(rows[span]) for _, span in table.spans()]
    rivals = sum(sizes) - n_distinct(rows) >= (sum(sizes) - max(sizes)) / 2
    if rivals and len({sheet.stem for sheet in plain}) < len(plain):
        raise InputError(
            f"The files {show_some(sheet.origin for sheet in plain)} have cases in common, and "
            "their names do not tell them apart. Name each one's model."
        )
    table.options.account.note(
        "The files have cases in common, so each was taken as a model."
        if rivals
        else f"The files have different cases, so they were taken as one model, {plain[0].stem!r}."
    )
    return rivals


def _one_forecast_a_row(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """Stack the columns that are forecasts in their own right: models, variables or thresholds."""
    plain = replace(layout, model=MODEL, unused=())
    values, obs = layout.values, layout.obs
    if layout.kind == "cdf" and not layout.labels:
        if not layout.id:
            raise InputError(f"Name the column of {table} that has the thresholds, with id_from=.")
        return table.map(lambda s: s.renamed(layout.id, THRESHOLD) if layout.id else s), replace(
            plain, id=None
        )
    if len(obs) > 1 and not (layout.kind == "categorical" and len(obs) == 2):
        if len(obs) != len(values) or layout.labels:
            raise InputError(
                f"obs_from= names {table.titles(obs)}, for forecasts in {table.titles(values)}. "
                "Name one column, or one for each column that is a forecast by itself."
            )
    elif layout.kind != "cdf" and (layout.labels or len(values) == 1):
        return table, plain

    several = len(table.labels(MODEL).index) > 1

    def piece(sheet: Sheet, number: int) -> Sheet:
        column = sheet.columns[values[number]]
        own = sheet.without(*values).assign(**{_VALUE: column})
        if layout.kind == "cdf":
            return own.with_constant(THRESHOLD, layout.labels[number])
        if len(obs) > 1:
            observed: Column = sheet.columns[obs[number]]
            own = own.without(*obs).assign(**{_OBS: observed})
            return own.with_constant(VARIABLE, observed.title)
        if several:
            return _with_name(own, after=f": {column.title}")
        return own.with_constant(MODEL, column.title)

    if len(obs) > 1 and VARIABLE in table.names:
        raise InputError(
            f"The pairs of columns need the name {show(VARIABLE)}. Rename that column."
        )
    pieces = [piece(sheet, number) for number in range(len(values)) for sheet in table.sheets]
    stacked = replace(plain, values=(_VALUE,), labels=(), obs=(_OBS,) if len(obs) > 1 else obs)
    return Table(pieces, table.options), stacked
