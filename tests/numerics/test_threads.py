"""Batches and threads change no result, and kernels run wherever the package is installed."""

import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy.stats
from helpers import ROOT, close, labelled, refused, scored

import forecastverify as fv
from forecastverify._numerics import batches, threads
from forecastverify._numerics.arrays import over_cases

CASES = {"a": range(5), "b": range(7), "c": range(3)}
OBS, LOC = labelled(**CASES), labelled(c=CASES["c"], a=CASES["a"], seed=1)
MEMBERS = labelled(member=range(4), b=CASES["b"], a=CASES["a"], seed=2)
JOBS = [
    (fv.Normal(LOC, 1.0), "crps"),
    (fv.from_scipy(scipy.stats.t, df=3, loc=LOC), "crps"),
    (fv.Ensemble(MEMBERS), fv.rules.threshold_brier(LOC)),
    (fv.Ensemble(MEMBERS, vector_dim="b"), "energy"),
    (fv.Ensemble(MEMBERS, vector_dim="b"), "variogram"),
]


@pytest.mark.parametrize("size", [2, 20])
@pytest.mark.parametrize(("forecast", "rule"), JOBS)
def test_any_batches_on_any_number_of_threads(forecast, rule, size, monkeypatch):
    whole = scored(forecast, OBS, rule)
    monkeypatch.setattr(batches, "_MOST_CASES", size)
    results = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "_thread_limit", lambda count=count: count)
        results.append(scored(forecast, OBS, rule))
    assert (results[0] == results[1]).all()
    assert results[0] == close(whole, 1e-10)


@pytest.mark.parametrize("first", [True, False])
def test_a_kernel_may_write_into_the_results_whichever_row_its_own_is(first, monkeypatch):
    def double(result, x):
        places.append(result)
        result[:] = 2 * x

    def rows(x):
        doubled = over_cases(double, x)
        return [doubled, doubled + 1][:: 1 if first else -1]

    monkeypatch.setattr(batches, "_MOST_CASES", 4)
    x, places = np.arange(10.0), []
    found = batches.in_batches(rows, [x], [x.shape], 2)
    assert found == close([2 * x, 2 * x + 1][:: 1 if first else -1])
    assert all(np.shares_memory(place, found) for place in places)


def test_an_error_in_any_batch_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(batches, "_MOST_CASES", 2)
    with refused("gave nan at -1"):
        fv.score(fv.Point([1] * 50 + [-1]), 1, fv.rules.transformed("crps", np.sqrt))


def test_every_item_is_done_once_and_in_the_callers_error_state(monkeypatch):
    monkeypatch.setattr(threads, "_thread_limit", lambda: 3)
    together, done = threading.Barrier(3, timeout=10), []

    def task(item):
        together.wait()
        done.append((item, threading.get_ident(), np.geterr()["divide"]))

    with np.errstate(divide="raise"):
        threads.for_each(task, range(6))
    items, workers, states = zip(*done, strict=True)
    assert (sorted(items), len(set(workers)), set(states)) == ([*range(6)], 3, {"raise"})


@pytest.mark.parametrize(("error", "waits"), [(ValueError, True), (KeyboardInterrupt, False)])
def test_an_error_stops_the_other_threads_and_an_interrupt_does_not_wait(error, waits, monkeypatch):
    monkeypatch.setattr(threads, "_thread_limit", lambda: 2)
    caller, together = threading.get_ident(), threading.Barrier(2, timeout=10)
    raised, done = threading.Event(), []

    def task(item):
        together.wait()
        if threading.get_ident() == caller:
            raise error
        raised.wait(0.05 if waits else 10)
        done.append(item)

    with pytest.raises(error):
        threads.for_each(task, range(10))
    assert len(done) == waits
    raised.set()


@pytest.mark.slow
def test_a_dask_workers_allocator_setting_changes_no_result():
    code = """
import numpy as np, forecastverify as fv
from forecastverify._numerics.allocation import TEMPORARY_CASES
x = np.random.default_rng(0).normal(size=(2, 120_000))
crps = fv.score(fv.Normal(x[0], 1), x[1], "crps")
print(TEMPORARY_CASES, hash(tuple(crps.values)))
"""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    usual, trimming = (
        subprocess.check_output([sys.executable, "-c", code], env=plain | extra).split()
        for extra in ({}, {"MALLOC_TRIM_THRESHOLD_": "65536"})
    )
    assert int(trimming[0]) < int(usual[0])
    assert trimming[1] == usual[1]


def test_a_users_rule_gets_all_cases_on_the_calling_thread(monkeypatch):
    calls = []

    @fv.scoring_rule(kind="point")
    def loss(x, y):
        calls.append((len(y), threading.current_thread()))
        return abs(x - y)

    monkeypatch.setattr(batches, "_MOST_CASES", 2)
    fv.score(fv.Point(LOC), OBS, fv.rules.transformed(loss, np.exp))
    assert calls == [(OBS.size, threading.current_thread())]


@pytest.mark.parametrize(("forecast", "rule"), JOBS)
def test_no_task_of_dask_starts_threads(forecast, rule, monkeypatch):
    expected = scored(forecast, OBS, rule)
    monkeypatch.setattr(batches, "_MOST_CASES", 4)
    monkeypatch.setattr(threads, "_ELEMENTS_PER_THREAD", 1)
    monkeypatch.setattr(threads, "start_new_thread", None)
    lazy = fv.score(forecast, OBS.chunk(a=3), rule)
    assert lazy.compute(scheduler="sync").values == close(expected, 1e-10)


@pytest.mark.slow
def test_an_installation_with_no_writable_place_for_a_cache(tmp_path):
    """A file stands where each folder would go, which stops a superuser too."""
    package = tmp_path / "forecastverify"
    shutil.copytree(ROOT / "forecastverify", package, ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := package / "_numerics/kernels/__pycache__").touch()
    before = set(tmp_path.rglob("*"))
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = """
import forecastverify as fv
print(fv.__file__)
print(float(fv.score(fv.Ensemble([1, 2, 2, 7]), 3, "crps")))
"""
    done = subprocess.run(
        [sys.executable, "-B", "-W", "error::UserWarning", "-c", code],
        cwd=tmp_path,
        env={**os.environ, **places},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "0.875"]
    assert set(tmp_path.rglob("*")) == before
