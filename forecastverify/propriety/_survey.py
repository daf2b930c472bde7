"""Before any search, learn at which values a metric of numbers changes its ways."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import scipy

from forecastverify._checks import InputError
from forecastverify._laws import (
    EnsembleLaw,
    Law,
    Rescaled,
    StandardNormal,
    VectorLaw,
    normal_law,
)
from forecastverify._numerics.arrays import Array, ArrayFunction
from forecastverify._numerics.quadrature import Integral
from forecastverify.forecasts import Parameters, parametric_families
from forecastverify.propriety._probe import Probe
from forecastverify.propriety._question import SIGNED_VALUES, Question, Setting
from forecastverify.propriety._scan import find_changes

# Ordinary reports, one centred near each of some values of about a given size.
Near: TypeAlias = Callable[[Question, Array, float], Law]


def surveyed(question: Question, near: Near) -> Setting:
    setting = replace(question.setting, takes_integrals=_takes_integrals(question))
    # The survey goes where no search will, so its failures are not held against the metric.
    question = replace(
        question, setting=setting, probe=Probe(question.probe.rule, question.probe.budget)
    )
    where, is_whole = (setting.location, setting.scale), near is counts_near

    def by_outcome(report: float, y: Array) -> Array:
        return _losses(question, near, np.array(report), y, abs(report))

    def by_report(y: float, reports: Array) -> Array:
        return _losses(question, near, reports, np.array(y), abs(y))

    is_cheap = question.per_case and not (question.family or setting.takes_integrals)
    in_report = find_changes(by_report, *where) if is_cheap and not is_whole else []
    signed = setting.placed(SIGNED_VALUES)
    is_defined = is_whole or np.isfinite(by_outcome(signed.max(), signed))
    return replace(
        setting,
        changes_in_outcome=tuple(find_changes(by_outcome, *where, whole=is_whole)),
        changes_in_report=tuple(in_report),
        needs_positive=bool(np.all(is_defined | (signed <= 0)) and not np.all(is_defined)),
    )


def _losses(question: Question, near: Near, centres: Array, y: Array, size: float) -> Array:
    """A whole sample has other cases, which are held near the report."""
    components = np.ones((question.n_components or 2,) * (near is vectors_near))
    if question.per_case:
        y = np.broadcast_to(y, np.broadcast(centres, y).shape)
        return question.probe(near(question, centres, size), np.multiply.outer(y, components))
    factors = np.linspace(0.9, 1.1, question.n_cases or 4)
    others = centres * factors[::-1]
    others = others.round() if near is counts_near else others
    samples = np.where(np.arange(len(factors)) == 0, y[:, None], others)
    law = near(question, centres if question.family else centres * factors, size)
    return question.probe.samples(law, np.multiply.outer(samples, components))


def density_near(question: Question, centres: Array, size: float) -> Law:
    # An integral over a law far wider than the metric's own scale would be slow.
    spread = question.setting.scale if question.setting.takes_integrals else 0.3 * size
    if question.family:
        return _member_near(question, float(centres), spread)
    return normal_law(centres, np.array(spread))


def counts_near(question: Question, centres: Array, size: float) -> Law:
    if question.family:
        return _member_near(question, float(centres), 0.3 * size)
    return Parameters.member(parametric_families()["Poisson"], size).law()


def _member_near(question: Question, centre: float, spread: float) -> Law:
    assert question.family
    first, law_of = question.family[0], question.rivals.law
    return law_of(first.moved_to(centre, spread)) or law_of(first) or first.law()


def values_near(question: Question, centres: Array, size: float) -> Law:
    summary = question.summary
    assert summary
    if summary.levels is not None:
        return summary.law(centres[..., None] + _offsets(summary.levels, size))
    return summary.law(centres[..., None] * np.linspace(1, 1.1, summary.width))


def members_near(question: Question, centres: Array, size: float) -> Law:
    count = question.n_members or 3
    members = centres[..., None] + _offsets((np.arange(count) + 0.5) / count, size)
    return EnsembleLaw(members, fair=question.fair)


def vectors_near(question: Question, centres: Array, size: float) -> Law:
    width = question.n_components or 2
    offsets = 1e-3 * size * np.cos(np.outer(np.arange(1, width + 3), np.arange(1, width + 1)))
    return VectorLaw.of(centres[..., None, None] + offsets, np.full(width + 2, 1 / (width + 2)))


def _offsets(levels: Array, size: float) -> Array:
    """Small, so that the kinks at the report's own values hide little of a scan."""
    return 1e-3 * size * scipy.special.ndtri(levels)


class _IntegralTaken(InputError):
    pass


class _WithoutIntegrals(StandardNormal):
    def integrate(self, function: ArrayFunction, breaks: Array | None = None) -> Integral:
        raise _IntegralTaken


def _takes_integrals(question: Question) -> bool:
    """Such a metric is a hundred times slower than one of closed forms, and is tried less."""
    if question.kind != "distribution" or question.family or not question.per_case:
        return False
    probe = Probe(question.probe.rule, question.probe.budget)
    report = Rescaled(
        _WithoutIntegrals(), *map(np.array, (question.setting.location, question.setting.scale))
    )
    probe(report, question.setting.placed(SIGNED_VALUES))
    return isinstance(probe.first_failure, _IntegralTaken)
