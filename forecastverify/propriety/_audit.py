"""Audit a rule: choose the searches for its kind, run them, and give the verdict."""

from collections.abc import Sequence
from typing import Any, Protocol, Unpack

import numpy as np

from forecastverify._labels.errors import InputError, show_some
from forecastverify.forecasts._base import Forecast, as_forecast
from forecastverify.forecasts._binary import Binary
from forecastverify.forecasts._categorical import Categorical
from forecastverify.forecasts._law import Kind
from forecastverify.propriety._categories import CategorySearch
from forecastverify.propriety._densities import DensitySearch
from forecastverify.propriety._probe import InconclusiveError, Precision, Probe
from forecastverify.propriety._result import Audit, Counterexample, Verdict
from forecastverify.rules._base import Rule
from forecastverify.rules._custom import CustomRule, Metric, RuleOptions, as_count
from forecastverify.rules._lookup import RuleLike, as_rule
from forecastverify.scoring._expected import ForecastLike
from forecastverify.scoring._finite import Simplex
from forecastverify.scoring._sketch import Sketch

_KINDS: tuple[Kind, ...] = ("distribution", "categorical", "binary")
_CATEGORY_COUNTS = (3, 2, 5)


class _Search(Protocol):
    n_truths: int

    @property
    def precision(self) -> Precision: ...
    def find_gain(self) -> Counterexample | None: ...
    def find_tie(self) -> Counterexample | None: ...


def audit(
    rule: RuleLike | Metric,
    *,
    kind: Kind | None = None,
    truths: ForecastLike | Sequence[ForecastLike] | None = None,
    rng: int | np.random.Generator | None = 0,
    **options: Unpack[RuleOptions],
) -> Audit:
    """Look for a report whose expected loss is lower than the truth's, or equal to it.

    The rule is a black box: its expected loss is optimised numerically against many known truths,
    by exact sums or quadrature. A counterexample settles the matter. Finding none proves nothing.

    Parameters
    ----------
    rule
        A rule, its name, or a function as `scoring_rule` takes it, with the same keywords.
    kind
        "binary", "categorical" or "distribution". A bare function needs it. A built-in rule is
        audited by default for the last of these that it takes.
    truths
        Forecasts to use as the truths in place of the built-in ones, such as a climatology.
    rng
        The seed or generator for the random part of the search.

    Examples
    --------
    >>> result = fv.audit(lambda p, y: abs(p - y), kind="binary")
    >>> result.verdict
    'improper'
    >>> fv.audit("brier").verdict
    'no_violation_found'
    """
    cases = None if truths is None else _single_cases(truths)
    n_categories = as_count("n_categories", options.get("n_categories"), least=2)
    if isinstance(rule, Rule | str):
        rule = as_rule(rule)
        _refuse_options(rule, options)
    elif kind is None:
        raise InputError(
            f"Say what forecasts the function takes, with kind= as one of {show_some(_KINDS)}."
        )
    else:
        rule = CustomRule(rule, kind=kind, **options)
    kind = _kind_to_audit(rule, kind, cases)
    if isinstance(rule, CustomRule):
        n_categories = n_categories or rule._n_categories

    probe = Probe(rule)
    with np.errstate(all="ignore"):
        searches = _searches(probe, kind, cases, n_categories, np.random.default_rng(rng))
        try:
            verdict, example, explanation = _judge(probe, searches)
        except InconclusiveError as reason:
            verdict, example, explanation = "inconclusive", None, str(reason)
    return Audit(verdict, example, rule.name, kind, explanation)


def _judge(probe: Probe, searches: list[_Search]) -> tuple[Verdict, Counterexample | None, str]:
    smallest_gain = max(float(search.precision.tolerance(0.0)) for search in searches)
    for search in searches:
        if example := search.find_gain():
            return "improper", example, "This report has a lower expected loss than the truth."
    probe.require_mostly_numbers()
    searched = f"No report beat any of {sum(search.n_truths for search in searches):,} truths"
    gaps = f" The metric gave NaN {probe.n_nan:,} times, and those cases went unjudged." * bool(
        probe.n_nan
    )
    for search in searches:
        if example := search.find_tie():
            return "not_strict", example, f"{searched}, but this different report ties.{gaps}"
    return (
        "no_violation_found",
        None,
        f"{searched}, and none tied. Gains below about {smallest_gain:.0e} cannot be told from "
        f"numerical error. This is evidence, not a proof.{gaps}",
    )


def _refuse_options(rule: Rule, options: RuleOptions) -> None:
    if fixed := [name for name in options if name != "n_categories"]:
        raise InputError(
            f"The options {show_some(fixed)} describe a bare function, and {rule.name!r} is a rule "
            "already. Leave them out, or give them to scoring_rule."
        )


def _kind_to_audit(rule: Rule, kind: Kind | None, truths: list[Forecast] | None) -> Kind:
    if not rule._per_case:
        raise InputError(
            f"The audit takes rules with one loss per case, and {rule.name!r} has per_case=False."
        )
    offered = [one for one in _KINDS if one in rule.kinds]
    if isinstance(rule, CustomRule):
        offered = [one for one in offered if rule._kind in _KINDS]
        kind = kind or rule._kind
    kind = kind or (truths[0].kind if truths else next(iter(offered or rule.kinds)))
    if kind not in offered:
        raise InputError(
            f"Cannot audit {rule.name!r} for kind {kind!r}. The audit covers {show_some(_KINDS)}, "
            f"and of those this rule takes: {show_some(offered)}."
        )
    for truth in truths or ():
        if truth.kind != kind:
            raise InputError(
                f"The truth {truth!r} is of kind {truth.kind!r}. Pass truths of kind {kind!r}."
            )
    return kind


def _single_cases(truths: Any) -> list[Forecast]:
    listed = truths if isinstance(truths, Sequence) else [truths]
    cases = [
        truth.isel(dict(zip(truth.dims, place, strict=True)), drop=True)
        for truth in (as_forecast(one, "each truth") for one in listed)
        for place in np.ndindex(*truth.sizes.values())
    ]
    present = [case for case in cases if not case._single_law().missing()]
    if not present:
        raise InputError(f"There is no truth in {truths!r}. Pass at least one that is not missing.")
    return present


def _searches(
    probe: Probe,
    kind: Kind,
    truths: list[Forecast] | None,
    n_categories: int | None,
    rng: np.random.Generator,
) -> list[_Search]:
    if kind == "distribution":
        return [DensitySearch(probe, list(map(Sketch.of, truths)) if truths else None)]
    if truths is not None:
        groups: dict[Any, list[Forecast]] = {}
        for truth in truths:
            groups.setdefault(tuple(getattr(truth, "categories", ())), []).append(truth)
        return [
            CategorySearch(probe, simplex, rng, np.array([simplex.row(truth) for truth in group]))
            for group in groups.values()
            for simplex in [Simplex(group[0]._taken_as_exact())]  # type: ignore[arg-type]
        ]
    if kind == "binary":
        return [CategorySearch(probe, Simplex(Binary(0.5)), rng)]
    sizes = _CATEGORY_COUNTS if n_categories is None else (n_categories,)
    uniform = (Categorical(np.full(size, 1 / size), ordered=True) for size in sizes)
    return [CategorySearch(probe, Simplex(template), rng) for template in uniform]
