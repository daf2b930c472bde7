"""The scores of several models, and the questions that can be put to them."""

import logging
from collections.abc import Hashable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, as_seed, require_choice, show, show_some
from forecastverify._labels.reduction import Dims, resolve_dims
from forecastverify.comparison import _display, _summaries
from forecastverify.comparison._cases import By, Pool, case_dims, coordinate
from forecastverify.comparison._inference import Method, Test
from forecastverify.comparison._multiple import Adjustment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_notice = logging.getLogger("forecastverify").warning


class Comparison:
    """The result of `compare`. Print it for a table of mean scores.

    Methods take `dim`, the dimensions to average, and `by`: a coordinate such as "region" or
    "time.season", a DataArray of labels, or a list of those, to report each group apart.

    Attributes
    ----------
    scores
        The score of every case, by `model` and `rule`; NaN where missing or dropped.
    cases
        "common" or "pairwise".
    """

    scores: xr.DataArray
    cases: Literal["common", "pairwise"]

    def __init__(
        self,
        scores: xr.DataArray,
        weight: xr.Variable,
        has_skill: xr.Variable,
        cases: Literal["common", "pairwise"],
    ) -> None:
        self._all, self._weight, self._has_skill = scores, weight, has_skill
        self.cases = cases
        self.scores = _on_common_cases(scores) if cases == "common" else scores
        if scores.chunks is None and cases == "common" and np.isnan(scores.data).any():
            self._report_dropped()

    def __repr__(self) -> str:
        return _display.display(self).as_text()

    def _repr_html_(self) -> str:
        return _display.display(self).as_html()

    def compute(self, **options: Any) -> "Comparison":
        """The same comparison with its scores in memory, so that dask scores each case once.

        The options, such as `scheduler`, are those of `dask.compute`.
        """
        return self._holding(self._arrays().compute(**options))

    def persist(self, **options: Any) -> "Comparison":
        """Like `compute`, but the scores stay in chunks, and on a cluster with its workers."""
        return self._holding(self._arrays().persist(**options))

    def mean(
        self,
        dim: Dims = ...,
        *,
        by: By = None,
        along: str | None = None,
        level: float = 0.95,
        horizon: int = 1,
    ) -> xr.Dataset:
        """The mean `score`, and the counts of cases `n`, `n_dropped` and `n_infinite`.

        Given the sampling dimension `along`, it adds the interval `lower` to `upper` by the default
        method of `versus`. Two such intervals can overlap although the difference is clear.
        """
        if self.scores.chunks is None and self._cases_differ():
            _notice(_display.UNEQUAL_CASES)
        return self._means(dim, by, along, level, horizon)

    def versus(
        self,
        reference: str,
        *,
        along: str,
        dim: Dims = (),
        by: By = None,
        method: Method = "hac",
        level: float = 0.95,
        adjust: Adjustment = "holm",
        horizon: int = 1,
        n_resamples: int = 1999,
        rng: int | np.random.Generator | None = 0,
    ) -> xr.Dataset:
        """Test whether each other model's expected score differs from that of `reference`.

        The differences must be stationary along `along`, with a memory much shorter than the
        sample. They may depend on each other in any way across `dim`, which is averaged first.

        Parameters
        ----------
        along
            The sampling dimension, or a coordinate whose values are the steps of the sample.
        method
            "hac", a cosine estimate of the long-run variance; "dm", the Diebold-Mariano test of
            R's `forecast::dm.test`; "bootstrap", studentised blocks of a length from the data.
        level
            The coverage of each interval, which is not adjusted.
        adjust
            "holm", "fdr" (Benjamini-Hochberg) or "none", over all the tests in the result.
        horizon
            How many steps of `along` a forecast looks ahead, so that its errors overlap.
        n_resamples, rng
            For the bootstrap, whose least p-value is 1 / (n_resamples + 1).

        Returns
        -------
        `difference` (model minus reference: negative is better) with `lower` and `upper`; `skill`
        (1 - the ratio of the means; NaN for a rule that can be negative) with `skill_lower` and
        `skill_upper`; `statistic`; the two-sided `p_value` and `p_adjusted`; `n`, the steps used;
        and `n_infinite`, the cases with an infinite score, which leave nothing to test.

        Examples
        --------
        >>> rain = fv.samples.load("seattle_rain")
        >>> table = fv.compare(rain.forecasts, rain.obs, "brier")
        >>> table.versus("climatology", along="time").skill.round(2).values.ravel()
        array([ 0.16, -0.24])
        """
        require_choice("adjust", "none" if adjust is None else adjust, ("holm", "fdr", "none"))
        test = Test(method, level, horizon, n_resamples, as_seed(rng))
        pool = Pool.of(self._paired(reference), self._dims_along(dim, along), by)
        result = _summaries.tests(pool, along, test, adjust, self._has_skill)
        return result.assign_attrs(
            reference=reference,
            models=self._models(),
            method=method,
            level=level,
            adjust=adjust or "none",
        )

    def relative_skill(
        self, dim: Dims = ..., *, by: By = None, reference: str | None = None
    ) -> xr.DataArray:
        """A ranking that allows for missing forecasts: below 1 is better than the field.

        It is the geometric mean, over the models that one shares cases with and itself, of the
        ratio of mean scores on the shared cases (Cramer et al., 2022), divided by the value for
        `reference` if there is one. It is NaN for a rule that can be negative. A model with a mean
        of 0 or inf gets that value, and is left out of the others' so that they keep their order.
        """
        pool = Pool.of(self._counted(), self._dims(dim), by)
        skill = _summaries.relative_skills(pool, self._has_skill)["relative_skill"]
        if reference is None:
            return skill
        require_choice("reference", reference, self._models())
        return skill / skill.sel(model=reference, drop=True)

    def confidence_set(
        self,
        along: str,
        *,
        dim: Dims = (),
        by: By = None,
        level: float = 0.95,
        horizon: int = 1,
        n_resamples: int = 1999,
        rng: int | np.random.Generator | None = 0,
    ) -> xr.Dataset:
        """The models that cannot be told from the best (Hansen, Lunde and Nason, 2011).

        The set holds the best models with probability `level`, on the assumptions of `versus`. It
        always uses the cases common to all. Returns `included`, `p_value`, `score` and `n`.
        """
        test = Test("bootstrap", level, horizon, n_resamples, as_seed(rng))
        common = (
            self
            if self.cases == "common"
            else Comparison(self._all, self._weight, self._has_skill, "common")
        )
        pool = Pool.of(common._counted(), self._dims_along(dim, along), by)
        return _summaries.confidence_sets(pool, along, test).assign_attrs(level=level)

    def to_dataframe(self, dim: Dims = ..., **options: Any) -> pd.DataFrame:
        """`mean` as a table, with a row for each model, rule and remaining label."""
        means = self.mean(dim, **options).compute()
        return means.to_dataframe(list(means["score"].dims))

    def plot(self, **options: Any) -> "Figure":
        """Draw `plot.scores` or, if the models' cases differ, `plot.relative_skill`.

        The latter has no intervals, so asking for them with `along` always draws the former.
        """
        from forecastverify import plot

        table = self if self.scores.chunks is None else self.compute()
        of_means = {"along", "level", "horizon"} & set(options) or not self._has_skill.any()
        ranked = "reference" in options or (table._cases_differ() and not of_means)
        return (plot.relative_skill if ranked else plot.scores)(table, **options)

    def to_html(
        self,
        path: str | PathLike[str],
        *,
        by: By = None,
        reference: str | None = None,
        along: str | None = None,
        method: Method = "hac",
        level: float = 0.95,
        horizon: int = 1,
    ) -> None:
        """Write one self-contained page: the verdict, tables, figures, cases and versions.

        Means are over all cases, or those of each group. Given `reference` and `along`, the page
        has the tests of `versus`, Holm-adjusted. Without them it calls no model better.
        """
        from forecastverify import _report

        tests = _report.tests_asked(reference, along, method, level, horizon)
        target = _report.page_target(path)
        _report.write(target, _report.comparison_page(_report.summarise(self, by, tests)))

    def _models(self) -> list[str]:
        return self.scores["model"].to_numpy().tolist()

    def _arrays(self) -> xr.Dataset:
        return self._all.to_dataset(name="score").assign(weight=self._weight)

    def _holding(self, arrays: xr.Dataset) -> "Comparison":
        return Comparison(arrays["score"], arrays["weight"].variable, self._has_skill, self.cases)

    def _counted(self) -> xr.Dataset:
        """The cases, with those of weight 0 made missing, so that no group's weights are all 0."""
        scores, weight = self.scores.variable, self._weight
        dropped = self._all.variable.notnull() & scores.isnull()
        if weight.ndim or weight.chunks is not None:
            positive = weight > 0
            scores, dropped = scores.where(positive), dropped & positive
            weight = weight.where(positive, 1.0)
        return self.scores.to_dataset().assign(score=scores, dropped=dropped, weight=weight)

    def _paired(self, reference: str) -> xr.Dataset:
        require_choice("reference", reference, self._models())
        if len(self.scores) < 2:
            raise InputError(f"There is no model besides {reference!r}. Compare at least two.")
        return _summaries.paired_with(self._counted(), reference)

    def _dims(self, dim: Dims) -> list[Hashable]:
        return resolve_dims(dim, case_dims(self.scores.to_dataset()))

    def _dims_along(self, dim: Dims, along: str) -> list[Hashable]:
        """The dimensions that a test loses."""
        dims, sampled = self._dims(dim), coordinate(self.scores.to_dataset(), along, "along").dims
        if len(unnamed := [name for name in sampled if name not in dims]) > 1:
            raise InputError(
                f"along={along!r} runs over {show_some(unnamed)} at once. To pool them, name them "
                f"in dim=; to keep one, test along another, as in along={unnamed[0]!r}."
            )
        return list(dict.fromkeys([*dims, *sampled]))

    def _means(
        self,
        dim: Dims = ...,
        by: By = None,
        along: str | None = None,
        level: float = 0.95,
        horizon: int = 1,
    ) -> xr.Dataset:
        dims = self._dims(dim) if along is None else self._dims_along(dim, along)
        test = Test("hac", level, horizon)
        return _summaries.means(Pool.of(self._counted(), dims, by), along, test)

    def _cases_differ(self) -> bool:
        if self.cases == "common":
            return False
        present = self._counted()["score"].notnull()
        return bool((present.any("model") & ~present.all("model")).any())

    def _report_dropped(self) -> None:
        means = self._means()
        if not means["n"].any() and means["n_dropped"].any():
            counts = zip(self._models(), means["n_dropped"].max("rule").to_numpy(), strict=True)
            raise InputError(
                "No case was forecast by every model. Their numbers of cases are "
                f"{', '.join(f'{n} for {show(model)}' for model, n in counts)}. "
                'Leave some models out, or pass cases="pairwise".'
            )
        if note := _display.dropped_note(means):
            _notice(note)


def _on_common_cases(scores: xr.DataArray) -> xr.DataArray:
    return scores.copy(False, np.where(np.isnan(scores.data).any(axis=0), np.nan, scores.data))
