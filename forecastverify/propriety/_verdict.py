"""From searches to a verdict, and an account of it in words."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from forecastverify._checks import InputError
from forecastverify.propriety._hints import hint_for
from forecastverify.propriety._plans import PLANS
from forecastverify.propriety._probe import BudgetError, InconclusiveError, Probe
from forecastverify.propriety._question import Question
from forecastverify.propriety._result import Audit, Counterexample, Landscape, Verdict
from forecastverify.propriety._searches._base import (
    Search,
    is_gain,
    share_gained,
    simplest_of_worst,
)
from forecastverify.propriety._spread import best_spread_ratio
from forecastverify.propriety._survey import surveyed
from forecastverify.propriety._words import account_of

_Finding: TypeAlias = tuple[Search, Counterexample]

# A truth that is harder to read is shown only if it is beaten by this much more.
_MUCH_WORSE = 1.5


@dataclass
class _Run:
    """The searches that were run, and those that the metric could not take."""

    probe: Probe
    used: list[Search] = field(default_factory=list)
    failures: dict[Search, Exception] = field(default_factory=dict)

    def usable(self, searches: Sequence[Search]) -> Iterator[Search]:
        for search in searches:
            if failure := self.failures.get(search) or search.failure_on(self.probe):
                self.failures[search] = failure
            else:
                yield search

    def gains(self, searches: Sequence[Search]) -> Iterator[_Finding]:
        for search in self.usable(searches):
            self.used.append(search)
            if example := search.find_gain(worst=True):
                yield search, example


def judge(question: Question) -> Audit:
    probe, plan = question.probe, PLANS[question.kind]
    run = _Run(probe)
    try:
        if plan.near:
            question = replace(question, setting=surveyed(question, plan.near))
        verdict, findings = _search(question, run)
    except InputError as error:
        if hint := hint_for(question, failed=True):
            raise InputError(f"{error} {hint}") from error
        raise
    except InconclusiveError as reason:
        account = f"{reason} {hint_for(question, failed=True)}".strip()
        return Audit(
            "inconclusive", None, probe.rule.name, question.kind, account, probe.budget.n_calls
        )

    chosen = simplest_of_worst(findings, lambda finding: share_gained(finding[1]), _MUCH_WORSE)
    search, found = (findings[0] if verdict == "not_strict" else chosen) or (run.used[0], None)
    example = found
    if found and verdict == "improper":
        with suppress(BudgetError):
            better = search.optimised(found)
            found = (
                better if is_gain(better) and not better.gain < 0.9 * found.gain < np.inf else found
            )
        # A metric that was only passed wrongly fails the very first search.
        hint = hint_for(question) if findings[0][0] is run.used[0] else ""
        distortion = plan.distortion(found)
        example = replace(found, shift=distortion.shift, spread_ratio=distortion.spread_ratio)
        sentences = [account_of(example, distortion), _in_larger_samples(found, findings)]
        sentences += [
            search.of_its_examples,
            search.remark,
            hint or plan.remedy(question),
        ]
    else:
        sentences = _what_was_searched(question, run, tied=found is not None)
        sentences.append(search.of_its_examples * bool(found))
    ratio = _spread_ratio(question)
    sentences.append(_of_members(question, ratio))
    probe.budget.most_calls, probe.budget.on_call = np.inf, lambda: None
    return Audit(
        verdict,
        example,
        probe.rule.name,
        question.kind,
        " ".join(dict.fromkeys(filter(None, sentences))),
        probe.budget.n_calls,
        ratio,
        partial(_landscape, search, found),
    )


def _search(question: Question, run: _Run) -> tuple[Verdict, list[_Finding]]:
    searches, findings = PLANS[question.kind].searches(question), []
    try:
        for finding in run.gains(searches.plausible):
            findings.append(finding)  # so that it is kept if the budget runs out
    except BudgetError:
        if not findings:
            raise
    if findings or (findings := list(filter(None, [next(run.gains(searches.remote), None)]))):
        return "improper", findings
    if not run.used:
        raise next(
            (error for error in run.failures.values() if str(error)),
            InconclusiveError("The metric could not be tried."),
        )
    if all(search.doubt for search in run.used):
        raise InconclusiveError(run.used[0].doubt)
    run.probe.require_evidence()
    for search in run.usable(searches.ties):
        if example := search.find_tie():
            return "not_strict", [(search, example)]
    return "no_violation_found", []


def _in_larger_samples(shown: Counterexample, findings: list[_Finding]) -> str:
    """A gain may fade as the sample grows, as that of the RMSE does."""
    _, largest = max(findings, key=lambda finding: finding[1].n_cases or 0)
    if not shown.n_cases or (largest.n_cases or 0) < 3 * shown.n_cases:
        return ""
    return (
        f"That is with {shown.n_cases} cases. With {largest.n_cases}, the largest gain found is "
        f"{largest.gain:.2g}, from an honest loss of {largest.honest_loss:.3g}."
    )


def _what_was_searched(question: Question, run: _Run, *, tied: bool) -> list[str]:
    count = sum(search.n_truths for search in run.used)
    scopes = list(dict.fromkeys(search.scope for search in run.used))
    scope = "; ".join(scopes if len(scopes) <= 5 else [*scopes[:3], "and others", scopes[-1]])
    searched = f"No report beat any of {count:,} truths ({scope})"
    if exact := [search for search in run.used if not search.is_simulated]:
        smallest = float(exact[0].precision.tolerance(2 * exact[0].precision.typical))
        limit = f"Gains below about {smallest:.0e} cannot be told from numerical error."
    else:
        limit = "A simulation finds only gains of some per cent."
    ending = f"and none tied. {limit} This is evidence, not a proof."
    sentences = [f"{searched}, {'but this different report ties.' if tied else ending}"]
    if changes := question.setting.changes:
        sentences.append(f"The loss changes its ways at {' and '.join(f'{x:g}' for x in changes)}.")
    sentences += [search.remark for search in run.used]
    failed = [search.scope for search, error in run.failures.items() if str(error)]
    if failed:
        sentences.append(f"The metric failed for truths {'; '.join(dict.fromkeys(failed[:3]))}.")
    if run.probe.n_nan and not any(search.remark for search in run.used):
        what = "gave NaN or failed" if run.probe.n_failures else "gave NaN"
        sentences.append(f"The metric {what} {run.probe.n_nan:,} times, and those went unjudged.")
    return sentences


def _spread_ratio(question: Question) -> float | None:
    with suppress(InconclusiveError):
        if question.n_members and question.per_case:
            return best_spread_ratio(
                question.probe, question.n_members, question.fair, question.setting
            )
    return None


def _of_members(question: Question, ratio: float | None) -> str:
    if question.kind == "ensemble" and question.n_members is None:
        return "The members were the report itself. For random ones, pass n_members."
    if ratio is None:
        return ""
    return (
        f"For a normal truth and {question.n_members} random members, the best spread is about "
        f"{ratio:.2f} times the true one."
    )


def _landscape(search: Search, example: Counterexample | None) -> Landscape:
    with np.errstate(all="ignore"):
        landscape = search.landscape(example)
    noise = example.error if example and not example.simulated else search.precision.tolerance(0.0)
    return replace(
        landscape, excess=np.where(np.abs(landscape.excess) <= noise, 0.0, landscape.excess)
    )
