from itertools import product

import numpy as np
import pytest
from helpers import close, labelled, refused, scored

import forecastverify as fv

MEMBERS = labelled(site=list("abc"), member=range(5), time=range(4))
OBS = labelled(seed=1, time=range(4), site=list("abc"))
WEIGHTS = np.array([0.1, 0.4, 0.0, 0.3, 0.2])


def energy(x, p, y):
    pairs = np.linalg.norm(x[:, :, None] - x[:, None], axis=-1)
    return (p * np.linalg.norm(x - y[:, None], axis=-1)).sum(1) - np.einsum(
        "ni,nij,nj->n", p, pairs, p
    ) / 2


def variogram(order):
    def loss(x, p, y):
        expected = np.einsum("nm,nmij->nij", p, abs(x[..., None] - x[..., None, :]) ** order)
        return ((abs(y[..., None] - y[:, None]) ** order - expected) ** 2).sum((1, 2))

    return loss


@pytest.mark.parametrize(
    ("rule", "definition"),
    [("energy", energy), ("variogram", variogram(0.5)), (fv.rules.variogram(1.5), variogram(1.5))],
)
def test_against_the_definition_with_weights_gaps_and_reordered_components(rule, definition):
    members = MEMBERS.copy()
    members[0, 1, 2] = np.nan
    forecast = fv.Ensemble(members, weights=WEIGHTS, vector_dim="site")
    p = np.tile(WEIGHTS, (4, 1))
    p[2, 1] = 0
    expected = definition(MEMBERS.T.values, p / p.sum(1, keepdims=True), OBS.values)
    assert scored(forecast, OBS[:, ::-1], rule) == close(expected)
    assert scored(forecast, OBS, fv.scoring_rule(definition, kind="multivariate")) == close(
        expected
    )
    strict = fv.Ensemble(members, vector_dim="site", missing="propagate")
    assert np.isnan(scored(strict, OBS.where(OBS[0, 1] != OBS), rule)).tolist() == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("fair", [False, True])
def test_the_energy_of_one_component_is_the_crps(fair):
    vectors, numbers = (
        fv.Ensemble(MEMBERS[:1], fair=fair, vector_dim=dim) for dim in ("site", None)
    )
    assert scored(vectors, OBS, "energy") == close(scored(numbers, OBS, "crps")[0])
    for wrap in (
        lambda r: fv.rules.threshold_weighted(r, above=0),
        lambda r: fv.rules.transformed(r, np.exp),
    ):
        assert scored(vectors, OBS, wrap("energy")) == close(
            scored(numbers, OBS, wrap("crps"))[0], abs=1e-15
        )


def test_the_fair_energy_score_is_unbiased():
    points, y = MEMBERS[:, :2, 0].values.T, OBS[0].values
    draws = fv.Ensemble(points[list(product(range(2), repeat=3))], vector_dim="v", fair=True)
    assert scored(draws, y, "energy", dim=...) == close(
        scored(fv.Ensemble(points, vector_dim="v"), y, "energy")
    )


def test_misuse_is_refused():
    forecast = fv.Ensemble(MEMBERS, vector_dim="site")
    with refused("'energy'.*leave vector_dim out"):
        fv.score(forecast, OBS, "crps")
    with refused("'multivariate'"):
        fv.score(fv.Ensemble(MEMBERS), OBS, "energy")
    with refused("no dimension 'site' in the observations"):
        fv.score(forecast, OBS[:, 0], "energy")
    with refused("not in the observations: 'c'"):
        fv.score(forecast, OBS[:, :2], "energy")
    with refused("positive number"):
        fv.rules.variogram(0)
