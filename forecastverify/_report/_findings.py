"""A comparison as one table, with a row for each group, rule and model."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError
from forecastverify._numerics.arrays import Array
from forecastverify.comparison import (
    OWN_DIMS,
    RESERVED,
    By,
    Comparison,
    Method,
    Test,
    coordinate,
    with_units,
)

MEANS = ["score", "n", "n_dropped", "n_infinite"]
TESTS = ["difference", "lower", "upper", "skill", "p_value", "p_adjusted", "n_steps", "finding"]


class Tests(NamedTuple):
    """The arguments of `Comparison.versus`."""

    reference: str
    along: str
    method: Method
    level: float
    horizon: int


class Ranking(NamedTuple):
    """The models that have scores in one group under one rule, in order if they can be ranked."""

    group: dict[Hashable, Any]
    rule: str
    rows: pd.DataFrame

    @property
    def same_cases(self) -> bool:
        return bool(self.rows["same cases"].all())


@dataclass(frozen=True)
class Findings:
    """`rows` has the columns `groups`, model, rule and `MEANS`; and `TESTS` if there are any."""

    comparison: Comparison
    rows: pd.DataFrame
    groups: list[Hashable]
    tests: Tests | None

    def rankings(self) -> Iterator[Ranking]:
        for (*labels, rule), rows in self.rows.groupby([*self.groups, "rule"], sort=False):
            yield Ranking(dict(zip(self.groups, labels, strict=True)), rule, rows)

    def rule_titles(self) -> dict[str, str]:
        return {rule.item(): with_units(rule) for rule in self.comparison.scores["rule"]}


def tests_asked(
    reference: str | None, along: str | None, method: Method, level: float, horizon: int
) -> Tests | None:
    Test(method, level, horizon)
    if reference is None and along is None:
        return None
    if reference is None or along is None:
        raise InputError(
            "A test needs both reference=, the model to test the others against, and along=, "
            "the sampling dimension, which is usually the date. Give both, or neither."
        )
    return Tests(reference, along, method, level, horizon)


def summarise(comparison: Comparison, by: By, tests: Tests | None) -> Findings:
    if comparison.scores.chunks is not None:
        comparison = comparison.compute()
    dims, grouped = _dims_and_groups(comparison.scores, by, tests)
    result = comparison._means(dims, grouped)
    groups = [dim for dim in result["score"].dims if dim not in OWN_DIMS]
    if isinstance(by, list) and set(groups) == {name for name in by if isinstance(name, str)}:
        groups = [name for name in by if isinstance(name, str)]
    result["same cases"] = xr.ones_like(result["n"], bool)
    if comparison.cases == "pairwise":
        of_any = _of_any_model(comparison)._means(dims, grouped)["n"].isel(model=0, drop=True)
        result["same cases"] = ((result["n"] == of_any) | (result["n"] == 0)).all("model")
        result["relative_skill"] = comparison.relative_skill(dims, by=grouped)
    if tests:
        outcome = comparison.versus(**tests._asdict(), dim=dims, by=grouped)
        outcome = outcome.rename(n="n_steps")[TESTS[:-1]].reset_coords(drop=True)
        result = result.assign(outcome.reindex(model=result["model"]))
    rows = result.reset_coords(drop=True).to_dataframe([*groups, "rule", "model"]).reset_index()
    rows = rows[rows["n"] + rows["n_dropped"] > 0]
    if tests:
        rows = rows.assign(finding=_finding(rows, tests), n_steps=rows["n_steps"].astype("Int64"))
    return Findings(comparison, _ranked(rows, groups), groups, tests)


def common_within_groups(pairwise: Comparison, by: Sequence[str]) -> Comparison:
    """Keep, in each group, the cases common to the models that forecast anything in it."""
    scores = pairwise.scores
    group = _group_numbers(scores, by)
    present = pairwise._counted()["score"].notnull().transpose(*scores.dims).to_numpy()
    present = present.reshape(*scores.shape[:2], -1)
    lacking = np.zeros(present.shape[1:], bool)
    for model, rule in np.ndindex(*present.shape[:2]):
        takes_part = np.bincount(group, present[model, rule]) > 0
        lacking[rule] |= takes_part[group] & ~present[model, rule]
    common = copy.copy(pairwise)
    common.cases = "common"
    common.scores = scores.where(xr.Variable(scores.dims[1:], ~lacking.reshape(scores.shape[1:])))
    return common


def _group_numbers(scores: xr.DataArray, by: Sequence[str]) -> Array:
    """For each case in turn, a number that it shares with the others of its group."""
    sizes = {dim: size for dim, size in scores.sizes.items() if dim not in OWN_DIMS}
    numbers = np.zeros(tuple(sizes.values()), np.intp).ravel()
    for name in by:
        labels = coordinate(scores.to_dataset(), name, "by")
        codes, distinct = pd.factorize(labels.to_numpy().ravel(), use_na_sentinel=False)
        spread = xr.Variable(labels.dims, codes.reshape(labels.shape)).set_dims(sizes)
        numbers = pd.factorize(numbers * len(distinct) + spread.to_numpy().ravel())[0]
    return numbers


def _dims_and_groups(
    scores: xr.DataArray, by: By, tests: Tests | None
) -> tuple[list[Hashable], list[str | xr.DataArray]]:
    """Leave a dimension out of the mean where that does what grouping by it would, but faster."""
    groupings = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    cases = scores.to_dataset()
    spans = [
        (one if isinstance(one, xr.DataArray) else coordinate(cases, one, "by")).dims
        for one in groupings
    ]
    if tests:
        spans.append(coordinate(cases, tests.along, "along").dims)
        if any(isinstance(one, str) and one == tests.along for one in groupings):
            raise InputError(
                f"Each group of by={tests.along!r} has a single step of along={tests.along!r}, "
                "which leaves nothing to test. Group by something else."
            )
    kept = [
        one
        for one in groupings
        if isinstance(one, str)
        and one in scores.dims
        and one not in RESERVED
        and scores.get_index(one).nlevels == 1
        and sum(one in span for span in spans) == 1
    ]
    return (
        [dim for dim in scores.dims if dim not in (*OWN_DIMS, *kept)],
        [one for one in groupings if not (isinstance(one, str) and one in kept)],
    )


def _of_any_model(comparison: Comparison) -> Comparison:
    """A stand-in with one model, which has every case that any model has."""
    anywhere = comparison.scores.notnull().any("model")
    union = copy.copy(comparison)
    union.scores = union._all = comparison.scores.isel(model=[0]).fillna(0).where(anywhere)
    return union


def _finding(rows: pd.DataFrame, tests: Tests) -> Array:
    clear = rows["p_adjusted"] <= round(1 - tests.level, 12)
    conditions = {
        "reference": rows["model"] == tests.reference,
        "untested": rows["p_adjusted"].isna(),
        "better": clear & (rows["difference"] < 0),
        "worse": clear & (rows["difference"] > 0),
    }
    return np.select(list(conditions.values()), list(conditions), "unclear")


def _ranked(rows: pd.DataFrame, groups: list[Hashable]) -> pd.DataFrame:
    """Means over different cases are no ranking, so there the order is that of relative skill."""
    if rows.empty:
        raise InputError(
            "No case has both a forecast and an observation. Check that the two cover the same "
            "dates and places."
        )
    merit = rows["score"].where(rows["same cases"], rows.get("relative_skill"))
    ranking = rows.groupby([*groups, "rule"], sort=False, dropna=False).ngroup()
    return rows.iloc[np.lexsort([merit, ranking])].reset_index(drop=True)
