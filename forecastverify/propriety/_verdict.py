"""From searches to a verdict, and an account of it in words."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from forecastverify._checks import InputError
from forecastverify.propriety._plans import Plan
from forecastverify.propriety._probe import InconclusiveError, NoFiniteValueError, Probe
from forecastverify.propriety._result import Audit, Counterexample, Landscape, Verdict
from forecastverify.propriety._search import Search
from forecastverify.propriety._spread import best_spread_ratio
from forecastverify.propriety._words import what_is_rewarded


def judge(plan: Plan) -> Audit:
    probe = plan.probe
    try:
        searches, skipped = _usable(plan.searches())
        verdict, search, example = _run(probe, searches)
    except InconclusiveError as reason:
        return Audit("inconclusive", None, probe.rule.name, plan.kind, str(reason), probe.n_calls)

    if verdict == "improper" and example:
        sentences = [what_is_rewarded(example, plan.kind), search.remark]
        if _is_reversed(probe, searches):
            sentences.append(
                "Its sign looks reversed: no report beats the truth for its negative. "
                "Check higher_is_better."
            )
    else:
        sentences = [
            _what_was_searched(searches, tied=example is not None),
            search.remark,
            *skipped,
        ]
        if probe.n_nan and not search.remark:
            sentences.append(f"The metric gave NaN {probe.n_nan:,} times, and those went unjudged.")
    ratio = None
    if plan.kind == "ensemble" and plan.n_members is None:
        sentences.append("The members were the report itself. For random ones, pass n_members.")
    elif plan.n_members and probe.rule.traits.per_case:
        with suppress(InconclusiveError):
            ratio = best_spread_ratio(probe, plan.n_members, plan.fair, plan.setting)
    if ratio is not None:
        sentences.append(
            f"For a normal truth and {plan.n_members} random members, the best spread is about "
            f"{ratio:.2f} times the true one."
        )
    probe.most_calls, probe.on_call = np.inf, lambda: None
    explanation = " ".join(filter(None, sentences))
    landscape = partial(_landscape, search, example)
    return Audit(
        verdict, example, probe.rule.name, plan.kind, explanation, probe.n_calls, ratio, landscape
    )


def _usable(searches: list[Search]) -> tuple[list[Search], list[str]]:
    """Leave out what the metric cannot take, such as too few categories, unless that is all."""
    usable, failures = [], []
    for search in searches:
        try:
            _ = search.precision
            usable.append(search)
        except (InputError, NoFiniteValueError) as error:
            failures.append((search, error))
    if not usable:
        raise failures[0][1]
    return usable, [f"The metric failed for truths {search.scope}." for search, _ in failures]


def _run(probe: Probe, searches: list[Search]) -> tuple[Verdict, Search, Counterexample | None]:
    for search in searches:
        if example := search.find_gain():
            return "improper", search, example
    probe.require_mostly_numbers()
    for search in searches:
        if example := search.find_tie():
            return "not_strict", search, example
    return "no_violation_found", searches[0], None


def _is_reversed(probe: Probe, searches: list[Search]) -> bool:
    probe.sign = -1
    try:
        return not any(search.find_gain() for search in searches)
    except InconclusiveError:
        return False
    finally:
        probe.sign = 1


def _what_was_searched(searches: list[Search], *, tied: bool) -> str:
    count = sum(search.n_truths for search in searches)
    scopes = "; ".join(dict.fromkeys(search.scope for search in searches))
    searched = f"No report beat any of {count:,} truths ({scopes})"
    if tied:
        return f"{searched}, but this different report ties."
    smallest = float(searches[0].precision.tolerance(2 * searches[0].precision.typical))
    return (
        f"{searched}, and none tied. Gains below about {smallest:.0e} cannot be told from "
        "numerical error. This is evidence, not a proof."
    )


def _landscape(search: Search, example: Counterexample | None) -> Landscape:
    with np.errstate(all="ignore"):
        landscape = search.landscape(example)
    noise = example.error if example else search.precision.tolerance(0.0)
    return replace(
        landscape, excess=np.where(np.abs(landscape.excess) <= noise, 0.0, landscape.excess)
    )
