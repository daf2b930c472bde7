"""What `hedge` found."""

import html
import textwrap
from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

import xarray as xr

from forecastverify._checks import printable
from forecastverify._labels.stacking import as_labels
from forecastverify.propriety._hedging._account import Account, account
from forecastverify.propriety._hedging._search import Finding
from forecastverify.rules import Rule
from forecastverify.rules.internal import labelled_by

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Hedge:
    """The result of `hedge`. Print it for an account in words.

    For a dict of forecasts, the arrays have the dimension `model`, and `forecasts`, `distortion`
    and `parameters` are dicts by model. For a metric where higher is better, losses are its
    negative.

    Attributes
    ----------
    forecasts
        The hedged forecasts; the originals, where nothing gains.
    distortion, parameters
        What was done to them, in words and as numbers by name. Empty where nothing gains.
    expected_gain
        How much lower the mean loss is expected to be, if outcomes follow the honest forecasts.
        It is 0 unless it exceeds its error, and NaN for a model without a case to score.
    error
        A bound on that error: the quadrature's, plus four standard errors of any random draws.
    table
        None without observations. Else a Dataset of the mean scores `honest` and `hedged`, on `n`
        cases. For a dict it adds the honest `rank`, `rank_if_all_hedge`, `rank_if_alone` (if only
        this model hedges) and `n_dropped`; and with `cases="pairwise"`, the relative skills
        `relative_honest` and `relative_hedged`.
    rule
        The name of the rule.
    """

    def __init__(
        self, rule: Rule, findings: Mapping[Any, Finding], table: xr.Dataset | None
    ) -> None:
        def by_model(read: Callable[[Finding], Any]) -> Any:
            values = {name: read(finding) for name, finding in findings.items()}
            return values[None] if list(values) == [None] else values

        def array(name: str, values: Any) -> xr.DataArray:
            labels = {"model": as_labels(values, "model")} if isinstance(values, dict) else None
            data = xr.DataArray(list(values.values()) if labels else values, labels)
            units = next(filter(None, (one.forecast.units for one in findings.values())), None)
            return labelled_by(rule, data, units).rename(name)

        self.rule = rule.name
        self.forecasts = by_model(lambda one: one.forecast)
        self.distortion = by_model(lambda one: one.words)
        self.parameters = by_model(lambda one: one.parameters)
        self.expected_gain = array("expected_gain", by_model(lambda one: one.gain.value))
        self.error = array("error", by_model(lambda one: one.gain.error))
        self.table = table
        self._account = account(rule.name, findings, table)

    def __repr__(self) -> str:
        told = self._account
        lines = [_filled(told.verdict)]
        if told.sketches or self.expected_gain.isnull().any():
            named = "model" in self.expected_gain.dims
            for name, advice in told.advice.items():
                lines.append(_filled(f"{name}: " * named + advice, "  ", "    " if named else "  "))
        if told.cells is not None:
            lines += ["Observed mean scores. Lower is better."]
            lines += [told.cells.rename(index=printable).to_string()]
        return "\n".join([*lines, *map(_filled, filter(None, [told.ranking, *told.notes]))])

    def _repr_html_(self) -> str:
        told = self._account
        advice = "".join(
            f"<li>{html.escape(f'{name}: {text}')}</li>" for name, text in told.advice.items()
        )
        table = "" if told.cells is None else told.cells.to_html(escape=True, border=0)
        notes = "".join(f"<p>{html.escape(one)}</p>" for one in (told.ranking, *told.notes) if one)
        # Notebooks would otherwise typeset whatever stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(told.verdict)}'
            f"</strong><ul>{advice}</ul>{table}{notes}</div>"
        )

    def plot(self, *, fig: "Figure | None" = None) -> "Figure":
        """What is reported against what is believed, and the observed scores or expected gains."""
        from forecastverify.plot.internal import draw_hedge

        return draw_hedge(self._account, fig)

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write one self-contained page: the distortions, the table, figures and versions."""
        from forecastverify import _report

        _report.write(_report.page_target(path), _report.hedge_page(self))


def account_of(result: Hedge) -> Account:
    return result._account


def _filled(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text), 88, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
