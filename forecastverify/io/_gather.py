"""Send each source to its reader, and bring the forecasts and observations together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from forecastverify._checks import InputError, show, show_some
from forecastverify._labels.units import units_of
from forecastverify.forecasts import Forecast
from forecastverify.io import _datasets, _hub, _names, _times, _verifying
from forecastverify.io._build import at_or_below
from forecastverify.io._contents import Contents
from forecastverify.io._from_arrays import from_arrays
from forecastverify.io._from_tables import from_tables
from forecastverify.io._options import Options
from forecastverify.io._parts import MODEL, THRESHOLD, as_parts, named
from forecastverify.io._sheet import Sheet
from forecastverify.io._sources import Item, as_sheets, find_items
from forecastverify.io._table import Table

_FOR_TABLES = ("cases_from", "duplicates")

Observed = Table | xr.Dataset | None
Found = tuple[dict[str, Forecast], xr.DataArray | None]


def gather(source: Any, obs: Any, options: Options) -> Contents:
    items = find_items(source, options)
    roots = {_hub.root_of(item.data) for item in items if isinstance(item.data, Path)} - {None}
    root = roots.pop() if len(roots) == 1 else None
    if obs is None and root:
        obs = _target_data(root, options)
    of_obs = [] if obs is None else find_items(obs, options)
    files = [item.data for item in (*items, *of_obs) if isinstance(item.data, Path)]
    if any(item.model for item in of_obs):
        raise InputError("The observations belong to no model. Pass them as a path or a list.")

    names: set[str] = {MODEL}
    tables, arrays = ([item for item in items if item.is_table == side] for side in (True, False))
    found: list[Found] = []
    observed = _observed(of_obs, options)
    if tables:
        found.append(_from_tables(tables, observed, root, options, names, files))
    else:
        options.require_unused(_FOR_TABLES, "netCDF and Zarr, whose dimensions tell cases apart")
    if arrays:
        found += _from_datasets(
            arrays, observed, " and ".join(map(str, of_obs[:2])), options, names
        )
    _require_known_names(options, names | set(map(str, getattr(observed, "coords", ()))), observed)

    forecasts: dict[str, Forecast] = {}
    for own, _ in found:
        if twice := own.keys() & forecasts.keys():
            raise InputError(f"Two sources have a model {show_some(twice)}. Name each one's model.")
        forecasts |= own
    merged = _merged([one for _, one in found if one is not None])
    if merged is None:
        options.account.note("No observations were found. Pass obs=, or name them with obs_from=.")
    return Contents(forecasts, merged, "\n".join(options.account.lines), tuple(files))


def _target_data(root: Path, options: Options) -> list[Path] | None:
    found = _hub.target_data(root)
    if len(found) > 1:
        options.account.note(f"The hub has the observations {show_some(map(str, found))}.")
    return found if len(found) == 1 else None


def _observed(items: Sequence[Item], options: Options) -> Observed:
    if not items:
        return None
    if not any(item.is_table for item in items):
        return _datasets.joined(_datasets.open_all(items, options), "the observations")
    if not all(item.is_table for item in items):
        raise InputError(f"The observations mix tables and arrays: {show_some(map(str, items))}.")
    sheets = as_sheets(items, options)
    if not any(map(len, sheets)):
        raise InputError(f"{items[0]} has a header but no observations.")
    return Table(sheets, options)


def _from_tables(
    items: Sequence[Item],
    observed: Observed,
    root: Path | None,
    options: Options,
    names: set[str],
    files: list[Path],
) -> Found:
    sheets = [
        named(sheet, item.model) if item.model else sheet
        for item, sheet in zip(items, as_sheets(items, options), strict=True)
    ]
    own = options if observed is None else replace(options, obs_from=())
    parts = as_parts(sheets, own)
    columns = {
        name for one in (*sheets, *(p.table.sheets[0] for p in parts)) for name in one.columns
    }
    of_hub = any(_hub.is_hub(_hub.as_hubverse(sheet)) for sheet in sheets)
    names |= columns | ({_hub.OUTPUT_TYPE} if of_hub else set())
    if isinstance(observed, xr.Dataset):
        array = _verifying.observed_variable(observed, (), "the observations", options)
        if unit := units_of(array):
            options.account.measured_in(unit, f"the observations' {array.name!r}")
        rows = array.to_dataframe(" obs").reset_index().rename(columns={" obs": "observed"})
        observed = Table(
            [Sheet.of_frame("the observations", "", rows)], replace(options, obs_from=())
        )
    if observed is not None:
        observed = _selected(observed, columns)
    scales = []
    tasks = root and root / "hub-config" / "tasks.json"
    if (
        tasks
        and tasks.is_file()
        and parts[0].layout.kind == "categorical"
        and not options.categories
    ):
        scales = _hub.ordinal_scales(tasks)
        files.append(tasks)
    return from_tables(parts, observed, scales, of_hub)


def _selected(observed: Table, of_forecasts: set[str]) -> Table:
    """Conditions on what the forecasts have act through them."""
    own = [one for one in observed.options.where if _names.tidy(one.name) not in of_forecasts]
    return observed.where(own)[0]


def _from_datasets(
    items: Sequence[Item], observed: Observed, owner: str, options: Options, names: set[str]
) -> Iterator[Found]:
    for name, origin, whole in _by_model(items, options):
        names |= set(map(str, (*whole.coords, *whole.dims)))
        data = _times.with_stated_time(_datasets.selected(whole, options), options)
        forecasts, kind, variables, obs = from_arrays(data, name, origin, options, observed is None)
        first = next(iter(forecasts.values()))
        if isinstance(observed, Table):
            for model, forecast in forecasts.items():
                if forecast.units:
                    options.account.measured_in(forecast.units, f"the forecast {show(model)}")
            obs = _verifying.from_table(_selected(observed, names), first, kind)
        elif observed is not None:
            own = replace(options, where=tuple(c for c in options.where if c.name not in names))
            chosen = _datasets.selected(observed, own)
            obs = _verifying.observed_variable(chosen, variables, owner, options)
        if obs is not None and not isinstance(observed, Table):
            obs = _verifying.arranged(obs, first, options, apart=observed is not None)
        if obs is not None and kind == "cdf":
            obs = at_or_below(obs, first.coords[THRESHOLD])
        sizes = ", ".join(f"{dim} ({size:,})" for dim, size in first.sizes.items())
        options.account.note(f"Models: {show_some(forecasts, 12)}. Cases by {sizes or 'nothing'}.")
        yield _wanted(forecasts, options, MODEL in whole.coords), obs


def _wanted(forecasts: dict[str, Forecast], options: Options, done: bool) -> dict[str, Forecast]:
    if not done and any(condition.name == MODEL for condition in options.where):
        raise InputError("where= selects models only along a dimension 'model'. Name fewer files.")
    return forecasts


def _by_model(items: Sequence[Item], options: Options) -> Iterator[tuple[str, str, xr.Dataset]]:
    """The name, the origin and the data of each model's files."""
    groups: dict[str | None, list[tuple[Item, xr.Dataset]]] = {}
    for item, data in zip(items, _datasets.open_all(items, options), strict=True):
        groups.setdefault(item.model, []).append((item, data))
    for model, group in groups.items():
        datasets, first = [data for _, data in group], group[0][0]
        within = _names.among(map(str, datasets[0].coords), (*_names.MEMBER, *_names.LEVEL))
        if _datasets.share_cases(datasets, within):
            if model:
                raise InputError(
                    f"The files of {show(model)} repeat each other's cases. Name fewer."
                )
            options.account.note("The files have cases in common, so each was taken as a model.")
            yield from ((item.stem, str(item), data) for item, data in group)
        else:
            origin = str(first) + f" and {len(group) - 1} more" * (len(group) > 1)
            yield model or first.stem, origin, _datasets.joined(datasets, origin)


def _require_known_names(options: Options, names: set[str], observed: Observed) -> None:
    names = names | set(observed.names if isinstance(observed, Table) else ())
    for condition in options.where:
        if condition.name not in names and _names.tidy(condition.name) not in names:
            listed = show_some(sorted(name for name in names if name[0] != " "), 24)
            raise InputError(f"{condition} names nothing in the input, which has {listed}.")


def _merged(observations: Sequence[xr.DataArray]) -> xr.DataArray | None:
    if len(observations) < 2:
        return observations[0] if observations else None
    first, *others = observations
    if all(first.equals(one) for one in others):
        return first
    try:
        if any(set(one.dims) != set(first.dims) for one in others):
            raise ValueError(f"their dimensions are {show_some(one.dims for one in observations)}")
        named_alike = [one.rename("obs") for one in observations]
        return xr.merge(named_alike, compat="no_conflicts", join="outer", combine_attrs="override")[
            "obs"
        ]
    except ValueError as error:
        raise InputError(
            f"The sources' observations disagree ({error}). Give the cases the same dimensions, "
            "and pass one set of observations as obs=."
        ) from None
