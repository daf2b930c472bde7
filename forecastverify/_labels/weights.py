"""Weights of cases and of members."""

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show_some
from forecastverify._labels.alignment import Cases, Join, Reindexer, align
from forecastverify._labels.blocks import Operand
from forecastverify._labels.inputs import Data, as_cases, as_numbers
from forecastverify._labels.validation import refuse


def as_weights(weights: xr.DataArray, name: str, *, copy: bool = False) -> xr.DataArray:
    weights = refuse(
        as_numbers(weights, name, copy=copy),
        lambda values: ~(values >= 0),
        f"Values of {name} must be neither negative nor missing",
        "Use a weight of 0 to leave something out; .clip(min=0) removes rounding errors.",
    )
    if weights.chunks is None and weights.size and not weights.to_numpy().any():
        raise InputError(f"All of {name} are 0. Make at least one of them positive.")
    return weights


def align_weights(
    cases: Cases, weights: Data, join: Join = "left"
) -> tuple[Reindexer, xr.Variable]:
    """The selection of the cases that have a weight, and those weights in the cases' order."""
    given = as_cases(weights, "the weights")
    if extra := [dim for dim in given.dims if dim not in cases.sizes]:
        raise InputError(
            f"The weights have the dimension {show_some(extra)}, which the scores lack: theirs are "
            f"{show_some(cases.sizes, 12)}. Pass a DataArray whose dimensions are among those."
        )
    keep, take = align(cases, Cases.of("the weights", [Operand(given)]), join=join)
    return keep, as_weights(take(given), "the weights").variable.astype(np.float64)
