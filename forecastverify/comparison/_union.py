"""Put the scores of models that cover different labels into one array."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, show, show_some
from forecastverify._labels.alignment import align_parts
from forecastverify._labels.blocks import Operand, case_coords, case_sizes
from forecastverify._labels.inputs import index_coords
from forecastverify._labels.matching import find_labels, require_unique
from forecastverify.comparison._inference import Outcome

OWN_DIMS = ("model", "rule")
# What the comparison keeps beside the cases, and what its results hold once some are averaged.
_OWN_NAMES = (*OWN_DIMS, "units", "score", "reference", "weight", "dropped")
RESERVED = (
    *_OWN_NAMES,
    *Outcome._fields,
    *("p_adjusted", "n", "n_dropped", "n_infinite", "included", "relative_skill", "value"),
)


def stack_models(scores: Mapping[str, Mapping[str, xr.DataArray]]) -> xr.DataArray:
    """From scores by rule and model, one array (model, rule, *cases) that is NaN in the gaps."""
    rules, models = list(scores), list(next(iter(scores.values())))
    parts = {
        f"the forecast {show(model)}": _join_rules({rule: scores[rule][model] for rule in rules})
        for model in models
    }
    for dim in dict.fromkeys(dim for part in parts.values() for dim in part.indexes.dims):
        parts |= _on_all_labels({name: p for name, p in parts.items() if dim in p.indexes}, dim)
    takes = align_parts({name: [Operand(part)] for name, part in parts.items()})
    operands = [Operand(take(part)) for take, part in zip(takes, parts.values(), strict=True)]

    sizes = case_sizes(sorted(operands, key=lambda operand: -operand.array.ndim))
    values = xr.Variable.concat([array.variable.set_dims(sizes) for array, _ in operands], "model")
    stacked = xr.DataArray(values, case_coords(operands), name="score")
    return _with_whole_coords(stacked, operands).assign_coords(model=models, rule=rules)


def _join_rules(scores: dict[str, xr.DataArray]) -> xr.DataArray:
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
    values = xr.Variable.concat([s.variable for s in scores.values()], "rule", combine_attrs="drop")
    # A coordinate that one rule's options bring does not describe the others.
    unfit = [
        name
        for name, coord in first.coords.variables.items()
        if name not in first.xindexes
        and (
            name in RESERVED
            or any(name not in other.coords for _, other in others)
            or (not coord.ndim and any(not coord.equals(o[name].variable) for _, o in others))
        )
    ]
    return xr.DataArray(values, first.drop_vars(unfit).coords)


def _same_labels(first: xr.DataArray, second: xr.DataArray, dim: Hashable) -> bool:
    return first.get_index(dim).equals(second.get_index(dim))


def _labels(scores: xr.DataArray, dim: Hashable) -> str:
    return show_some(scores.get_index(dim)) if dim in scores.dims else "no labels"


def _on_all_labels(parts: dict[str, xr.DataArray], dim: Hashable) -> dict[str, xr.DataArray]:
    indexes = {name: part.indexes[dim] for name, part in parts.items()}
    # Labels without an order of their own keep that of the model that has the most.
    union = max(indexes.values(), key=len)
    for name, index in indexes.items():
        require_unique(index, dim, name)
        if (new := find_labels(index, union) < 0).any():
            union = union.append(_in_level_order(index, union)[new])
    if all(len(index) == len(union) for index in indexes.values()):
        return parts
    _require_overlap(indexes, union, dim)
    if all(index.is_monotonic_increasing for index in indexes.values()):
        union = union.sort_values()
    return {name: _spread(part, dim, union) for name, part in parts.items()}


def _in_level_order(index: pd.Index, like: pd.Index) -> pd.Index:
    same_levels = isinstance(index, pd.MultiIndex) and set(index.names) == set(like.names)
    return index.reorder_levels(like.names) if same_levels else index


def _require_overlap(indexes: dict[str, pd.Index], union: pd.Index, dim: Hashable) -> None:
    covered = np.array([find_labels(union, index) >= 0 for index in indexes.values()])
    for (name, index), own in zip(indexes.items(), covered, strict=True):
        if not (covered[:, own].sum(axis=0) > 1).any():
            raise InputError(
                f"Along {dim!r}, {name} shares no label with another model: it has "
                f"{show_some(index)}, and they have {show_some(union[~own])}. Label them alike, "
                "or leave that model out."
            )


def _spread(part: xr.DataArray, dim: Hashable, union: pd.Index) -> xr.DataArray:
    """`reindex`, with the package's tolerance for the spelling of labels."""
    positions = find_labels(union, part.indexes[dim])
    attrs = part[dim].attrs
    numbered = part.drop_vars(list(part.xindexes.get_all_coords(dim)))
    numbered = numbered.assign_coords({dim: np.arange(part.sizes[dim])})
    spread = numbered.reindex({dim: positions}).drop_vars([dim])
    spread = spread.assign_coords(index_coords(str(dim), union))
    spread[dim].attrs.update(attrs)
    return spread


def _with_whole_coords(stacked: xr.DataArray, operands: list[Operand]) -> xr.DataArray:
    """Fill the gaps of coordinates such as a region or a valid time from the other models."""
    for name in set(stacked.coords) - set(stacked.xindexes):
        whole = stacked.coords.variables[name]
        for array, _ in operands[1:]:
            other = array.coords.variables.get(name)
            if other is not None and other.dims == whole.dims and pd.isna(whole.to_numpy()).any():
                whole = whole.copy(data=whole.where(whole.notnull(), other).data)
        stacked = stacked.assign_coords({name: whole})
    return stacked
