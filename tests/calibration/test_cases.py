"""Which cases a diagnosis of several models uses, and what it says of the others."""

import numpy as np
import pytest
from helpers import labelled, nothing_computes, refused

import forecastverify as fv

OBS = labelled([0.0] * 10 + [9.0] * 90, time=range(100))
WHOLE = fv.Normal(0 * OBS, 1)
SHORT = {"labels": WHOLE.isel(time=slice(10)), "gaps": fv.Normal(OBS.where(OBS == 0), 1)}


def coverage(other, obs=OBS, **options):
    return fv.calibration.coverage({"a": WHOLE, "b": other}, obs, 0.9, **options).squeeze()


@pytest.mark.parametrize("lacking", SHORT)
def test_dropped_cases_are_logged_once(lacking, caplog):
    assert coverage(SHORT[lacking]).coverage.values.tolist() == [1, 1]
    assert [record.getMessage() for record in caplog.records] == [
        "Cases that another model lacks were dropped: 90 of 'a'. "
        'To keep them, pass cases="pairwise".'
    ]


@pytest.mark.parametrize("lacking", SHORT)
def test_lazy_cases_are_logged_too(lacking, caplog):
    with nothing_computes():
        result = coverage(SHORT[lacking], OBS.chunk(time=20))
    assert result.coverage.compute(scheduler="sync").values.tolist() == [1, 1]
    assert caplog.text.count("were dropped") == 1


@pytest.mark.parametrize("lacking", SHORT)
def test_each_model_can_keep_its_own_cases(lacking, caplog):
    result = coverage(SHORT[lacking], cases="pairwise")
    assert result.coverage.values.tolist() == [0.1, 1]
    assert result.n.values.tolist() == [100, 10]
    assert not caplog.records


def test_cases_without_an_observation_are_no_loss(caplog):
    assert coverage(SHORT["gaps"], OBS.where(OBS == 0)).n.values.tolist() == [10, 10]
    assert not caplog.records


def test_models_of_different_periods():
    models = {"a": SHORT["labels"], "b": WHOLE.isel(time=slice(10, None))}
    with refused("none is left by the forecast 'b'.*pairwise"):
        fv.calibration.pit_histogram(models, OBS)
    assert fv.calibration.pit_histogram(models, OBS, cases="pairwise").n.values.tolist() == [10, 90]
    assert np.isfinite(fv.calibration.pit(models, OBS, cases="pairwise")).sum() == 100
    with refused("cases='all'"):
        fv.calibration.pit_histogram(models, OBS, cases="all")
