"""The scores of several models, and the questions that can be put to them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, as_seed, require_choice, show, show_some
from forecastverify._labels.aggregator import Dims
from forecastverify._labels.common_cases import WhichCases, dropped_note, notice
from forecastverify._labels.groups import By
from forecastverify._labels.horizons import Horizon
from forecastverify._labels.variables import naming, options_for
from forecastverify.comparison import _summaries, _tests
from forecastverify.comparison._display import UNEQUAL_CASES, Display, heading_of, of_means
from forecastverify.comparison._inference import Alternative, Method, Test
from forecastverify.comparison._metrics import directions_of
from forecastverify.comparison._multiple import Adjustment, require_adjustment
from forecastverify.comparison._over_time import OverTime
from forecastverify.comparison._scored import Scored, Summary
from forecastverify.comparison._steps import Sampling
from forecastverify.comparison._variables import as_table, of_all_variables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(OverTime):
    """The result of `compare`. Print it for a table of mean scores.

    Methods take `dim`, the dimensions to average, and `by`, the groups to report apart, as `score`
    does. They always keep `model`, `rule` and, for Datasets, `variable`. A variable that lacks a
    dimension of the result, as a surface field lacks the levels, is repeated along it.

    Attributes
    ----------
    scores
        The score of every case, by `model` and `rule`; NaN where missing or dropped. Under
        "within_groups" none is dropped here, since that depends on the groups. A metric such as
        the RMSE has no score for a single case, and is not here.
    cases
        "common", "pairwise" or "within_groups".
    """

    cases: WhichCases

    def __init__(
        self, variables: Mapping[Hashable, Scored], rules: xr.Dataset, cases: WhichCases
    ) -> None:
        """A comparison that is not of Datasets has one variable, named None."""
        self._variables, self._rules, self.cases = variables, rules, cases
        gaps = (np.isnan(part.scores.data).any() for part in variables.values())
        if cases == "common" and not self._is_lazy() and any(gaps):
            self._report_dropped()

    @cached_property
    def scores(self) -> xr.DataArray:
        kept = {
            name: part.kept(self.cases).isel(rule=slice(part.n_rules)).to_dataset()
            for name, part in self._variables.items()
        }
        return of_all_variables(kept)["score"]

    def __repr__(self) -> str:
        return self._display().as_text()

    def _repr_html_(self) -> str:
        return self._display().as_html()

    def compute(self, **options: Any) -> "Comparison":
        """The same comparison with its scores in memory, so that dask scores each case once.

        The options, such as `scheduler`, are those of `dask.compute`.
        """
        return self._evaluated(lambda arrays: arrays.compute(**options))

    def persist(self, **options: Any) -> "Comparison":
        """Like `compute`, but the scores stay in chunks, and on a cluster with its workers."""
        return self._evaluated(lambda arrays: arrays.persist(**options))

    def mean(
        self,
        dim: Dims = ...,
        *,
        by: By = None,
        along: str | None = None,
        level: float = 0.95,
        horizon: Horizon = 1,
    ) -> xr.Dataset:
        """The mean `score`, and the counts of cases `n`, `n_dropped` and `n_infinite`.

        Given the sampling dimension `along`, it adds the interval `lower` to `upper` by the default
        method of `versus`, with its `degrees_of_freedom` and whether it is `reliable`. Two such
        intervals can overlap although the difference is clear.
        """
        test, summary = Test("hac", level), _summaries.means
        if along is not None:
            summary = partial(_tests.intervals, Sampling(along, horizon), test)
        means = self._by_variable(summary, dim, by, along, metrics=True)
        if not self._is_lazy():
            if self._cases_differ():
                notice(UNEQUAL_CASES)
            if self.cases == "within_groups" and (note := dropped_note(_dropped(means))):
                notice(note)
        return as_table(means)

    def versus(
        self,
        reference: str | Sequence[str],
        *,
        along: str,
        dim: Dims = (),
        by: By = None,
        method: Method = "hac",
        alternative: Alternative = "two-sided",
        level: float = 0.95,
        adjust: Adjustment = "holm",
        horizon: Horizon = 1,
        lags: int | None = None,
        n_resamples: int = 1999,
        rng: int | np.random.Generator | None = 0,
    ) -> xr.Dataset:
        """Test whether each other model's expected score differs from that of `reference`.

        The differences must be stationary along `along`, with a memory much shorter than the
        sample. They may depend on each other in any way across `dim`, which is averaged first.
        Where the sample cannot support the test, `reliable` is false and a warning says why.

        Parameters
        ----------
        reference
            A model's name. A list of them adds the dimension `reference`, and the models that are
            not in it are tested against each.
        along
            The sampling dimension, or a coordinate whose values are the steps of the sample. In a
            stacked panel or a long table, the cases of one date form one step.
        method
            "hac", a cosine estimate of the long-run variance (Lazarus, Lewis, Stock and Watson,
            2018), corrected for memory, skewness and rare events; "dm", the Diebold-Mariano test
            of R's `forecast::dm.test`; "newey_west", the z test of statsmodels with
            `cov_type="HAC"`; "bootstrap", studentised blocks of a length from the data.
        alternative
            "two-sided"; "better" or "less", that the model's score is the lower; or "worse" or
            "greater". With a metric for which lower is not better, use "better" or "worse".
        level
            The coverage of each interval, which is not adjusted.
        adjust
            "holm", "fdr" (Benjamini-Hochberg) or "none", over all the tests in the result, those
            of every variable included.
        horizon
            How many steps of `along` a forecast looks ahead, so that its errors overlap: a number,
            a DataArray of numbers, or "lead" to work it out from each lead.
        lags
            For "newey_west". By default, 4 (n / 100)^(2/9) rounded down, or horizon - 1 if more.
        n_resamples, rng
            For the bootstrap, whose least p-value is 1 / (n_resamples + 1).

        Returns
        -------
        `difference` (model minus reference: negative is better) with `lower` and `upper`; `skill`
        (1 - the ratio of the means; NaN for a rule that can be negative) with `skill_lower` and
        `skill_upper`; `statistic`, the difference in standard errors; `p_value` and `p_adjusted`;
        `n`, the steps used; `n_infinite`, the cases with an infinite score, which leave nothing
        to test; `degrees_of_freedom`; `overlap`, the horizon that was used; and `reliable`.

        With metrics, the coordinate `better` gives each one's direction. For "acc" a positive
        difference is better. For "bias" and "spread_error_ratio" the difference is that of the
        distances from 0 and from 1. A positive skill is always better.

        Examples
        --------
        >>> rain = fv.samples.load("seattle_rain")
        >>> table = fv.compare(rain.forecasts, rain.obs, "brier")
        >>> table.versus("climatology", along="time").skill.round(2).values.ravel()
        array([ 0.16, -0.24])
        """
        require_adjustment(adjust)
        test = Test(method, level, alternative, lags, n_resamples, as_seed(rng))
        tables = self._tests(reference, Sampling(along, horizon), test, dim, by, adjust)
        return as_table(tables).assign_attrs(
            reference=list(reference) if _is_list(reference) else reference,
            models=self._models(),
            method=method,
            alternative=alternative,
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
        skills = partial(_summaries.relative_skills, self._rules["has_skill"])
        skill = as_table(self._by_variable(skills, dim, by, metrics=True))["relative_skill"]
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
        horizon: Horizon = 1,
        n_resamples: int = 1999,
        rng: int | np.random.Generator | None = 0,
    ) -> xr.Dataset:
        """The models that cannot be told from the best (Hansen, Lunde and Nason, 2011).

        The set holds the best models with probability `level`, on the assumptions of `versus`. It
        uses common cases, even in a pairwise comparison.
        Returns `included`, `p_value`, `score`, `n` and `reliable`. A model stays included if the
        sample cannot support its test against the model with the lowest mean.
        """
        test = Test("bootstrap", level, n_resamples=n_resamples, seed=as_seed(rng))
        common = (
            Comparison(self._variables, self._rules, "common") if self.cases == "pairwise" else self
        )
        sets = partial(_tests.confidence_sets, Sampling(along, horizon), test)
        return as_table(common._by_variable(sets, dim, by, along)).assign_attrs(level=level)

    def to_dataframe(self, dim: Dims = ..., **options: Any) -> pd.DataFrame:
        """`mean` as a table, with a row for each model, rule and remaining label."""
        means = self.mean(dim, **options).compute()
        return means.to_dataframe(list(means["score"].dims))

    def plot(self, **options: Any) -> "Figure":
        """Draw `plot.scores` or, if the models' cases differ, `plot.relative_skill`.

        The latter has no intervals, so asking for them with `along` always draws the former.
        """
        from forecastverify import plot

        table = self.compute()
        as_means = {"along", "level", "horizon"} & set(options) or not self._rules[
            "has_skill"
        ].any()
        ranked = "reference" in options or (table._cases_differ() and not as_means)
        return (plot.relative_skill if ranked else plot.scores)(table, **options)

    def to_html(
        self,
        path: str | PathLike[str],
        *,
        by: By = None,
        reference: str | None = None,
        along: str | None = None,
        method: Method = "hac",
        alternative: Alternative = "two-sided",
        level: float = 0.95,
        horizon: Horizon = 1,
    ) -> None:
        """Write one self-contained page: the verdict, tables, figures, cases and versions.

        Means are over all cases, or those of each group. Given `reference` and `along`, the page
        has the tests of `versus`, Holm-adjusted. Without them it calls no model better.
        """
        from forecastverify import _report

        options = {"method": method, "level": level, "horizon": horizon, "alternative": alternative}
        _report.write_comparison(self, path, by, reference=reference, along=along, **options)

    def _models(self) -> list[str]:
        return next(iter(self._variables.values())).scores["model"].to_numpy().tolist()

    def _sizes(self) -> dict[Hashable, int]:
        return {d: n for part in self._variables.values() for d, n in part.cases.sizes.items()}

    def _is_lazy(self) -> bool:
        return any(part.is_lazy for part in self._variables.values())

    def _evaluated(self, evaluate: Callable[[xr.Dataset], xr.Dataset]) -> Self:
        if not self._is_lazy():
            return self
        # In one call, so that what the variables share is computed once.
        arrays = {
            (name, role): array
            for name, part in self._variables.items()
            for role, array in part.arrays().items()
        }
        renamed = {
            key: xr.Variable([(key, dim) for dim in array.dims], array.data)
            for key, array in arrays.items()
        }
        done = evaluate(xr.Dataset(renamed)).variables
        variables = {
            name: part.holding({role: done[name, role].data for role in part.arrays()})
            for name, part in self._variables.items()
        }
        return type(self)(variables, self._rules, self.cases)

    def _require_reference(self, *references: str) -> None:
        for reference in references:
            require_choice("reference", reference, self._models())
        if not references or len(set(references)) < len(references):
            raise InputError(f"reference={list(references)} is not valid. Name each model once.")
        if len(self._models()) == len(references):
            raise InputError(
                f"There is no model besides {show_some(references)}. Compare at least one more."
            )

    def _by_variable(
        self, summary: Summary, dim: Dims, by: By, along: str | None = None, metrics: bool = False
    ) -> dict[Hashable, xr.Dataset]:
        """A summary that does not know about `metrics` gets the rules alone."""
        if not metrics:
            self._require_a_rule()
        every, tables = [part.cases for part in self._variables.values()], {}
        for name, part in self._variables.items():
            with naming(name):
                options: dict[str, Any] = {"dim": dim, "by": by}
                if name is not None:
                    options = options_for(name, options, [part.cases], every)
                over = part.aggregator(along=along, **options)
                tested = along is not None
                table = part.summarise(summary, over, self.cases, tested=tested, metrics=metrics)
                in_order = metrics and part.metrics
                tables[name] = table.sel(rule=self._rules.indexes["rule"]) if in_order else table
        return tables

    def _require_a_rule(self) -> None:
        part = next(iter(self._variables.values()))
        if not part.n_rules:
            raise InputError(
                f"This needs a score for each case, and there is none under "
                f"{show_some(part.metrics)}. Compare under a rule, such as 'squared_error'."
            )

    def _tests(
        self, reference: Any, sampling: Sampling, test: Test, dim: Dims, by: By, adjust: Adjustment
    ) -> dict[Hashable, xr.Dataset]:
        self._require_reference(*(reference if _is_list(reference) else [reference]))
        self._require_one_meaning(test.alternative)
        reference = list(reference) if _is_list(reference) else reference
        tests = partial(_tests.tests, reference, sampling, test, self._rules["has_skill"])
        tables = self._by_variable(tests, dim, by, sampling.along, metrics=True)
        return _summaries.as_one_family(tables, adjust)

    def _require_one_meaning(self, alternative: str) -> None:
        for rule, better in directions_of(self._rules).to_series().items():
            if better != "lower" and alternative in ("less", "greater"):
                raise InputError(
                    f"alternative={alternative!r} has two readings under {rule!r}, where {better} "
                    "is better. Use 'better' or 'worse'."
                )

    def _mean_tables(self, dim: Dims, by: By) -> dict[Hashable, xr.Dataset]:
        return self._by_variable(_summaries.means, dim, by, metrics=True)

    def _cases_differ(self) -> bool:
        parts = self._variables.values()
        return self.cases == "pairwise" and any(part.cases_differ() for part in parts)

    def _report_dropped(self) -> None:
        means = self._mean_tables(..., None)
        counts = _dropped(means)
        if any(counts.values()) and not any(one["n"].any() for one in means.values()):
            raise InputError(
                "No case was forecast by every model. Their numbers of cases are "
                f"{', '.join(f'{n} for {show(model)}' for model, n in counts.items())}. "
                'Leave some models out, or pass cases="pairwise".'
            )
        if note := dropped_note(counts):
            notice(note)

    def _display(self) -> Display:
        heading = heading_of(len(self._models()), self.cases, self._sizes(), self._rules)
        if self._is_lazy():
            note = "The scores are lazy. Use .compute() to see the table."
            return Display(heading, None, [note])
        relative = self.relative_skill() if self._cases_differ() else None
        means = as_table(self._mean_tables(..., None))
        return of_means(heading, means, relative, self._rules["has_skill"])


def _is_list(reference: Any) -> bool:
    return isinstance(reference, list | tuple)


def _dropped(means: Mapping[Hashable, xr.Dataset]) -> dict[str, int]:
    """For each model, the most cases that it loses under any rule."""
    counts = [one["n_dropped"] for one in means.values()]
    totals = sum(one.data.reshape(*one.shape[:2], -1).sum(axis=-1) for one in counts)
    return dict(zip(counts[0]["model"].data.tolist(), np.max(totals, axis=1).tolist(), strict=True))
