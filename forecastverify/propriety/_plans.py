"""What the audit does for each kind of forecast."""

from collections.abc import Callable
from dataclasses import dataclass

from forecastverify._laws import Kind
from forecastverify.propriety import _plans_of_chances as chances
from forecastverify.propriety import _plans_of_numbers as numbers
from forecastverify.propriety import _remedies as remedies
from forecastverify.propriety import _survey as survey
from forecastverify.propriety import _words as words
from forecastverify.propriety._question import Question
from forecastverify.propriety._result import Counterexample
from forecastverify.propriety._searches._base import Searches

_OF_A_NUMBER: frozenset[Kind] = frozenset(
    {"binary", "categorical", "counts", "distribution", "ensemble", "point"}
)


@dataclass(frozen=True)
class Plan:
    searches: Callable[[Question], Searches]
    # The kinds of forecast that can be truths.
    truths: frozenset[Kind]
    # Reports with which to survey the metric, if its outcomes are numbers.
    near: survey.Near | None
    distortion: Callable[[Counterexample], words.Distortion]
    remedy: Callable[[Question], str]


PLANS: dict[Kind, Plan] = {
    "binary": Plan(
        chances.of_an_event, frozenset({"binary"}), None, words.of_an_event, remedies.for_an_event
    ),
    "categorical": Plan(
        chances.of_categories,
        frozenset({"categorical"}),
        None,
        words.of_chances,
        remedies.for_categories,
    ),
    "multivariate": Plan(
        chances.of_vectors,
        frozenset({"multivariate"}),
        survey.vectors_near,
        words.of_chances,
        remedies.for_vectors,
    ),
    "distribution": Plan(
        numbers.of_densities,
        _OF_A_NUMBER,
        survey.density_near,
        words.of_numbers,
        remedies.for_distributions,
    ),
    "counts": Plan(
        numbers.of_counts,
        _OF_A_NUMBER - {"distribution"},
        survey.counts_near,
        words.of_numbers,
        remedies.for_distributions,
    ),
    "ensemble": Plan(
        numbers.of_ensembles,
        _OF_A_NUMBER,
        survey.members_near,
        words.of_numbers,
        remedies.for_ensembles,
    ),
    "quantiles": Plan(
        numbers.of_values,
        _OF_A_NUMBER,
        survey.values_near,
        words.of_numbers,
        remedies.for_quantiles,
    ),
    "point": Plan(
        numbers.of_values, _OF_A_NUMBER, survey.values_near, words.of_numbers, remedies.for_points
    ),
}
