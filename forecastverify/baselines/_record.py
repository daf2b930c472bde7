"""The observations that a baseline draws on, and the cases that it must forecast."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some
from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.gathering import Chunks, chunks_of, gathered
from forecastverify._labels.inputs import as_numbers
from forecastverify._labels.lead_times import as_times
from forecastverify._labels.times import Times, holds_dates
from forecastverify._labels.valid_time import Schedule, observed_times
from forecastverify._labels.variables import as_dataset, naming, variable_of
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    Forecast,
    as_forecast,
    is_stored_forecast,
    variables_of,
)

Labelled: TypeAlias = xr.DataArray | xr.Dataset


class TimeNames(TypedDict, total=False):
    """As in `at_valid_time`."""

    init: Hashable | None
    lead: Hashable | None
    time: Hashable | None
    lead_unit: str | None


@dataclass(frozen=True, eq=False)
class Record:
    """`times` are the observations', in order, and `places` their positions along `dims`."""

    obs: Labelled
    dims: tuple[Hashable, ...]
    times: pd.Index
    places: Array
    schedule: Schedule
    # Those of the forecast, so that a block of the baseline meets one of the observations.
    chunks: Chunks

    @classmethod
    def of(
        cls, obs: Labelled, like: Forecast | Labelled, time: Hashable | None = None, **names: Any
    ) -> "Record":
        for name, given in (("obs", obs), ("like", like)):
            if not isinstance(given, Labelled if name == "obs" else Labelled | Forecast):
                raise InputError(
                    f"Expected labelled data for {name}, but got {type(given).__name__}. Pass the "
                    "observations by time, as xarray data, and then one forecast."
                )
        like = as_forecast(like) if is_stored_forecast(like) else like
        theirs = Times.of(obs.coords.variables)
        observed = observed_times(theirs, time)
        schedule = Schedule.of(like.coords.variables, observed, **names)
        times, places = _in_order(observed, theirs.is_arranged)
        _require_one_calendar(observed, schedule.valid)
        # The start and step of an analysis say nothing about the baseline.
        obs = obs.drop_vars([name for name in theirs.names if not theirs[name].ndim])
        obs = _like(obs, like, observed.dims, schedule)
        return cls(obs, observed.dims, times, places, schedule, chunks_of(like))

    def at(self, chosen: xr.Variable, whole: Hashable | None = None) -> Any:
        """The observations at these positions among `times`, and NaN at -1."""
        places = chosen.copy(data=np.append(self.places, -1).astype(np.int32)[chosen.data])

        def pick(array: xr.DataArray) -> xr.DataArray:
            if lacking := [dim for dim in self.dims if dim not in array.dims]:
                raise InputError(
                    f"The observations do not run along {show_some(lacking)}. Select the "
                    "variables that do."
                )
            array = array if array.dtype.kind in "biuf" else as_numbers(array, "the observations")
            found = gathered(array, self.dims, places, self.chunks, whole)
            return found.assign_coords(self.schedule.labels)

        if isinstance(self.obs, xr.DataArray):
            return pick(self.obs)
        arrays = {}
        for name, array in self.obs.items():
            with naming(name):
                arrays[name] = pick(array)
        return as_dataset(arrays)


def _in_order(observed: xr.Variable, may_repeat: bool) -> tuple[pd.Index, Array]:
    times = as_times(observed)
    repeats = times.notna() & times.duplicated()
    if repeats.any() and not may_repeat:
        raise InputError(
            f"The observations hold at {show(times[repeats][0])} more than once. A baseline needs "
            "them as one series along time, with any places along dimensions of their own."
        )
    usable = np.flatnonzero(times.notna() & ~repeats)
    if len(usable) < 2:
        raise InputError(
            f"The observations hold only at {show_some(times[usable])}. A baseline needs the "
            "record of other times too."
        )
    places = usable[times[usable].argsort()]
    return times[places], places


def _require_one_calendar(observed: xr.Variable, valid: xr.Variable) -> None:
    def kind(times: xr.Variable) -> str:
        labels = as_times(times).dropna()
        if not holds_dates(times):
            return "numbers" if labels.dtype.kind in "iuf" else "text"
        zone = " with a time zone" * bool(getattr(labels, "tz", None))
        return f"{getattr(labels[0], 'calendar', 'NumPy')} dates{zone}"

    if kind(observed) != kind(valid) or kind(valid) == "text":
        raise InputError(
            f"The observations' times are {kind(observed)}, and the forecast's are {kind(valid)}. "
            "Make both of them dates of one calendar, or both years."
        )


def _like(
    obs: Labelled, like: Forecast | Labelled, dims: tuple[Hashable, ...], schedule: Schedule
) -> Labelled:
    """The variables, places and levels that the forecast has."""
    if clash := [dim for dim in schedule.valid.dims if dim in obs.dims and dim not in dims]:
        raise InputError(
            f"The observations must run along their time, but they also have {show_some(clash)}, "
            "along which the forecast's times vary. Pass them as one series along time."
        )
    names = variables_of(like) if isinstance(like, Forecast) else getattr(like, "data_vars", None)
    if isinstance(obs, xr.Dataset) and names:
        obs = obs[[variable_of(obs, name, "the observations").name for name in names]]
    shared = [d for d in like.dims if d in obs.dims and d not in (*dims, *schedule.valid.dims)]
    ours, theirs = (
        Cases(owner, {dim: data.sizes[dim] for dim in shared}, _labels_along(data.coords, shared))
        for owner, data in (("the forecast", like), ("the record", obs))
    )
    take: Any = align(ours, theirs, join="inner")[1]
    return take(obs)


def _labels_along(coords: xr.Coordinates, dims: list[Hashable]) -> xr.Coordinates:
    others = [n for n, one in coords.items() if n not in coords.xindexes or one.dims[0] not in dims]
    return coords.to_dataset().drop_vars(others).coords
