"""Recompute a counterexample's expected losses with none of the audit's code."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import forecastverify as fv


def atoms(forecast):
    """Outcomes, and their probabilities with a row for each case."""
    if forecast.kind == "binary":
        p = np.atleast_1d(forecast.probability)
        return np.arange(2), np.column_stack([1 - p, p])
    if forecast.kind == "multivariate":
        return forecast.members.values, np.atleast_2d(forecast.weights)
    return forecast.categories.values, np.atleast_2d(forecast.probabilities)


def arguments(kind, report, n):
    """What the metric is given for n cases."""
    if kind == "multivariate":
        return np.tile(report.members, (n, 1, 1)), np.tile(report.weights, (n, 1))
    attribute = {"binary": "probability", "categorical": "probabilities"}.get(kind, "values")
    values = getattr(report, attribute).values
    return (np.broadcast_to(values, (n, *values.shape[len(report.dims) :])),)


def under_normals(rule, report, truth):
    parts = zip(getattr(truth, "weights", [1]), getattr(truth, "components", [truth]), strict=True)
    parts = [(float(w), stats.norm(float(c.loc), float(c.scale))) for w, c in parts]
    # The catalogue's metrics jump at 1.
    centre = 1.0 if abs(truth.mean()) < 10 else float(truth.mean())
    total = 0
    for y in (centre - np.linspace(15, 0, 1501), centre + np.linspace(1e-12, 15, 1501)):
        density = sum(w * normal.pdf(y) for w, normal in parts)
        total += integrate.simpson(fv.score(report, y, rule).values * density, x=y)
    return total


def expected_loss(metric, options, report, example):
    kind, truth = options["kind"], example.truth
    if kind == "distribution":
        return under_normals(fv.scoring_rule(metric, kind=kind), report, truth)
    outcomes, chances = atoms(truth)
    if not options.get("per_case", True):
        samples = np.array(list(product(range(len(outcomes)), repeat=len(chances))))
        joint = example.joint or {
            tuple(outcomes[s]): chances[range(len(s)), s].prod() for s in samples
        }
        margins = [sum(p * (np.array(y) == k) for y, p in joint.items()) for k in outcomes]
        assert np.transpose(margins) == pytest.approx(chances, abs=1e-13)
        given = arguments(kind, report, len(chances))
        total = sum(p * metric(*given, np.array(y, outcomes.dtype)) for y, p in joint.items())
        return -total if options.get("higher_is_better") else total
    y, p = outcomes[chances[0] > 0], chances[0][chances[0] > 0]
    if kind == "counts":
        return p @ fv.score(report, y, fv.scoring_rule(metric, kind=kind)).values
    if kind == "ensemble":
        draws = np.array(list(product(range(len(outcomes)), repeat=options["n_members"])))
        likelihood = atoms(report)[1][0][draws].prod(1)
        return p @ [likelihood @ metric(outcomes[draws], np.full(len(draws), one)) for one in y]
    return p @ metric(*arguments(kind, report, len(y)), y)


def check_by_replay(result, metric, options):
    example = result.counterexample
    assert (example is None) == (result.verdict == "no_violation_found")
    if example is None:
        return
    reports = example.honest or example.truth, example.report
    with np.errstate(all="ignore"):
        honest, other = (expected_loss(metric, options, report, example) for report in reports)
    precision = 1e-4 if options["kind"] == "distribution" else 1e-12
    claimed = [example.honest_loss, example.report_loss]
    assert claimed == pytest.approx([honest, other], precision, example.error)
    if result.verdict == "improper":
        assert honest - other > example.gain / 2
        assert example.gain > example.error
    else:
        assert abs(honest - other) < max(1e-8 * (options["kind"] == "distribution"), example.error)
        assert not reports[0].to_dataset().equals(reports[1].to_dataset())
