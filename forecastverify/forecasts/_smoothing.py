"""Kernel density estimates of ensembles."""

from typing import Any

import numpy as np
import xarray as xr

from forecastverify._labels.errors import require_choice
from forecastverify._labels.inputs import as_cases
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts._ensemble import Ensemble
from forecastverify.forecasts._ensemble_law import EnsembleLaw
from forecastverify.forecasts._mixture import Mixture
from forecastverify.forecasts._recipe import evaluate
from forecastverify.forecasts.families._normal import Normal

_FACTORS = {"silverman": 0.9, "scott": 1.06}


def smooth(ensemble: Ensemble, bandwidth: Any) -> Mixture:
    ensemble._require_numbers()
    recipe, dim = ensemble._recipe(), ensemble.member_dim
    members = recipe.operands[0].array
    if isinstance(bandwidth, str):
        require_choice("bandwidth", bandwidth, _FACTORS)
        widths = _FACTORS[bandwidth] * evaluate(_reference_width, recipe)
    else:
        _, widths = ensemble._paired(as_cases(bandwidth, "the bandwidth"), "the bandwidth")
    weights = (
        xr.ones_like(members, float) if ensemble.weights is None else ensemble.weights.astype(float)
    )
    weights = weights.drop_attrs().where(
        members.notnull().variable, 0.0 if ensemble.missing == "omit" else np.nan
    )
    total = weights.sum(dim, skipna=False)
    return Mixture(Normal(members, widths), weights / total.where(total > 0), component_dim=dim)


def _reference_width(law: EnsembleLaw) -> Array:
    """The smaller of the sample deviation and IQR / 1.34 (unless that is 0), over n^(1/5)."""
    n = law.effective_size()
    deviation = np.sqrt(np.where(np.less(*law.support()), law.var() * n / (n - 1), 0.0))
    robust = (law.quantile(np.array(0.75)) - law.quantile(np.array(0.25))) / 1.34
    return np.where(robust > 0, np.minimum(deviation, robust), deviation) * n**-0.2
