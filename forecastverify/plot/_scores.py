"""Figures of a comparison, with a panel for each rule."""

import textwrap
from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show
from forecastverify.comparison import (
    BETTER,
    Comparison,
    all_have_skill,
    case_sizes_of,
    cases_differ,
    cases_in,
    cumulative_differences,
    directions_in_words,
    directions_of,
    model_names,
    with_units,
    with_variables_as_rules,
)
from forecastverify.plot._layout import (
    GUIDE,
    heading,
    in_order,
    legend,
    models_of,
    name_rows,
    panels,
    row_height,
    set_x,
)
from forecastverify.plot._results import (
    as_comparison,
    as_tests,
    gains_of,
    has_skill,
    other_dims,
    reference_of,
    reliable_bounds,
)
from forecastverify.plot._style import INK, literal, restyled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_Models: TypeAlias = list[tuple[xr.Dataset, dict[str, Any]]]

_DRAWN = ("value", "lower", "upper")
# Up to this many points on a line get a marker each.
_FEW = 24
# The characters that fit along the side of a panel.
_LONGEST_LABEL = 38


def scores(table: Comparison, *, fig: "Figure | None" = None, **options: Any) -> "Figure":
    """Draw `table.mean(**options)`: a point for each model, or a line if a dimension is left.

    Intervals need `along`, which by default is the dimension of the cases if there is only one.
    The rows of a long table are no such sample: name one of their labels, such as the date.

    >>> grid = fv.samples.load("synthetic_grid")
    >>> obs = fv.at_valid_time(grid.obs, grid.forecasts["calibrated"])
    >>> table = fv.compare(grid.forecasts, obs, "crps")
    >>> by_lead = fv.plot.scores(table, dim=["lat", "lon"], along="init")
    """
    dims = list(case_sizes_of(as_comparison(table)))
    if (
        len(dims) == 1
        and cases_in(table).get_index(dims[0]).nlevels == 1
        and options.get("dim", ...) is ...
    ):
        options = {"along": dims[0], **options}
    means = table.mean(**options).compute()
    means, gaps = reliable_bounds(means, means) if "lower" in means else (means, "")
    label = "{}" if BETTER in means.coords else "mean {}"
    fig = draw_by_rule(with_variables_as_rules(means.rename(score="value")), fig, label, None)
    least, most = int(means["n"].min()), int(means["n"].max())
    better = directions_in_words(directions_of(means).to_series().to_dict())
    count = f"{least:,}" + f" to {most:,}" * (most > least)
    notes = [f"Mean of {count} cases; {better[0].lower()}{better[1:]}"]
    if "lower" in means:
        percent = 100 * options.get("level", 0.95)
        notes += [f"The {percent:g}% intervals can overlap even where a difference is clear.{gaps}"]
    if means["n_dropped"].any():
        notes += ["Cases that some model lacks were dropped."]
    if cases_differ(table):
        notes += ["The models' cases differ, so these means are no ranking."]
    heading(fig, " ".join(notes))
    return fig


def relative_skill(table: Comparison, *, fig: "Figure | None" = None, **options: Any) -> "Figure":
    """Draw `table.relative_skill(**options)`, with the best under the first rule at the top.

    >>> sample = fv.samples.load("us_inflation")
    >>> figure = fv.plot.relative_skill(fv.compare(sample.forecasts, sample.obs, "wis"))
    """
    values = as_comparison(table).relative_skill(**options).compute()
    result = with_variables_as_rules(values.to_dataset(name="value"))
    result = result.drop_vars("units", errors="ignore")
    if result["value"].ndim == 2:
        result = result.isel(model=np.argsort(result["value"].isel(rule=0).data, kind="stable"))
    fig = draw_by_rule(result.assign_attrs(models=model_names(table)), fig, "relative {}", 1.0)
    rival = options.get("reference", "the field")
    text = f"Ratio of mean scores on the cases that each pair shares. Below 1 beats {rival}."
    heading(fig, text + " A rule that can be negative has none." * (not all_have_skill(table)))
    return fig


def skill(tests: xr.Dataset, *, fig: "Figure | None" = None) -> "Figure":
    """Draw the result of `versus` with its intervals: points, or lines along a dimension.

    A rule that has no skill score shows the gain in score instead, so higher is better in all.

    >>> rain = fv.samples.load("seattle_rain")
    >>> table = fv.compare(rain.forecasts, rain.obs, "brier")
    >>> figure = fv.plot.skill(table.versus("climatology", along="time"))
    """
    tests = with_variables_as_rules(as_tests(tests))
    if tests.sizes.get("reference", 1) > 1:
        raise InputError(
            "This draws the skill against one reference. Choose it with .sel(reference=...)."
        )
    tests = tests.squeeze("reference") if "reference" in tests.dims else tests
    ratios, gains = has_skill(tests), gains_of(tests)
    shown = xr.Dataset(
        {
            "value": tests["skill"].where(ratios, gains["difference"]),
            "lower": tests["skill_lower"].where(ratios, gains["lower"]),
            "upper": tests["skill_upper"].where(ratios, gains["upper"]),
        },
        attrs=tests.attrs,
    )
    labels = [
        f"{rule.item()} skill" if ratio else f"gain in {with_units(rule)}"
        for rule, ratio in zip(tests["rule"], ratios, strict=True)
    ]
    shown, gaps = reliable_bounds(tests, shown)
    shown = shown.drop_vars("units", errors="ignore").assign_coords(rule=labels)
    fig = draw_by_rule(shown, fig, "{}", 0.0)
    reference, percent = reference_of(tests), 100 * tests.attrs["level"]
    side = "one-sided " * (tests.attrs.get("alternative", "two-sided") != "two-sided")
    heading(fig, f"Above 0 is better than {reference}. With {side}{percent:g}% intervals.{gaps}")
    return fig


def cumulative_difference(
    table: Comparison, reference: str, *, along: str, fig: "Figure | None" = None
) -> "Figure":
    """Draw the running sum of each model's score minus the reference's, to show when it gained.

    Other dimensions are averaged at each step. Steps count by their weight, as in `versus`, so a
    line ends at the mean difference times the number of steps.

    >>> rain = fv.samples.load("seattle_rain")
    >>> table = fv.compare(rain.forecasts, rain.obs, "brier")
    >>> figure = fv.plot.cumulative_difference(table, "climatology", along="time")
    """
    sums = cumulative_differences(as_comparison(table), reference, along)
    result = sums.assign_attrs(models=model_names(table))
    fig = draw_by_rule(result, fig, "summed difference in {}", 0.0)
    heading(
        fig, f"Each model's score minus that of {show(reference)}. A falling line is gaining on it."
    )
    return fig


def draw_by_rule(
    result: xr.Dataset, fig: "Figure | None", label: str, guide: float | None
) -> "Figure":
    """Draw `value`, and `lower` to `upper` if they are there."""
    dims = other_dims(result)[:1]
    if dims:
        result = in_order(result, dims[0])
    columns = [
        list(models_of(result.isel(rule=place), dims)) for place in range(result.sizes["rule"])
    ]
    if dims:
        fig, axes = panels(fig, len(columns), (4.2 + 1.6 / len(columns), 3.0), most_columns=3)
    else:
        fig, axes = panels(
            fig,
            len(columns),
            (2.8 + 1.5 / len(columns), height_of_rows(result["model"].to_numpy())),
            sharey=True,
        )
    for ax, rule, models in zip(axes, result["rule"], columns, strict=True):
        text, limits = (
            literal(textwrap.fill(label.format(with_units(rule)), _LONGEST_LABEL)),
            _limits(result.sel(rule=rule), guide),
        )
        if guide is not None:
            (ax.axhline if dims else ax.axvline)(guide, **GUIDE)
        if dims:
            _lines(ax, models, dims[0], limits)
            ax.set(ylabel=text, ylim=limits)
        else:
            _points(ax, models, limits)
            ax.set(xlabel=text, xlim=limits)
    if dims:
        legend(axes[-1])
    return fig


def height_of_rows(models: Collection[Any]) -> float:
    return 0.5 + row_height(models, 0.36) * len(models)


def _limits(result: xr.Dataset, guide: float | None) -> tuple[float, float]:
    """A range for all that is finite. What is infinite is drawn at its edge."""
    values = np.hstack([np.ravel(result[name]) for name in _DRAWN if name in result])
    finite = [*values[np.isfinite(values)], *([] if guide is None else [guide])] or [0.0]
    margin = 0.12 * (np.ptp(finite) or abs(finite[0]) or 1.0)
    return min(finite) - margin, max(finite) + margin


def _lines(ax: "Axes", models: _Models, dim: Hashable, limits: tuple[float, float]) -> None:
    x = set_x(ax, models[0][0][dim])
    named = models[0][0][dim].dtype.kind in "SUOT" and len(x) <= _FEW
    for place, (model, style) in enumerate(models):
        value = model["value"].to_numpy()
        bounds = [model[name].clip(*limits) for name in ("lower", "upper") if name in model]
        if named:
            # Groups have no order for a line to follow, so they stand side by side.
            at = x + 0.6 * ((place + 0.5) / len(models) - 0.5)
            ax.plot(at, value, **restyled(style, linestyle=""))
            if bounds:
                ax.vlines(at, bounds[0], bounds[1], style["color"])
        else:
            at = x
            ax.plot(at, value, **style, markevery=None if np.isfinite(value).sum() <= _FEW else 0.2)
            if bounds:
                ax.fill_between(
                    at, bounds[0], bounds[1], color=style["color"], alpha=0.15, linewidth=0
                )
        for infinity, edge, marker in ((-np.inf, limits[0], "v"), (np.inf, limits[1], "^")):
            beyond = at[value == infinity][:_FEW]
            if beyond.size:
                ax.plot(beyond, [edge] * len(beyond), marker, color=style["color"], clip_on=False)
                ax.annotate(
                    f"{infinity}",
                    (beyond[0], edge),
                    (-6, 0),
                    textcoords="offset points",
                    ha="right",
                    va="center",
                    fontsize=8,
                )


def _points(ax: "Axes", models: _Models, limits: tuple[float, float]) -> None:
    for row, (model, style) in enumerate(models):
        value = float(model["value"])
        if "lower" in model:
            ax.plot(
                np.clip([model["lower"], model["upper"]], *limits), [row, row], color=style["color"]
            )
        x = float(np.clip(value, *limits))
        marker = {np.inf: ">", -np.inf: "<"}.get(value, style["marker"])
        ax.plot(x, row, marker=marker, color=style["color"], clip_on=False)
        ax.annotate(
            "undefined"
            if np.isnan(value)
            else f"{value:,.0f}"
            if abs(value) >= 1e3
            else f"{value:#.4g}",
            (np.mean(limits) if np.isnan(value) else x, row),
            (0, 6),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            color=INK,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3},
        )
    name_rows(ax, [model["model"].item() for model, _ in models])
    ax.set_ylim(top=-0.8)
    ax.locator_params(axis="x", nbins=4)
