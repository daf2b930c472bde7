import re
from pathlib import Path

import numpy as np
import pytest

import forecastverify
from forecastverify._numerics import optimise

TARGET = np.array([0.2, 0.0, 0.8])


def squared_distance(x):
    return ((x - TARGET) ** 2).sum(axis=-1) + 1


SEARCHES = {
    "free": lambda most: optimise.minimise(squared_distance, 3, most),
    "penalised": lambda most: optimise.minimise_penalised(
        squared_distance, np.ones(3), np.zeros(3), np.empty(0), most
    ),
    "simplex": lambda most: optimise.minimise_on_simplex(squared_distance, np.eye(3), most),
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_search_finds_the_minimum_or_says_that_it_did_not(search):
    found = search(5000)
    assert found.converged
    assert found.point == pytest.approx(TARGET, abs=1e-6)
    assert found.loss == pytest.approx(1)

    cut_short = search(2)
    assert cut_short.failure == "it ran out of evaluations"
    assert cut_short.loss == pytest.approx(squared_distance(cut_short.point))


def test_an_l1_penalty_gives_the_soft_threshold():
    found = optimise.minimise_penalised(
        squared_distance, np.ones(3), np.full(3, 0.6), np.empty(0), 5000
    )
    assert found.point[:2].tolist() == [0, 0]
    assert found.point[2] == pytest.approx(0.5)
    assert found.loss == pytest.approx(1 + 0.2**2 + 0.3**2 + 0.6 * 0.5)


@pytest.mark.parametrize(("upper", "best"), [(5, np.pi), (2, 2)])
def test_one_number_stays_within_its_bounds(upper, best):
    found = optimise.minimise_scalar(np.cos, 0, upper, precision=1e-7)
    assert (found.point, found.loss) == pytest.approx((best, np.cos(best)))


def test_a_linear_programme_with_and_without_a_solution():
    costs, sums = np.array([3.0, 1.0, 2.0]), np.ones((1, 3))
    assert optimise.minimise_linear(costs, sums, np.array([2.0])).point.tolist() == [0, 2, 0]
    impossible = optimise.minimise_linear(costs, sums, np.array([-1.0]))
    assert not impossible.converged
    assert np.isnan(impossible.point).all()


def test_only_the_front_end_calls_scipys_minimisers():
    root = Path(forecastverify.__file__).parent
    minimiser = re.compile(r"(optimize\.|optimize import .*)(minimize|linprog|fmin|least_squares)")
    callers = [path for path in root.rglob("*.py") if minimiser.search(path.read_text("utf-8"))]
    assert callers == [root / "_numerics/optimise/_scipy.py"]
