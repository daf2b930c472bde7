"""Choose the figure of expected losses that suits the forecasts' dimensions."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from forecastverify._checks import InputError, show_some
from forecastverify.forecasts import Forecast, require_one_variable
from forecastverify.plot._loss_curves import draw_curves
from forecastverify.plot._one_case import draw_one_case
from forecastverify.rules.internal import Rules, as_named_rules
from forecastverify.scoring import ForecastLike, Forecasts, are_named, as_named_forecasts, as_truth

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def expected_loss(
    forecasts: Forecasts, truth: ForecastLike, rules: Rules, *, fig: "Figure | None" = None
) -> "Figure":
    """Show which rules tell some forecasts apart, which tie, and which prefer a wrong one.

    Forecasts of one case are each drawn over the truth. Below them, each rule has a panel of the
    forecasts' expected losses, with a line at the loss of the truth itself.

    Forecasts that vary along a dimension, such as their bias, give curves, with a row of panels for
    each such dimension. Each rule has a panel of expected losses, in its own units. The last panel
    has a curve for each rule: the `sample_size` at which it favours the truth over the forecast.

    Parameters
    ----------
    forecasts
        A forecast, or a dict of them. Each has one case, or one dimension.
    truth
        The distribution that outcomes follow. It may vary along the forecasts' dimension.
    rules
        A rule, or a list or dict of them.
    fig
        An empty figure to draw on; by default a new one.

    Examples
    --------
    >>> forecasts = {"sharp": fv.Normal(3, 0.6), "wide": fv.Normal(3, 4)}
    >>> figure = fv.plot.expected_loss(forecasts, fv.Gamma(3, 1), ["crps", "linear"])
    >>> bias = xr.DataArray([-1, 0, 1], {"bias": [-1, 0, 1]})
    >>> figure = fv.plot.expected_loss(fv.Normal(bias, 1), fv.Normal(0, 1), ["crps", "log"])
    """
    models = as_named_forecasts(forecasts if are_named(forecasts) else {"forecast": forecasts})
    truth, named = as_truth(truth), as_named_rules(rules)
    for one in (*models.values(), truth):
        require_one_variable(one)
    dims = {name: _dimension(name, model, truth) for name, model in models.items()}
    if all(dim is None for dim in dims.values()):
        return draw_one_case(models, truth, named, fig)
    return draw_curves(models, dims, truth, named, fig)


def _dimension(name: str, model: Forecast, truth: Forecast) -> Hashable | None:
    """The one along which a forecast's expected loss varies."""
    sizes = {**model.sizes, **truth.sizes}
    if len(sizes) > 1:
        raise InputError(
            f"A curve runs along one dimension, but {name!r} and the truth have "
            f"{show_some(sizes)}. Choose along the others with .sel() or .isel()."
        )
    if 0 in sizes.values():
        raise InputError(
            f"{name!r} and the truth have no case along {show_some(sizes)}. Select at least one."
        )
    return next(iter(sizes), None)
