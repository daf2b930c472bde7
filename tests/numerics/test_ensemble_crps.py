import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import numpy as np
import pytest
import xarray as xr
from helpers import close, crps_by_definition, scored

import forecastverify as fv
from forecastverify._numerics.members import LARGEST_NETWORK, summarise
from forecastverify._numerics.sorting_network import sorting_network


def ensemble_crps(members, y, fair):
    return summarise(members, None, ["crps"], y=y, fair=fair).statistics["crps"]


def apply_network(rows):
    for low, high in sorting_network(rows.shape[1]):
        rows[:, [low, high]] = np.sort(rows[:, [low, high]], axis=1)
    return rows


@pytest.mark.parametrize("size", range(1, 13))
def test_small_networks_sort_every_sequence_of_zeros_and_ones(size):
    rows = np.array(list(product([0, 1], repeat=size)))
    assert (apply_network(rows.copy()) == np.sort(rows)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("fair", [False, True])
def test_every_size_with_ties_and_gaps(dtype, fair):
    rng = np.random.default_rng(0)
    for size in [*range(1, 131), 500, LARGEST_NETWORK, LARGEST_NETWORK + 1]:
        n_cases = 37 if size < 500 else 4
        members = (280 + rng.normal(size=(n_cases, size)).round(1)).astype(dtype)
        members[rng.random(members.shape) < np.linspace(-0.5, 1, n_cases)[:, None]] = np.nan
        y = (280 + rng.normal(size=n_cases).round(1)).astype(dtype)
        expected = crps_by_definition(members, y, fair=fair)
        assert ensemble_crps(members, y, fair=fair) == close(expected, 1e-11, 1e-13)


@pytest.mark.parametrize("n_members", [7, 11, 21])
def test_every_memory_layout(n_members, monkeypatch):
    monkeypatch.setattr("forecastverify._numerics.members.LARGEST_NETWORK", 20)
    rng = np.random.default_rng(1)
    members, y = rng.normal(size=(3, 2, 135, n_members)), rng.normal(size=(3, 2, 135))
    expected = crps_by_definition(members, y)
    for order in permutations(range(4)):
        stored = members.transpose(order).copy().transpose(np.argsort(order))
        for view in [np.s_[:], np.s_[::-1, :, ::-3], np.s_[1:, :1, 5:]]:
            assert ensemble_crps(stored[view], y[view], fair=False) == close(expected[view])
        assert ensemble_crps(stored[..., ::-1], y, fair=False) == close(expected)
    assert ensemble_crps(members[0, 0, 0], y, fair=False) == close(
        crps_by_definition(members[0, 0, 0], y)
    )


def test_members_that_are_not_aligned_in_memory():
    records = np.zeros((40, 3), [("flag", "u1"), ("value", "f8")])
    records["value"] = np.random.default_rng(2).normal(size=(40, 3))
    assert scored(fv.Ensemble(records["value"]), 0, "crps") == close(
        crps_by_definition(records["value"], 0)
    )


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(3)
    return rng.normal(size=(100_003, 50)).astype("f4"), rng.normal(size=100_003).astype("f4")


def score_large(members, y):
    return scored(fv.Ensemble(members), y, "crps")


def test_the_answer_is_the_same_on_any_number_of_threads(large, monkeypatch):
    results = []
    for count in (1, 2, 7):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(count))
        results.append(score_large(*large))
    assert (results[0] == results[1]).all()
    assert (results[0] == results[2]).all()
    assert results[0][::999] == close(crps_by_definition(*(part[::999] for part in large)))


def test_calls_from_several_threads_at_once(large):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: score_large(*large), range(8)))
    assert (np.array(results) == score_large(*large)).all()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_calls_after_a_fork(large):
    expected = score_large(*large)

    def child():
        assert (score_large(*large) == expected).all()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_input_is_neither_copied_nor_changed(large, axis):
    values = np.moveaxis(large[0][:100_000].reshape(200, 500, 50), -1, axis).copy()
    dims = ["x", "y"]
    dims.insert(axis, "member")
    members, before = xr.DataArray(values, dims=dims), values.copy()
    fv.score(fv.Ensemble(members), 0.0, "crps")
    tracemalloc.start()
    fv.score(fv.Ensemble(members), 0.0, "crps")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4
    assert (values == before).all()
    assert values.flags.writeable
