"""Make the forecast object, once its numbers have their labels."""

from collections.abc import Sequence

import xarray as xr

from forecastverify._checks import InputError, show
from forecastverify.forecasts import Binary, Categorical, Ensemble, Forecast, Point, Quantiles
from forecastverify.io._kinds import ID_DIMS, OF_EVENTS, POINTS, families, parameters_of
from forecastverify.io._options import Options


def build(
    model: str,
    kind: str,
    arrays: Sequence[xr.DataArray],
    options: Options,
    *,
    vector_dim: str | None = None,
    ordered: bool = False,
) -> Forecast:
    """From one array, which has the dimension of `ID_DIMS` if the kind has one, or a family's."""
    if vector_dim and kind != "ensemble":
        raise InputError(f"vector_dim= is for ensembles, and {show(model)} is of kind {kind!r}.")
    try:
        if kind == "ensemble":
            return Ensemble(arrays[0], ID_DIMS[kind], fair=options.fair, vector_dim=vector_dim)
        if kind == "quantiles":
            return Quantiles(arrays[0], ID_DIMS[kind], crossing=options.crossing)
        if kind == "categorical":
            return Categorical(arrays[0], ID_DIMS[kind], ordered=ordered)
        if kind in OF_EVENTS:
            return Binary(arrays[0])
        if kind in POINTS:
            return Point(arrays[0])
        return families()[kind](**dict(zip(parameters_of(kind), arrays, strict=True)))
    except InputError as error:
        raise InputError(f"In the forecast {show(model)}: {error}") from None


def at_or_below(obs: xr.DataArray, thresholds: xr.DataArray) -> xr.DataArray:
    """The events of which a cdf gives the probabilities."""
    return (obs <= thresholds.astype(obs.dtype)).where(obs.notnull()).drop_attrs(deep=False)
