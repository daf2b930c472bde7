"""Decide what each column of a table is for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forecastverify._checks import InputError, show_some
from forecastverify.io import _kinds, _names, _titles
from forecastverify.io._kinds import ID_DIMS, OF_EVENTS, POINTS
from forecastverify.io._names import among, bare, first_of, lookup
from forecastverify.io._options import Options
from forecastverify.io._sheet import UNNAMED
from forecastverify.io._table import Table

_ID_NAMES = {
    "quantiles": _names.LEVEL,
    "ensemble": _names.MEMBER,
    "categorical": _names.CATEGORY,
    "cdf": _names.THRESHOLD,
}


@dataclass(frozen=True)
class Layout:
    """In a long table a forecast takes several rows, which the column `id` tells apart.

    In a wide one, `values` are its members, quantiles, categories, thresholds or parameters, with
    the `labels` that their titles give. Otherwise each of `values` is a forecast of its own.
    """

    kind: str
    values: tuple[str, ...]
    id: str | None = None
    labels: tuple[Any, ...] = ()
    obs: tuple[str, ...] = ()
    model: str | None = None
    unused: tuple[str, ...] = ()

    def columns(self) -> set[str]:
        return {*self.values, *self.obs, *self.unused, *filter(None, [self.id, self.model])}


def recognise(table: Table, known: Layout | None = None) -> Layout:
    """`known` is the layout of the forecasts in a format that fixes it."""
    options = table.options
    model = _one(table, "model_from") or first_of(_free(table), _names.MODEL)
    obs = _observations(table)
    names = [name for name in _free(table) if name not in (model, *obs)]
    found = [known] if known else _certain_layouts(_usual_layouts(table, names, obs), options)
    if options.forecast_from and not known:
        layout = _as_named(table, names, obs)
    elif fitting := [one for one in found if options.kind in (None, one.kind) or known]:
        kind = options.choose([one.kind for one in fitting])
        layout = next(one for one in fitting if one.kind == kind)
    else:
        layout = _by_default(table, names, obs)
    if layout.kind == "categorical" and not obs and not layout.id:
        obs = _titles.final_scores(names) if len(layout.values) == 3 else []
    layout = replace(layout, model=model, obs=tuple(obs))
    others = [name for one in found for name in (*one.values, one.id) if name]
    others += [*among(names, (*_names.VALUE, *_names.POINT)), *_names.of_observations(names)]
    kept = {*layout.columns(), *map(_names.tidy, options.cases_from)}
    return replace(layout, unused=tuple(dict.fromkeys(n for n in others if n not in kept)))


def _certain_layouts(layouts: Iterator[Layout], options: Options) -> list[Layout]:
    """Doubt about further columns does not matter once the forecast's are known."""
    found: list[Layout] = []
    try:
        found.extend(layouts)
    except InputError:
        if not (options.forecast_from or any(options.kind in (None, one.kind) for one in found)):
            raise
    return found


def _free(table: Table) -> list[str]:
    """The columns that no option has claimed."""
    options = table.options
    claimed = lookup(options.cases_from, table.names, "cases_from", str(table))
    claimed += lookup(options.forecast_from, table.names, "forecast_from", str(table))
    claimed += filter(None, [_one(table, "id_from"), _names.tidy(options.vector_dim or "")])
    return [name for name in table.names if name not in claimed]


def _one(table: Table, option: str) -> str | None:
    given = getattr(table.options, option)
    return given and lookup([given], table.names, option, str(table))[0]


def _observations(table: Table) -> list[str]:
    if table.options.obs_from:
        return lookup(table.options.obs_from, table.names, "obs_from", str(table))
    found = _names.of_observations(_free(table))
    if len(found) > 1:
        raise InputError(
            f"Any of the columns {table.titles(found)} of {table} could hold the observations. "
            "Name one with obs_from=."
        )
    return found


def _usual_layouts(table: Table, names: list[str], obs: list[str]) -> Iterator[Layout]:
    """Every way in which the usual names make a forecast, the richest first."""
    kind = table.options.kind
    value = first_of(names, (*_names.VALUE, *_names.PROBABILITY))
    if value and (long := _long(table, [value], names)):
        yield long
        return
    if len(members := _titles.matching(_titles.MEMBERS, names)) > 1:
        yield _wide("ensemble", [*_titles.matching(_titles.CONTROL, names), *members])
    if quantiles := _titles.matching(_titles.QUANTILES, names):
        yield _wide("quantiles", list(quantiles))
    family = kind if kind in _kinds.families() else _stated_family(table, names)
    if parameters := (
        _kinds.find_parameters(family, names) if family else _kinds.evident_normal(names)
    ):
        yield _wide(family or "normal", parameters)
    yield from _of_probabilities(table, names)
    for name in among(names, (*_names.VALUE, *_names.POINT)):
        if bare(name) in _names.VALUE and (kind in OF_EVENTS or _of_events(table, [name], obs)):
            yield Layout(kind if kind in OF_EVENTS else "binary", (name,))
        yield Layout(kind if kind == bare(name) else "point", (name,))


def _of_probabilities(table: Table, names: list[str]) -> Iterator[Layout]:
    kind, numbered = table.options.kind, list(_titles.matching(_titles.P_NUMBERS, names))
    of_verif = {"obs", "leadtime"} <= set(table.names) or {"obs", "fcst"} <= set(table.names)
    if numbered and (kind in ("cdf", "quantiles") or (of_verif and kind != "categorical")):
        yield _wide("quantiles" if kind == "quantiles" and not of_verif else "cdf", numbered)
        return
    single = first_of(names, _names.PROBABILITY)
    named = [name for name in _titles.matching(_titles.CATEGORIES, names) if name != single]
    chances = list(dict.fromkeys([*named, *numbered]))
    if (
        len(chances) > 1
        and kind != "binary"
        and (kind == "categorical" or _sum_to_1(table, chances))
    ):
        yield _wide("categorical", chances)
    elif single:
        yield Layout("binary", (single,))
    elif named and (kind == "binary" or not numbered):
        yield Layout("binary", tuple(named))
    elif numbered and not kind:
        raise InputError(
            f"The columns {table.titles(numbered)} of {table} may be percentiles, or probabilities "
            "of staying at or below thresholds. Pass kind='quantiles' or kind='cdf'."
        )


def _long(table: Table, values: list[str], names: list[str]) -> Layout | None:
    kind, given = table.options.kind, _one(table, "id_from")
    if kind in (*POINTS, "binary"):
        return None
    family = kind if kind in _kinds.families() else _stated_family(table, names)
    if parameter := (given if family else None) or first_of(names, _names.PARAMETER):
        return Layout(family or "", tuple(values), parameter)
    if given and kind:
        return Layout(kind, tuple(values), given)
    for candidate, vocabulary in _ID_NAMES.items():
        column = first_of([given] if given else names, vocabulary)
        # A threshold does not say on which side the event lies, and a category may be a product's.
        evident = candidate in ("quantiles", "ensemble") or (
            candidate == "categorical"
            and (bare(values[0]) in _names.PROBABILITY or bare(column) == "predictedlabel")
        )
        if column and (kind == candidate or (evident and not kind)):
            return Layout(candidate, tuple(values), column)
    if given:
        raise InputError(
            f"Say what id_from={given!r} names, with kind= as one of {show_some(_ID_NAMES)}."
        )
    return None


def _wide(kind: str, values: list[str]) -> Layout:
    labels: list[Any] = values
    if kind == "quantiles":
        labels = _titles.levels_in(values)
    elif kind == "cdf":
        labels = _titles.numbers_in(values, "thresholds")
    elif kind == "categorical":
        short = _titles.matching(_titles.CATEGORIES, values)
        short = _titles.matching(_titles.P_NUMBERS, values) | short
        labels = [short[name] for name in values] if len(short) == len(values) else values
    elif kind != "ensemble":
        labels = _kinds.parameters_of(kind)
    return Layout(kind, tuple(values), labels=tuple(labels))


def _as_named(table: Table, names: list[str], obs: list[str]) -> Layout:
    """The layout of the columns of `forecast_from`."""
    values = lookup(table.options.forecast_from, table.names, "forecast_from", str(table))
    kind = table.options.kind
    if long := _long(table, values, names):
        return long
    if kind is None:
        usual = [one for one in _usual_layouts(table, values, obs) if {*one.values} == {*values}]
        if usual:
            return usual[0]
        if len(values) == 1 or _of_events(table, values, obs):
            return Layout("binary" if _of_events(table, values, obs) else "point", tuple(values))
        raise InputError(
            f"Say what the columns {table.titles(values)} of {table} are, with kind= as "
            "'ensemble', 'quantiles', 'categorical', a family, or 'point' for a model each."
        )
    return _of_kind(table, kind, values)


def _of_kind(table: Table, kind: str, values: list[str]) -> Layout:
    if kind == "ensemble" and len(values) == 1:
        return Layout(kind, tuple(values))
    if kind in (*ID_DIMS, "cdf"):
        return _wide(kind, values)
    if kind in (*POINTS, "binary") or len(parameters := _kinds.parameters_of(kind)) == 1:
        return Layout(kind, tuple(values))
    if len(values) != len(parameters):
        raise InputError(
            f"A {kind} forecast needs {show_some(parameters)}, but the columns are "
            f"{table.titles(values)}. Name one for each, in order, with forecast_from=."
        )
    return _wide(kind, _kinds.find_parameters(kind, values) or values)


def _by_default(table: Table, names: list[str], obs: list[str]) -> Layout:
    """No usual name makes the forecast, so all the columns of other numbers do."""
    kind = table.options.kind
    if kind in _kinds.families():
        return _wide(kind, _kinds.require_parameters(kind, names, str(table)))
    if kind == "ensemble" and (value := first_of(names, _names.VALUE)):
        return Layout(kind, (value,))
    values = [
        name
        for name in names
        if bare(name) not in _names.USUAL and not name.startswith(UNNAMED)
        if (sample := table.sample(name)) is not None and sample.size
    ]
    if values and (kind or _of_events(table, values, obs)):
        return _of_kind(table, kind or "binary", values)
    raise InputError(
        f"No {f'{kind} ' if kind else ''}forecast was recognised in {table}, whose columns are "
        f"{table.titles(table.names, 24)}. Name those that hold it with forecast_from=, and say "
        "what they are with kind=."
    )


def _stated_family(table: Table, names: list[str]) -> str | None:
    column = first_of(names, _names.FAMILY)
    if column is None or table.options.kind:
        return None
    stated = table.labels(column).index
    if len(stated) != 1:
        raise InputError(
            f"The column {table.title(column)!r} of {table} names {show_some(stated)}. "
            f"Read one family at a time, as by where='{column}=normal'."
        )
    return _kinds.as_kind(str(stated[0]), column)


def _of_events(table: Table, values: list[str], obs: list[str]) -> bool:
    """Whether the outcomes are 0 and 1, and the forecasts mostly lie between."""
    if len(obs) != 1 or (outcomes := table.sample(obs[0])) is None or not outcomes.size:
        return False
    samples = [table.sample(name) for name in values]
    return set(outcomes) <= {0, 1} and any(
        sample is not None and sample.size and np.mean((sample >= 0) & (sample <= 1)) >= 0.75
        for sample in samples
    )


def _sum_to_1(table: Table, values: list[str]) -> bool:
    first = table.take(np.arange(len(table)) < 1000)
    if any(first.sample(name) is None for name in values):
        return False
    sums = np.sum([first.numbers(name) for name in values], axis=0)
    sums = sums[~np.isnan(sums)]
    return bool(sums.size) and any(abs(np.median(sums) / whole - 1) < 0.05 for whole in (1, 100))
