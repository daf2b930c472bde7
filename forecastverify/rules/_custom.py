"""Turn a user's function of NumPy arrays into a rule."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from forecastverify._checks import InputError, require_choice, require_count, require_flag
from forecastverify._laws import Kind, Law, as_levels, focus_on
from forecastverify._numerics.arrays import Array, as_float64
from forecastverify.forecasts import Forecast
from forecastverify.rules._base import (
    WITH_CATEGORIES,
    WITH_CDF,
    WITH_QUANTILES,
    WITH_VECTORS,
    Rule,
    outcomes_of,
)
from forecastverify.rules._targets import Target, as_target, summary_of

Metric: TypeAlias = Callable[..., Any]

_TAKES: dict[Kind, frozenset[Kind]] = {
    "binary": frozenset({"binary"}),
    "categorical": WITH_CATEGORIES,
    "distribution": WITH_CDF,
    "counts": WITH_CDF - {"distribution"},
    "quantiles": frozenset({"quantiles"}),
    "ensemble": frozenset({"ensemble"}),
    "multivariate": WITH_VECTORS,
    "point": frozenset({"point"}),
}
OPTION_KINDS = {
    "n_categories": "categorical",
    "levels": "quantiles",
    "n_members": "ensemble",
    "target": "point",
}


class RuleOptions(TypedDict, total=False):
    higher_is_better: bool
    per_case: bool
    name: str | None
    n_categories: int | None
    levels: Sequence[float] | None
    n_members: int | None
    target: Target | None


class CustomRule(Rule):
    """Hands a function the complete cases, as flat copies in the form that its kind promises."""

    propriety = "unknown"
    _runs_user_code = True

    def __init__(
        self,
        function: Metric,
        *,
        kind: Kind,
        higher_is_better: bool = False,
        per_case: bool = True,
        name: str | None = None,
        n_categories: int | None = None,
        levels: Sequence[float] | None = None,
        n_members: int | None = None,
        target: Target | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(
                f"Expected a function f(forecast, y), but got {function!r}. "
                "Name the kind by keyword: scoring_rule(kind=...)."
            )
        require_choice("kind", kind, _TAKES)
        given = dict(zip(OPTION_KINDS, (n_categories, levels, n_members, target), strict=True))
        for option, value in given.items():
            if value is not None and OPTION_KINDS[option] != kind:
                raise InputError(
                    f"{option}={value!r} belongs to kind={OPTION_KINDS[option]!r}, not {kind!r}. "
                    "Leave it out, or change the kind."
                )
        functools.update_wrapper(self, function, updated=())
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.kinds = _TAKES[kind] if levels is None and target is None else WITH_QUANTILES
        self._function = function
        self._kind = kind
        self._sign = -1 if require_flag("higher_is_better", higher_is_better) else 1
        self._per_case = require_flag("per_case", per_case)
        self._n_categories = as_count("n_categories", n_categories, least=2)
        self._n_members = as_count("n_members", n_members, least=1)
        self._levels = None if levels is None else tuple(as_levels(levels).tolist())
        self._target = None if target is None else as_target(target)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def _loss(self, forecast: Law, y: Array) -> Array:
        usable = self._usable(forecast, y)
        losses = np.full(usable.shape, np.nan)
        for group in self._groups(forecast, usable):
            losses[group] = self._call(forecast, y, group)
        return losses

    def _can_be_negative(self, forecast: Forecast) -> bool:
        return True

    def _sample_score(self, forecast: Law, y: Array, skipna: bool) -> float:
        """One number for all the cases, from a rule with `per_case=False`."""
        usable = self._usable(forecast, y)
        if not usable.any() or not (skipna or usable.all()):
            return np.nan
        if len(self._groups(forecast, usable)) > 1:
            raise InputError(
                f"The rule {self.name!r} scores a whole sample, but the number of members present "
                'varies from case to case. Pass missing="propagate" to Ensemble.'
            )
        loss = float(self._call(forecast, as_float64(forecast.as_points(y)), usable))
        if np.isnan(loss):
            raise InputError(
                f"The rule {self.name!r} gave NaN for a sample of {usable.sum()} complete cases. "
                "Make it return a number there, or pool more cases with dim=."
            )
        return loss

    def _usable(self, forecast: Law, y: Array) -> Array:
        usable = ~(forecast.missing() | forecast.unobserved(y))
        if forecast.kind == "quantiles":
            usable = usable & ~np.isnan(self._report(forecast)).any(axis=self._core_axes())
        return np.broadcast_to(usable, np.broadcast_shapes(forecast.shape, usable.shape))

    def _core_axes(self) -> tuple[int, ...]:
        return () if self._kind == "point" else (-1,)

    def _groups(self, forecast: Law, usable: Array) -> list[Array]:
        """Ensembles with members missing are passed without them, one size at a time."""
        if self._kind != "ensemble":
            return [usable] if usable.any() else []
        sizes = np.broadcast_to((~np.isnan(self._report(forecast))).sum(axis=-1), usable.shape)
        return [usable & (sizes == size) for size in np.unique(sizes[usable])]

    def _report(self, forecast: Law) -> Array:
        """The forecast as plain values, for the kinds that receive those."""
        match self._kind:
            case "binary":
                return forecast.pdf(np.array(1.0))
            case "categorical":
                return self._of_size(
                    forecast.stated_probabilities(), self._n_categories, "categories"
                )
            case "ensemble":
                return self._of_size(forecast.stated_members(), self._n_members, "members")
            case "quantiles" if self._levels is None:
                return forecast.stated_quantiles()[0]
            case "quantiles":
                return np.stack([forecast.quantile(np.array(t)) for t in self._levels or ()], -1)
            case _:
                return summary_of(forecast, self._target or "mean")

    def _of_size(self, values: Array, expected: int | None, what: str) -> Array:
        if expected not in (None, values.shape[-1]):
            raise InputError(
                f"The rule {self.name!r} is declared for {expected} {what}, but the forecast has "
                f"{values.shape[-1]}. Leave n_{what}= out if the rule takes any number."
            )
        return values

    def _call(self, forecast: Law, y: Array, cases: Array) -> Array:
        outcomes = outcomes_of(forecast, y, cases.shape)[cases]
        if self._kind in WITH_CATEGORIES:
            outcomes = forecast.indicators(outcomes).argmax(axis=-1)
        report: Law | Array
        chances = []
        if self._kind in ("distribution", "counts"):
            report = forecast.select(cases.shape, cases)
        elif self._kind == "multivariate":
            members, shares = forecast.stated_vectors()
            chances = [np.broadcast_to(shares, cases.shape + shares.shape[-1:])[cases]]
            members = np.broadcast_to(members, cases.shape + members.shape[-2:])[cases]
            report = np.nan_to_num(as_float64(members))  # a missing member has probability zero
        else:
            values = self._report(forecast)
            core = () if self._kind in ("binary", "point") else values.shape[-1:]
            report = as_float64(np.broadcast_to(values, cases.shape + core)[cases])
            if self._kind == "ensemble":
                report = report[~np.isnan(report)].reshape(len(outcomes), -1)
        try:
            with focus_on(outcomes):
                result = self._function(report, *chances, outcomes)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The rule {self.name!r} raised {type(error).__name__}: {error}. A rule of kind "
                f"{self._kind!r} is called with {_describe(report)} and observations of shape "
                f"{outcomes.shape}, so it must work on arrays of many cases."
            ) from error
        return self._sign * self._as_losses(result, len(outcomes))

    def _as_losses(self, result: Any, n_cases: int) -> Array:
        losses = np.asanyarray(result)
        if losses.dtype.kind not in "biuf":
            raise InputError(
                f"The rule {self.name!r} returned {result!r:.80}. Return real numbers."
            )
        if losses.shape != ((n_cases,) if self._per_case else ()):
            remedy = (
                "Return one loss per case or, for one number per sample, pass per_case=False."
                if self._per_case
                else "With per_case=False, return one number."
            )
            raise InputError(
                f"The rule {self.name!r} returned shape {losses.shape} for {n_cases} cases. "
                + remedy
            )
        return np.ma.filled(losses.astype(np.float64), np.nan)


def _describe(report: Law | Array) -> str:
    return "a distribution" if isinstance(report, Law) else f"an array of shape {report.shape}"


def as_count(name: str, value: Any, least: int) -> int | None:
    if value is None:
        return None
    require_count(name, value, least)
    return int(value)


@overload
def scoring_rule(function: Metric, /, *, kind: Kind, **options: Unpack[RuleOptions]) -> Rule: ...
@overload
def scoring_rule(*, kind: Kind, **options: Unpack[RuleOptions]) -> Callable[[Metric], Rule]: ...
def scoring_rule(
    function: Metric | None = None, /, *, kind: Kind, **options: Unpack[RuleOptions]
) -> Rule | Callable[[Metric], Rule]:
    """Make a rule of a function `f(forecast, y)` of NumPy arrays; also a decorator.

    The function sees complete cases only, and returns one loss for each. It stays callable.

    Parameters
    ----------
    kind
        What it receives as the forecast: "binary", probabilities (n,); "categorical", (n, K), with
        y from 0 to K-1; "ensemble", members (n, m); "quantiles", values (n, L); "point", (n,);
        "multivariate", members (n, m, d) and then their probabilities (n, m), with y (n, d);
        "distribution" or "counts", an object with the methods `cdf`, `pdf`, `logpdf`, `quantile`,
        `mean`, `var`, `std`, `expect`, `abs_error`, `abs_spread` and `density_norm`.
    higher_is_better
        If true, the values are negated, so that lower is better here as everywhere.
    per_case
        False for a function that returns one number for a sample, such as the AUC.
    name
        What results are labelled with; by default the function's name.
    n_categories, n_members
        The only number that the function can take.
    levels, target
        The quantiles, or the summary such as "mean" or ("quantile", 0.9), that the function is
        meant for. With them, the rule takes any forecast that has those.

    Examples
    --------
    >>> @fv.scoring_rule(kind="distribution")
    ... def standardised_error(f, y):
    ...     return abs(y - f.mean()) / f.std()
    >>> float(fv.score(fv.Normal(1.0, 2.0), 4.0, standardised_error))
    1.5
    """
    if function is None:
        return functools.partial(CustomRule, kind=kind, **options)
    return CustomRule(function, kind=kind, **options)
