"""Model averaging."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from forecastverify._checks import InputError, show_some, warn
from forecastverify._labels.alignment import OBSERVATIONS, Cases
from forecastverify._labels.blocks import Operand
from forecastverify._labels.inputs import Data
from forecastverify.forecasts import Forecast, as_shares, combine
from forecastverify.risk._pool_risk import PoolRisk
from forecastverify.risk._pooler import Pooler
from forecastverify.rules.internal import RuleLike
from forecastverify.scoring import ForecastLike, as_named_forecasts, order_in_doubt, split_models


@dataclass(frozen=True, eq=False)
class Pool:
    """The result of `fit_pool`. Call it with new forecasts by the same models to pool those.

    `weights` is a dict by model, and the other attributes are those of a `Fit`.
    """

    weights: dict[str, float]
    forecast: Forecast = field(repr=False)
    risk: float
    converged: bool

    def __call__(self, forecasts: Mapping[str, ForecastLike]) -> Forecast:
        return linear_pool(forecasts, self.weights)


def linear_pool(
    forecasts: Mapping[str, ForecastLike],
    weights: Mapping[str, float] | Sequence[float] | None = None,
) -> Forecast:
    """The weighted mean of the probabilities of several forecasts of one kind.

    Distributions, counts, ensembles, binary and categorical forecasts give one of the same kind,
    and points give an ensemble. An ensemble's share does not depend on its size. A case is
    missing if a forecast of positive weight lacks it.

    Parameters
    ----------
    forecasts
        Forecasts by name, with the same labels in any order.
    weights
        A number for each, by name or in order. They sum to 1, and are equal by default.

    Examples
    --------
    >>> fv.risk.linear_pool({"a": fv.Binary(0.25), "b": fv.Binary(0.75)}, {"a": 0.75, "b": 0.25})
    Binary(probability=0.375)
    """
    models = as_named_forecasts(forecasts)
    if isinstance(weights, Mapping):
        if set(weights) != set(models):
            raise InputError(
                f"The weights are for {show_some(weights)}, but the forecasts are "
                f"{show_some(models)}. Give one weight for each forecast."
            )
        weights = [weights[name] for name in models]
    elif hasattr(weights, "to_numpy") or np.ndim(weights) > 1:  # type: ignore[arg-type]
        raise InputError(
            f"Cannot tell whose the weights {weights!r:.80} are. Pass a dict of numbers by name."
        )
    shares = as_shares(weights, "model", len(models)).to_numpy().astype(float)
    shares /= shares.sum()
    variables = split_models(models)
    if variables is None:
        return Pooler(models)(shares)
    if uneven := [name for name, own in variables.items() if len(own) < len(models)]:
        raise InputError(
            f"Not every forecast has the variables {show_some(uneven)}. Keep the shared ones, "
            "with .sel(variable=[...])."
        )
    return combine({name: Pooler(own)(shares) for name, own in variables.items()})


def fit_pool(
    forecasts: Mapping[str, ForecastLike], obs: Data, rule: RuleLike, *, weights: Data | None = None
) -> Pool:
    """The `linear_pool` with the least mean loss, over the cases that all the models forecast.

    The forecasts should be out of sample, or the one that overfits most gets the most weight.
    `weights` are those of the cases. Under the log score, and under rules that are quadratic in the
    probabilities, such as the CRPS and the Brier score, the minimum is the global one.

    Examples
    --------
    >>> pool = fv.risk.fit_pool({"no": fv.Binary(0), "yes": fv.Binary(1)}, [0, 1, 1, 1], "brier")
    >>> round(pool.weights["yes"], 4)
    0.75
    """
    models = as_named_forecasts(forecasts)
    if len(models) < 2:
        raise InputError(f"There is only {show_some(models)} to pool. Pass at least two forecasts.")
    risk = PoolRisk(Pooler(models), obs, rule, weights)
    best = risk.minimise()
    if problem := order_in_doubt(models, Cases.of(OBSERVATIONS, [Operand(risk.scorer.obs)])):
        warn(f"{problem} They were taken in the order of the pooled forecast.")
    found = dict(zip(models, best.params.tolist(), strict=True))
    return Pool(found, best.forecast, best.risk, best.converged)
