"""What a comparison reports about one group of cases."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._labels.blocks import with_whole_dims
from forecastverify.comparison._cases import STEP, average, count, steps
from forecastverify.comparison._inference import Outcome, Test
from forecastverify.comparison._multiple import (
    Adjustment,
    adjusted,
    confidence_set_p_values,
)


def means(cases: xr.Dataset, dims: list[Hashable], along: str | None, test: Test) -> xr.Dataset:
    result = xr.Dataset(
        {
            "score": average(cases, dims),
            "n": count(cases["score"].notnull(), dims),
            "n_dropped": count(cases["dropped"] == 1, dims),
            "n_infinite": count(abs(cases["score"]) == np.inf, dims),
        }
    )
    if along is None:
        return result
    series = steps(cases, along, dims)
    return result.assign(
        _outcome(series.assign(reference=0.0 * series["weight"]), test)[["lower", "upper"]]
    )


def paired_with(cases: xr.Dataset, reference: Hashable) -> xr.Dataset:
    """Each model's `score`, and the `reference`'s, on the cases that the two share."""
    scores, theirs = cases["score"], cases["score"].sel(model=reference, drop=True)
    shared = scores.notnull() & theirs.notnull()
    theirs = theirs.where(shared).transpose(*scores.dims)
    return cases.assign(score=scores.where(shared).variable, reference=theirs.variable)


def tests(cases: xr.Dataset, dims: list[Hashable], along: str, test: Test) -> xr.Dataset:
    series = steps(cases, along, dims)
    infinite = (abs(cases["score"]) == np.inf) | (abs(cases["reference"]) == np.inf)
    return _outcome(series, test).assign(
        n=count(series["weight"] > 0, [STEP]), n_infinite=count(infinite, dims)
    )


def as_one_family(p_values: xr.DataArray, adjust: Adjustment) -> xr.DataArray:
    values = p_values.data
    if p_values.chunks is None:
        return p_values.copy(data=adjusted(values, adjust))
    return p_values.copy(data=values.rechunk(-1).map_blocks(adjusted, adjust, meta=values._meta))


def relative_skills(cases: xr.Dataset, dims: list[Hashable]) -> xr.Dataset:
    scores = cases["score"].variable
    on_shared = [
        average(cases.assign(score=scores.where(scores.isel(model=rival).notnull())), dims)
        for rival in range(scores.sizes["model"])
    ]
    own = xr.Variable.concat([mean.variable for mean in on_shared], "rival").transpose(
        "rival", "model", ...
    )
    theirs = xr.Variable(own.dims, own.transpose("model", "rival", ...).data)
    met = own.notnull()
    # A rival with a mean of 0 or inf would send all others to inf or 0, and erase their order.
    telling = met & ~(_is_extreme(theirs) & ~_is_extreme(own))
    met = telling | (met & (telling.sum("rival") < 2))
    with np.errstate(all="ignore"):
        # Equal means are a tie, even at 0 or infinity.
        ratios = own.where(own != theirs, 1.0) / theirs.where(own != theirs, 1.0)
        rivals = met.sum("rival")
        # A model that met nobody else has not tied with the field.
        rivals = rivals.where(rivals >= min(2, len(on_shared)))
        skill = (ratios.where(met, 1.0) ** (1 / rivals)).prod("rival", skipna=False)
    return xr.Dataset({"relative_skill": skill.where(rivals.notnull())}, on_shared[0].coords)


def _is_extreme(means: xr.Variable) -> xr.Variable:
    return (means == 0) | (means == np.inf)


def confidence_sets(cases: xr.Dataset, dims: list[Hashable], along: str, test: Test) -> xr.Dataset:
    series = steps(cases, along, dims)
    weight = series["weight"].isel(model=0, drop=True)
    p_value = xr.apply_ufunc(
        partial(confidence_set_p_values, test=test),
        series["score"],
        weight,
        input_core_dims=[["model", STEP], [STEP]],
        output_core_dims=[["model"]],
        vectorize=True,
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"allow_rechunk": True},
    )
    return xr.Dataset(
        {
            "included": ~(p_value <= round(1 - test.level, 12)),
            "p_value": p_value,
            "score": average(cases, dims),
            "n": count(series["weight"] > 0, [STEP]),
        }
    )


def _outcome(series: xr.Dataset, test: Test) -> xr.Dataset:
    arrays = [series[name] for name in ("score", "reference", "weight")]
    stacked = xr.apply_ufunc(
        test,
        *(
            array.copy(deep=False, data=with_whole_dims(array.variable, [STEP]).data)
            for array in arrays
        ),
        input_core_dims=[[STEP]] * 3,
        output_core_dims=[["quantity of the outcome"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={
            "allow_rechunk": True,
            "output_sizes": {"quantity of the outcome": len(Outcome._fields)},
        },
    )
    return xr.Dataset({name: stacked[..., place] for place, name in enumerate(Outcome._fields)})
