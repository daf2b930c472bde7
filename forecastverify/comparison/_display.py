"""A comparison as text and as HTML."""

import html
import textwrap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import printable, show

if TYPE_CHECKING:
    from forecastverify.comparison._comparison import Comparison

UNEQUAL_CASES = (
    "The models were scored on different cases, so their means cannot be compared. "
    "Rank them by relative_skill(), or test them with versus()."
)


class Display(NamedTuple):
    heading: str
    table: pd.DataFrame | None
    notes: list[str]

    def as_text(self) -> str:
        table = [] if self.table is None else [self.table.to_string(col_space=1)]
        return "\n".join([self.heading, *table, *(textwrap.fill(note, 96) for note in self.notes)])

    def as_html(self) -> str:
        heading, *notes = (f"<p>{html.escape(text)}</p>" for text in (self.heading, *self.notes))
        table = "" if self.table is None else self.table.to_html(escape=True, border=0)
        # Notebooks would otherwise typeset whatever stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}{"".join(notes)}</div>'


def display(comparison: "Comparison") -> Display:
    scores = comparison.scores
    sizes = ", ".join(f"{dim}: {size}" for dim, size in list(scores.sizes.items())[2:])
    cases = "their common cases" if comparison.cases == "common" else "the cases that each forecast"
    models = f"{len(scores)} model{'s' * (len(scores) > 1)}"
    heading = f"Comparison of {models} on {cases} ({sizes or 'one case'}). Lower is better."
    if scores.chunks is not None:
        return Display(heading, None, ["The scores are lazy. Use .compute() to see the table."])

    means = comparison._means()
    unequal = comparison._cases_differ()
    relative = comparison.relative_skill() if unequal else None
    one_count = bool((means["n"] == means["n"].isel(rule=0, drop=True)).all())
    columns = []
    for rule, has_skill in zip(scores["rule"].to_numpy(), comparison._has_skill.data, strict=True):
        one = means.sel(rule=rule)
        columns.append((with_units(one["score"]), aligned_digits(one["score"])))
        if relative is not None and has_skill:
            columns.append((f"relative {rule}", aligned_digits(relative.sel(rule=rule))))
        if not one_count:
            columns.append((f"n ({rule})", list(one["n"].to_numpy())))
    if one_count:
        columns.append(("n", list(means["n"].isel(rule=0).to_numpy())))
    names, values = zip(*columns, strict=True)
    rows = [printable(model) for model in scores["model"].to_numpy()]
    table = pd.DataFrame(zip(*values, strict=True), rows, [printable(name) for name in names])
    notes = [dropped_note(means), UNEQUAL_CASES * unequal, _infinite_note(means)]
    return Display(heading, table, [printable(note) for note in notes if note])


def with_units(of_one_rule: xr.DataArray) -> str:
    units = of_one_rule.coords["units"].item() if "units" in of_one_rule.coords else ""
    return f"{of_one_rule['rule'].item()}" + (f" ({units})" if units else "")


def dropped_note(means: xr.Dataset) -> str:
    dropped = means["n_dropped"].max("rule")
    listed = ", ".join(
        f"{count} of {show(model)}"
        for model, count in zip(dropped["model"].to_numpy(), dropped.to_numpy(), strict=True)
        if count
    )
    return listed and (
        f"Cases that another model lacks were dropped: {listed}. "
        'To keep them, pass cases="pairwise".'
    )


def _infinite_note(means: xr.Dataset) -> str:
    counts = means["n_infinite"].to_series()
    listed = ", ".join(
        f"{count} of {show(model)} under {rule}" for (model, rule), count in counts.items() if count
    )
    return listed and f"Infinite scores, which stay in the means: {listed}."


def aligned_digits(*columns: xr.DataArray | pd.Series) -> list[str]:
    """Four significant digits of the first column's smallest value, and all to as many places."""
    values, sizes = np.hstack([c.to_numpy() for c in columns]), np.abs(columns[0].to_numpy())
    smallest = sizes[np.isfinite(sizes) & (sizes > 0)].min(initial=1e3)
    decimals = 3 - int(np.floor(np.log10(smallest)))
    form = f".{decimals}f" if decimals <= 8 else ".3e"
    return [format(value, form) for value in values]
