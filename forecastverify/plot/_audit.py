"""The figure of an audit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from forecastverify._laws import Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    Forecast,
    law_of,
)
from forecastverify.plot._distributions import draw_categories, draw_values, value_range
from forecastverify.plot._layout import GUIDE, heading, panels, title
from forecastverify.plot._style import BETTER_TO_WORSE, INK, TRUTH_FILL, literal
from forecastverify.propriety import Audit, Landscape, headline
from forecastverify.rules.internal import WITH_CATEGORIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_REPORT = "#D55E00"
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])


def draw_audit(result: Audit, landscape: Landscape, fig: "Figure | None") -> "Figure":
    fig, (left, right) = panels(fig, 2, (4.2, 3.2))
    heading(fig, headline(result))
    draw_report(left, result, landscape)
    draw_landscape(right, landscape)
    return fig


def draw_report(ax: "Axes", result: Audit, landscape: Landscape) -> None:
    example = result.counterexample
    report = example.report if example else landscape.truth
    with np.errstate(all="ignore"):
        _draw_pair(ax, report, landscape.truth, example.honest if example else None)
    what = {"improper": "The winning report", "not_strict": "A report that ties"}
    grey = "honesty" if example and example.honest and report.dims else "the truth"
    title(ax, f"{what.get(result.verdict, 'The honest report')} (colour) and {grey} (grey)")


def draw_landscape(ax: "Axes", landscape: Landscape) -> None:
    title(ax, "Expected loss, less that of honesty")
    if landscape.points.shape[1] == 1:
        _draw_curve(ax, landscape)
    else:
        _draw_surface(ax, landscape)
    ax.legend(fontsize=9, loc="best" if landscape.points.shape[1] == 1 else "upper right")


def _draw_pair(ax: "Axes", report: Forecast, truth: Forecast, honest: Forecast | None) -> None:
    if report.dims or report.kind == "multivariate":
        _draw_table(ax, report, honest or truth)
    elif report.kind in WITH_CATEGORIES:
        draw_categories(ax, report, truth, _REPORT)
        ax.set(xlabel="outcome", ylabel="probability")
    else:
        laws = law_of(report), law_of(truth)
        height = draw_values(ax, *laws, _REPORT, value_range(laws))
        ax.set(xlabel="outcome", ylim=(0, 1.05 * height or 1.0))
        ax.set_ylabel("density") if height else ax.set_yticks([])
        if honest:
            marks = law_of(honest).landmarks()
            ax.plot(marks, np.full(len(marks), 0.45), "v", color=INK, label="honest")
            ax.legend(fontsize=9)


def _draw_table(ax: "Axes", report: Forecast, honest: Forecast) -> None:
    """Bars for the numbers that make up each report, with the cases in groups."""
    ours, theirs = (np.atleast_2d(_numbers(law_of(forecast))) for forecast in (report, honest))
    n_cases, width = ours.shape
    places = np.arange(n_cases)[:, None] * (width + (width > 1)) + np.arange(width)
    ax.bar(places.ravel(), theirs.ravel(), width=0.85, color=TRUTH_FILL)
    ax.bar(places.ravel(), ours.ravel(), width=0.4, color=_REPORT)
    if report.dims:
        ax.set_xticks(places.mean(axis=1), [f"case {n + 1}" for n in range(n_cases)])
    else:
        points = law_of(report).stated_vectors()[0]
        ax.set_xticks(places[0], ["\n".join(f"{x:g}" for x in point) for point in points])
        ax.set_xlabel("outcome")
    ax.set_ylabel("value" if report.kind in ("point", "quantiles") else "probability")


def _numbers(law: Law) -> Array:
    match law.kind:
        case "multivariate":
            return law.stated_vectors()[1]
        case "quantiles":
            return law.stated_quantiles()[0]
        case "point":
            return law.mean()[..., None]
    return law.stated_probabilities()[..., int(law.kind == "binary") :]


def _optimum(landscape: Landscape) -> int:
    """The lowest point; of those that tie, the nearest to honesty."""
    excess = np.nan_to_num(landscape.excess, nan=np.inf, posinf=np.inf)
    tied = excess <= excess.min() + 1e-12 * np.abs(excess[np.isfinite(excess)]).max()
    return int(
        np.where(tied, np.abs(landscape.points - landscape.honest).sum(axis=1), np.inf).argmin()
    )


def _mark(ax: "Axes", honest: Sequence[float] | Array, best: Sequence[float] | Array) -> None:
    ax.plot(*honest, "o", color=INK, mfc="white", ms=11, mew=1.5, label="honest", clip_on=False)
    ax.plot(*best, "*", color=_REPORT, mec=INK, mew=0.5, ms=11, label="lowest shown", clip_on=False)


def _draw_curve(ax: "Axes", landscape: Landscape) -> None:
    x, best = landscape.points[:, 0], _optimum(landscape)
    ax.axhline(0, **GUIDE)
    ax.plot(x, landscape.excess, color="#0072B2")
    _mark(ax, (landscape.honest[0], 0.0), (x[best], landscape.excess[best]))
    ax.set_xlabel(literal(landscape.axes[0]))


def _draw_surface(ax: "Axes", landscape: Landscape) -> None:
    from matplotlib.colors import TwoSlopeNorm

    simplex = landscape.points.shape[1] == 3
    to_plane = _CORNERS if simplex else np.eye(2)
    points, finite = landscape.points @ to_plane, np.isfinite(landscape.excess)
    # The worst reports would use up the colours, so the scale ends well before them.
    lowest = min(landscape.excess[finite].min(), 0.0)
    highest = max(np.quantile(landscape.excess[finite], 0.8), -lowest / 10, 1e-12)
    wins = lowest < -1e-9 * highest
    levels = np.union1d(np.linspace(lowest * wins, 0, 6), np.linspace(0, highest, 6))
    norm = TwoSlopeNorm(0, lowest if wins else -highest, highest)
    excess = np.clip(np.nan_to_num(landscape.excess, nan=highest), levels[0], 2 * highest)
    surface = ax.tricontourf(
        points[:, 0],
        points[:, 1],
        excess,
        levels=levels,
        cmap=BETTER_TO_WORSE,
        norm=norm,
        extend="max",
    )
    ax.figure.colorbar(
        surface, ax=ax, format="{x:.2g}", label="below 0 beats honesty" if wins else ""
    )
    _mark(ax, landscape.honest @ to_plane, points[_optimum(landscape)])
    if not simplex:
        ax.set(xlabel=literal(landscape.axes[0]), ylabel=literal(landscape.axes[1]))
        return
    ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.1, 0.97))
    ax.set_axis_off()
    for (x, y), name in zip(_CORNERS, landscape.axes, strict=True):
        ax.text(x, y + (0.04 if y else -0.08), literal(f"all on {name}"), ha="center", fontsize=9)
