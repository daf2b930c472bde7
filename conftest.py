"""Settings shared by the tests and the docstrings' examples."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from hypothesis import settings

import forecastverify as fv

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _usual_imports_and_no_open_figures(doctest_namespace):
    doctest_namespace.update(fv=fv, np=np, xr=xr)
    yield
    plt.close("all")
