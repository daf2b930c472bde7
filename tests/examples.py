"""A forecast of every type on the same cases, with observations that suit it."""

import numpy as np
import pandas as pd
import xarray as xr
from helpers import labelled

import forecastverify as fv

CASES = {"time": pd.date_range("2020", periods=4), "site": ["a", "b", "c"]}


def values(seed=0, **core):
    array = abs(labelled(seed=seed, **CASES, **core)).assign_attrs(units="K")
    array[0, 0] = np.nan
    return array


def shares(**core):
    array = values(**core).drop_attrs()
    return array / array.sum(list(core))


AMOUNTS = values(seed=9)[::-1]
WORDS = xr.where(AMOUNTS > 1, "wet", "dry").astype(object).where(AMOUNTS.notnull())
EVENTS = (AMOUNTS > 1).where(AMOUNTS.notnull())
MEMBERS = values(member=range(5))

EXAMPLES = {
    "ensemble": (fv.Ensemble(MEMBERS.astype("f4"), fair=True, missing="propagate"), AMOUNTS),
    "weighted": (
        fv.Ensemble(MEMBERS.rename(member="run"), "run", weights=[1, 2, 3, 0, 1]),
        AMOUNTS,
    ),
    "point": (fv.Point(values()), AMOUNTS),
    "binary": (fv.Binary(1 / (1 + values().drop_attrs())), EVENTS),
    "fair_binary": (fv.Ensemble(MEMBERS, fair=True).exceedance(1), EVENTS),
    "named": (fv.Categorical(shares(k=["wet", "damp", "dry"]), "k", ordered=True), WORDS),
    "numbered": (fv.Categorical(shares(category=[0, 1, 5]), ordered=True), EVENTS),
    "quantiles": (fv.Quantiles(values(quantile=[0.9, 0.1, 0.5]), crossing="sort"), AMOUNTS),
    "normal": (fv.Normal(values(), 2), AMOUNTS),
    "gamma": (fv.Gamma(values().drop_attrs() + 1, values(1)), AMOUNTS),
    "mixture": (
        fv.Mixture(
            [
                fv.Mixture([fv.Normal(values(), 1), fv.Normal(0, 3)]),
                fv.Gamma(2, 1),
                fv.Normal(1, 1),
            ],
            shares(component=range(3)),
        ),
        AMOUNTS,
    ),
}


def fitting_rules(name):
    forecast = EXAMPLES[name][0]
    rules = [getattr(fv.rules, rule) for rule in fv.rules.__all__] + [fv.rules.pinball(0.9)]
    fitting = [r for r in rules if isinstance(r, fv.rules.Rule) and forecast.kind in r.kinds]
    # Named categories have no distances.
    return [rule for rule in fitting if name != "named" or not rule._unit_power]
