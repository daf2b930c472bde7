"""Corrections to an in-sample fit for the number of parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, require_flag, show_some, warn
from forecastverify._labels.alignment import align_parts
from forecastverify._labels.blocks import Operand
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._labels.validation import refuse, refuse_together
from forecastverify._numerics.arrays import Array

# Beyond this, Vehtari, Gelman and Gabry (2017) find WAIC unreliable.
_MOST_POINTWISE_VARIANCE = 0.4

_DOMAINS: dict[str, tuple[Callable[[Array], Array], str]] = {
    "log_likelihood": (np.isposinf, "less than +inf"),
    "r_squared": (lambda values: values > 1, "at most 1"),
    "n_parameters": (lambda values: (values < 0) | np.isinf(values), "finite and at least 0"),
    "n": (lambda values: (values < 1) | (np.floor(values) < values), "a whole number, at least 1"),
}


def aic(log_likelihood: Data, n_parameters: Data) -> xr.DataArray:
    """Akaike's criterion, 2 k - 2 ln L, for a maximum-likelihood fit to many cases.

    `log_likelihood` is the sum over the cases: minus n times the mean log score. Count every
    fitted parameter, a variance included. Arrays, such as by model, are matched by label.

    >>> float(fv.risk.aic(-100.0, 3))
    206.0
    """
    fitted, k = _matched(log_likelihood=log_likelihood, n_parameters=n_parameters)
    return (2 * k - 2 * fitted).rename("aic")


def bic(log_likelihood: Data, n_parameters: Data, n: Data) -> xr.DataArray:
    """Schwarz's criterion, k ln n - 2 ln L, for `n` independent cases. Otherwise as `aic`.

    >>> round(float(fv.risk.bic(-100.0, 3, 50)), 2)
    211.74
    """
    fitted, k, size = _matched(log_likelihood=log_likelihood, n_parameters=n_parameters, n=n)
    return (k * np.log(size) - 2 * fitted).rename("bic")


def adjusted_r_squared(
    r_squared: Data, n_parameters: Data, n: Data, *, intercept: bool = True
) -> xr.DataArray:
    """1 - (1 - R^2) (n - 1) / (n - k), for least squares with k coefficients. Higher is better.

    k counts the intercept. With `intercept=False`, R^2 is the uncentred one and n replaces n - 1.

    >>> float(fv.risk.adjusted_r_squared(0.5, 3, 11))
    0.375
    """
    share, k, size = _matched(r_squared=r_squared, n_parameters=n_parameters, n=n)
    k = refuse_together(
        [k, size], np.greater_equal, "n_parameters must be less than n", "Fit fewer parameters."
    )
    total = size - require_flag("intercept", intercept)
    return (1 - (1 - share) * total / (size - k)).rename("adjusted_r_squared")


def waic(log_likelihood: Data, draw_dim: str | Sequence[str] | int = "draw") -> xr.Dataset:
    """Watanabe's criterion, on the scale of AIC, for cases independent given the parameters.

    Case i adds -2 (ln mean_s p_is - var_s ln p_is), over the posterior draws s. Variances have
    the divisor count - 1. It warns if one exceeds 0.4, where cross-validation is safer.

    Parameters
    ----------
    log_likelihood
        For each draw and case. A case that is NaN in every draw is missing. A dimension `model`
        is kept, on the cases that all the models have.
    draw_dim
        The dimensions of the draws, to which "draw" adds any "chain"; for a 2-D array, the axis.

    Returns
    -------
    `waic`, its `standard_error`, the effective `n_parameters`, `n` and the `pointwise` terms.

    Examples
    --------
    >>> same_in_each_draw = np.array([[-1.0, -2.0], [-1.0, -2.0]])
    >>> float(fv.risk.waic(same_in_each_draw, draw_dim=0).waic)
    6.0
    """
    from scipy.special import logsumexp

    values, dims = _with_draws(log_likelihood, draw_dim)
    table = as_numbers(values, "the log likelihoods").astype(float).drop_attrs(deep=False)
    table = table.stack({"draws": dims}, create_index=False).compute()
    refuse(
        table,
        lambda values: np.isnan(values).sum(axis=-1) % values.shape[-1] > 0,
        "A case's log likelihood must be NaN in every draw or in none",
        "Drop the failed draws.",
        across="draws",
    )
    if "model" in table.dims:
        table = table.where(table.notnull().all("model"))
    cases, count = [dim for dim in table.dims if dim not in ("model", "draws")], table.shape[-1]
    n = table.isel(draws=0, drop=True).notnull().sum(cases)
    if count < 2 or (n < 2).any():
        raise InputError(
            f"WAIC needs at least 2 draws and 2 cases, but has {count} and {int(n.min())}. "
            "Pass the log likelihood of each case, not their sum."
        )
    variance = table.var("draws", ddof=1, skipna=False)
    pointwise = -2 * (table.reduce(logsumexp, "draws") - np.log(count) - variance)
    if unstable := int((variance > _MOST_POINTWISE_VARIANCE).sum()):
        warn(
            f"The log likelihood of {unstable} case(s) has a variance above 0.4 over the draws, "
            f"up to {float(variance.max()):.3g}, so WAIC may be unreliable. Use cross_validate."
        )
    return xr.Dataset(
        {
            "waic": pointwise.sum(cases),
            "standard_error": np.sqrt(n * pointwise.var(cases, ddof=1)),
            "n_parameters": variance.sum(cases),
            "n": n,
            "pointwise": pointwise,
        }
    )


def _with_draws(values: Any, draw_dim: Any) -> tuple[xr.DataArray, list[str]]:
    if not isinstance(values, xr.DataArray):
        if np.ndim(values) != 2 or not (isinstance(draw_dim, int) and draw_dim in (0, 1)):
            raise InputError(
                f"Cannot tell the draws from the cases in an array of shape {np.shape(values)}. "
                "Pass a DataArray, or a 2-D array with draw_dim=0 or draw_dim=1 for their axis."
            )
        axes = ("case", "draw") if draw_dim else ("draw", "case")
        return xr.DataArray(np.asanyarray(values), dims=axes), ["draw"]
    dims = list(draw_dim) if isinstance(draw_dim, list | tuple) else [draw_dim]
    if draw_dim == "draw" and "chain" in values.dims:
        dims.append("chain")
    if not dims or not set(dims) <= set(values.dims):
        raise InputError(
            f"draw_dim={draw_dim!r} is not among the dimensions {show_some(values.dims, 12)}. "
            "Name those that hold the draws."
        )
    if left := [dim for dim in ("chain", "draw") if dim in values.dims and dim not in dims]:
        raise InputError(
            f"With draw_dim={draw_dim!r}, the dimension {left[0]!r} would count as cases. "
            f"Pass draw_dim={[*dims, *left]}, or rename it if it does hold cases."
        )
    return values, dims


def _matched(**arguments: Data) -> list[xr.DataArray]:
    arrays = {}
    for name, values in arguments.items():
        invalid, domain = _DOMAINS[name]
        numbers = as_numbers(as_cases(values, name), name, finite=False).astype(float)
        arrays[name] = refuse(numbers, invalid, f"{name} must be {domain}", "Correct it.")
    takes = align_parts({name: [Operand(array)] for name, array in arrays.items()})
    return [take(a).drop_attrs(deep=False) for take, a in zip(takes, arrays.values(), strict=True)]
