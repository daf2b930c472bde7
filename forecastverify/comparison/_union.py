"""Put the scores of models that cover different labels into one array."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some
from forecastverify._labels.blocks import with_coords
from forecastverify._labels.gathering import ANY_CHUNKS, Chunks, cut_to_fit
from forecastverify._labels.matching import find_labels
from forecastverify._labels.stacking import indexes_along, joined, on_same_labels, stack

ByModel: TypeAlias = Mapping[Any, Mapping[str, xr.DataArray]]

OWN_DIMS = ("model", "rule")
# What the comparison keeps beside the cases, and what its results hold once some are averaged.
_OWN_NAMES = (*OWN_DIMS, "units", "score", "reference", "weight", "dropped")
_BLOCK_BYTES = 2**27
RESERVED = (
    *_OWN_NAMES,
    *("difference", "lower", "upper", "skill", "skill_lower", "skill_upper", "statistic"),
    *("p_value", "reliable", "degrees_of_freedom", "overlap", "doubt"),
    *("p_adjusted", "n", "n_dropped", "n_infinite", "included", "relative_skill", "value"),
)


def stack_models(
    scores: ByModel, stacks: Mapping[Any, xr.Variable | None] = {}, chunks: Chunks = ANY_CHUNKS
) -> xr.DataArray:
    """From scores by model and rule, one array (model, rule, *cases) that is NaN in the gaps.

    `stacks` has the scores of any model whose rules are in one array already. `chunks` are those
    of a lazy forecast.
    """
    models, rules = list(scores), list(next(iter(scores.values())))
    parts = {
        f"the forecast {show(model)}": _join_rules(scores[model], stacks.get(model))
        for model in models
    }
    changes = on_same_labels(parts, "outer")
    placed = {name: changes[name](part) for name, part in parts.items()}
    for dim, union in {d: i for one in placed.values() for d, i in one.indexes.items()}.items():
        indexes = indexes_along(parts, dim) if any(dim in p.dims for p in parts.values()) else {}
        if any(len(index) < len(union) for index in indexes.values()):
            _require_overlap(indexes, union, dim)
    stacked = stack(_in_blocks(placed, chunks), "model")
    if stacked.chunks is not None:  # which spares dask most of its tasks
        stacked = stacked.copy(False, stacked.data.rechunk({0: -1, 1: -1}))
    return stacked.to_dataset(name="score").assign_coords(model=models, rule=rules)["score"]


def _in_blocks(parts: Mapping[str, xr.DataArray], chunks: Chunks) -> Mapping[str, xr.DataArray]:
    """Scores go back into the forecasts' blocks, if a large climatology has cut those up.

    Dask then finishes with each block of the forecasts before it reads the next.
    """
    first = next(iter(parts.values()))
    if not chunks or any(one.sizes != first.sizes for one in parts.values()):
        return parts
    sizes = dict(list(first.sizes.items())[1:])
    wanted = [chunks[dim] if sum(chunks.get(dim, ())) == n else None for dim, n in sizes.items()]
    room = _BLOCK_BYTES // (8 * len(parts) * first.sizes["rule"])
    cut = dict(zip(sizes, cut_to_fit(list(sizes.values()), wanted, max(1, room)), strict=True))
    return {
        name: with_coords(one.variable.chunk({"rule": -1, **cut}), one.coords)
        for name, one in parts.items()
    }


def _join_rules(scores: Mapping[str, xr.DataArray], stack: xr.Variable | None) -> xr.DataArray:
    (first_rule, first), *others = scores.items()
    for rule, other in others:
        for dim in dict.fromkeys([*first.dims, *other.dims]):
            if not (dim in first.dims and dim in other.dims and _same_labels(first, other, dim)):
                raise InputError(
                    f"Along {dim!r}, the rule {first_rule!r} has {_labels(first, dim)} but "
                    f"{rule!r} has {_labels(other, dim)}, so they do not fit one table. Pass a "
                    "rule for each label, as in [rules.threshold_brier(t) for t in thresholds]."
                )
    if clash := [dim for dim in _OWN_NAMES if dim in first.dims]:
        raise InputError(
            f"The cases have a dimension {clash[0]!r}, a name that the comparison needs. Rename it "
            "or, if it holds the models, pass {name: forecast.sel(model=name) for name in names}."
        )
    if stack is None:
        values = joined([one.variable for one in scores.values()], "rule")
    else:
        values = xr.Variable(("rule", *stack.dims[1:]), stack.data)
    # A coordinate that one rule's options bring does not describe the others.
    indexes = first.xindexes
    unfit = [
        name
        for name, coord in first.coords.variables.items()
        if name not in indexes
        and (
            name in RESERVED
            or any(name not in other.coords for _, other in others)
            or (not coord.ndim and any(not coord.equals(o[name].variable) for _, o in others))
        )
    ]
    return with_coords(values, first.drop_vars(unfit).coords)


def _same_labels(first: xr.DataArray, second: xr.DataArray, dim: Hashable) -> bool:
    return first.get_index(dim).equals(second.get_index(dim))


def _labels(scores: xr.DataArray, dim: Hashable) -> str:
    return show_some(scores.get_index(dim)) if dim in scores.dims else "no labels"


def _require_overlap(indexes: dict[str, pd.Index], union: pd.Index, dim: Hashable) -> None:
    covered = np.array([find_labels(union, index) >= 0 for index in indexes.values()])
    for (name, index), own in zip(indexes.items(), covered, strict=True):
        if not (covered[:, own].sum(axis=0) > 1).any():
            raise InputError(
                f"Along {dim!r}, {name} shares no label with another model: it has "
                f"{show_some(index)}, and they have {show_some(union[~own])}. Label them alike, "
                "or leave that model out."
            )
