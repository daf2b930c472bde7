"""What a comparison reports about each pool of cases."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import xarray as xr

from forecastverify._numerics.arrays import Array
from forecastverify.comparison._cases import Pool, is_infinite
from forecastverify.comparison._inference import Outcome, Test
from forecastverify.comparison._multiple import Adjustment, adjusted, confidence_set_p_values
from forecastverify.comparison._series import Series

_RIVAL = "rival of a model"


def means(pool: Pool, along: str | None, test: Test) -> xr.Dataset:
    result = {
        "score": pool.mean(pool["score"]),
        "n": pool.count(pool["score"].notnull()),
        "n_dropped": pool.count(pool["dropped"]),
        "n_infinite": pool.count(is_infinite(pool["score"])),
    }
    if along is not None:
        outcome = Series.of(pool, along).summarise(partial(_against_zero, test), Outcome._fields)
        result |= {bound: outcome[bound] for bound in ("lower", "upper")}
    return pool.labelled(result)


def paired_with(cases: xr.Dataset, reference: Hashable) -> xr.Dataset:
    """Each other model's `score`, and the `reference`'s, on the cases that the two share."""
    theirs = cases["score"].sel(model=reference).variable
    others = cases[["score", "weight"]].drop_sel(model=[reference])
    scores = others["score"].variable
    shared = scores.notnull() & theirs.notnull()
    theirs = theirs.where(shared).transpose(*scores.dims)
    return others.assign(score=scores.where(shared), reference=theirs)


def tests(
    pool: Pool, along: str, test: Test, adjust: Adjustment, has_skill: xr.Variable
) -> xr.Dataset:
    result = Series.of(pool, along).summarise(test, Outcome._fields)
    for name in ("skill", "skill_lower", "skill_upper"):
        result[name] = result[name].where(has_skill)
    result["p_adjusted"] = _as_one_family(result["p_value"], adjust)
    result["n_infinite"] = pool.count(is_infinite(pool["score"]) | is_infinite(pool["reference"]))
    names = (*Outcome._fields, "p_adjusted", "n", "n_infinite")
    return pool.labelled({name: result[name] for name in names})


def relative_skills(pool: Pool, has_skill: xr.Variable) -> xr.Dataset:
    scores = pool["score"].where(has_skill)
    on_shared = [
        pool.mean(scores.where(scores.isel(model=rival).notnull()))
        for rival in range(scores.sizes["model"])
    ]
    own = xr.Variable.concat(on_shared, _RIVAL).transpose(_RIVAL, "model", ...)
    theirs = xr.Variable(own.dims, own.transpose("model", _RIVAL, ...).data)
    met = own.notnull()
    # A rival with a mean of 0 or inf would send all others to inf or 0, and erase their order.
    telling = met & ~(_is_extreme(theirs) & ~_is_extreme(own))
    met = telling | (met & (telling.sum(_RIVAL) < 2))
    with np.errstate(all="ignore"):
        # Equal means are a tie, even at 0 or infinity.
        ratios = own.where(own != theirs, 1.0) / theirs.where(own != theirs, 1.0)
        rivals = met.sum(_RIVAL)
        # A model that met nobody else has not tied with the field.
        rivals = rivals.where(rivals >= min(2, len(on_shared)))
        skill = (ratios.where(met, 1.0) ** (1 / rivals)).prod(_RIVAL, skipna=False)
    return pool.labelled({"relative_skill": skill.where(rivals.notnull())})


def confidence_sets(pool: Pool, along: str, test: Test) -> xr.Dataset:
    found = Series.of(pool, along).summarise(partial(_eliminate, test), ["p_value"], ["model"])
    return pool.labelled(
        {
            "included": ~(found["p_value"] <= round(1 - test.level, 12)),
            "p_value": found["p_value"],
            "score": pool.mean(pool["score"]),
            "n": found["n"],
        }
    )


def _against_zero(test: Test, scores: Array, weights: Array) -> Array:
    return test(scores, np.array(0.0), weights)


def _as_one_family(p_values: xr.Variable, adjust: Adjustment) -> xr.Variable:
    values = p_values.data
    if p_values.chunks is None:
        return p_values.copy(data=adjusted(values, adjust))
    return p_values.copy(data=values.rechunk(-1).map_blocks(adjusted, adjust, meta=values._meta))


def _is_extreme(means: xr.Variable) -> xr.Variable:
    return (means == 0) | (means == np.inf)


def _eliminate(test: Test, scores: Array, weights: Array) -> Array:
    p_values = np.empty(scores.shape[:-1])
    for index in np.ndindex(scores.shape[:-2]):
        p_values[index] = confidence_set_p_values(scores[index], weights[index][0], test)
    return p_values[..., None]
