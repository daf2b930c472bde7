"""How labelled arrays become a law, block by block."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.blocks import Operand, apply_to_cases
from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array, any_of, has_nan


class Recipe(NamedTuple):
    """Aligned arrays, and the function to call with a block of each.

    Dask ships `build` to its workers, so it holds options and never the data.
    """

    build: Callable[..., Any]
    operands: Sequence[Operand]

    @classmethod
    def of(cls, array: xr.DataArray, core_dims: tuple[Hashable, ...] = ()) -> "Recipe":
        return cls(_unchanged, [Operand(array, core_dims)])

    @classmethod
    def combine(cls, function: Callable[..., Any], recipes: Sequence["Recipe"]) -> "Recipe":
        """Call `function` with what each of the recipes builds."""
        steps = [(recipe.build, len(recipe.operands)) for recipe in recipes]
        operands = [operand for recipe in recipes for operand in recipe.operands]
        return cls(partial(_build_all, function, steps), operands)


def evaluate(
    function: Callable[..., Any],
    *recipes: Recipe,
    count: int | None = None,
    sample_dims: Sequence[Hashable] = (),
    undivided: bool = False,
) -> xr.DataArray:
    """Apply a function of laws and arrays to every case, and label the result.

    The options are those of `apply_to_cases`.
    """
    build, operands = Recipe.combine(function, recipes)
    return apply_to_cases(
        build, operands, count=count, sample_dims=sample_dims, undivided=undivided
    )


def _unchanged(block: Array) -> Array:
    return block


def _build_all(
    function: Callable[..., Any], steps: list[tuple[Callable[..., Any], int]], *blocks: Array
) -> Any:
    remaining = iter(blocks)
    return function(*(build(*islice(remaining, count)) for build, count in steps))


def where_present(primitive: Callable[..., Array], law: Law, *points: Array) -> Array:
    return marked_missing([primitive(law, *points)], law, *points)[0]


def marked_missing(results: Sequence[Array], law: Law, *points: Array) -> list[Array]:
    """NaN where the case or a point is missing. Any other NaN is refused."""
    absent = any_of(law.missing(), *map(law.unobserved, points))
    if not absent.any() and not any(map(has_nan, results)):
        return list(results)
    return [_checked(values, absent, law) for values in results]


def _checked(values: Array, absent: Array, law: Law) -> Array:
    failed = np.isnan(values) & ~absent
    if failed.any() and (failed := failed & ~law.incomplete()).any():
        raise InputError(
            f"The result is undefined for {failed.sum()} complete case(s). For expect(), make the "
            "function defined wherever the forecast has probability, as by .truncate()."
        )
    return np.where(absent, np.nan, values)
