"""The last observation, as a forecast for every lead."""

from typing import Unpack

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, require_count, show_some
from forecastverify._labels.lead_times import as_times
from forecastverify._numerics.arrays import Array
from forecastverify.baselines._record import Labelled, Record, TimeNames
from forecastverify.forecasts import Forecast, Point

_SHORTEST_MONTH = 28 * 86400


def persistence(
    obs: Labelled, like: Forecast | Labelled, *, lag: int | None = None, **names: Unpack[TimeNames]
) -> Point:
    """For each case, what was observed when the forecast started.

    Parameters
    ----------
    obs
        The record, by time.
    like
        A forecast, or its data. The result has its starts, leads, places and variables.
    lag
        How many steps of the record before the start the observation lies. Use 1 for a mean or a
        total that is labelled by the time at which it begins, since it is not known then.
        The default is 0. It is 1 if the forecast has no start, and so counts from the valid time;
        and for monthly or slower data whose period at the start is itself forecast, at lead 0.
    init, lead, time, lead_unit
        As for `at_valid_time`.

    Returns
    -------
    A `Point`. If nothing is observed exactly at the start, it is the last observation within one
    usual step of the record, or else NaN. It is also NaN where it would be the observation that
    it is scored on, as at a lead of 0 hours.

    Examples
    --------
    >>> obs = xr.DataArray([14.0, 14.5, 15.5, 15.0], {"time": [2001, 2002, 2003, 2004]})
    >>> hindcast = xr.DataArray(np.zeros((2, 2)), {"init": [2001, 2002], "lead": [1, 2]})
    >>> fv.baselines.persistence(obs, hindcast).values.values
    array([[14. , 14. ],
           [14.5, 14.5]])
    """
    if lag is not None:
        require_count("lag", lag, 0)
    record = Record.of(obs, like, with_starts=True, **names)
    valid, starts = record.schedule.valid, record.schedule.starts
    observed, ends, begins = (
        _elapsed(times, record.times)
        for times in (record.times, as_times(valid), as_times(valid if starts is None else starts))
    )
    step = np.median(np.diff(observed))
    if lag is None:
        is_slow = record.times.dtype.kind in "iuf" or step >= _SHORTEST_MONTH
        lag = int(starts is None or (is_slow and (ends == begins).any()))
    chosen = np.searchsorted(observed, begins, "right") - 1 - lag
    when = observed[chosen.clip(min=0)]
    # Months differ in length, and so do the days of a local clock.
    recent = begins - when < step * (1 + 1.04 * lag)
    usable = (chosen >= 0) & recent & (when < ends)
    if not usable.any():
        raise InputError(
            f"Nothing is left to persist: the record has {show_some(record.times)}, and the "
            f"forecast holds at {show_some(as_times(valid).unique())}. Pass the observations at "
            "its starts too. If it has no lead beyond 0, pass lag=1."
        )
    return Point(record.at(valid.copy(data=np.where(usable, chosen, -1).reshape(valid.shape))))


def _elapsed(times: pd.Index, observed: pd.Index) -> Array:
    """Numbers as they are, and dates as the seconds since the first observation."""
    if times.dtype.kind in "iuf":
        return times.to_numpy(float)
    return np.asarray(pd.to_timedelta(times - observed[0], unit="us").total_seconds())
