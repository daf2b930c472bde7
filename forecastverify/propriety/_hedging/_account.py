"""A hedge in words and rows, for a terminal, a notebook, a page or a file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import show
from forecastverify.propriety._hedging._distortion import figure, joined
from forecastverify.propriety._hedging._search import Finding
from forecastverify.propriety._hedging._sketch import Sketch

_LONE = "forecast"
_TITLES = {
    "honest": "honest",
    "hedged": "hedged",
    "relative_honest": "relative honest",
    "relative_hedged": "relative hedged",
    "rank": "rank",
    "rank_if_all_hedge": "if all hedge",
    "rank_if_alone": "if alone",
    "n": "n",
}


class Account(NamedTuple):
    """Models are known by their names as text. `cells` is the table as text, if there is one."""

    rule: str
    verdict: str
    advice: dict[str, str]
    ranking: str
    notes: list[str]
    rows: pd.DataFrame
    cells: pd.DataFrame | None
    sketches: dict[str, Sketch]


def account(rule: str, findings: Mapping[Any, Finding], table: xr.Dataset | None) -> Account:
    named = {_LONE if name is None else str(name): one for name, one in findings.items()}
    rows = pd.DataFrame(
        {
            "model": list(named),
            "rule": rule,
            "expected_gain": [one.gain.value for one in named.values()],
            "error": [one.gain.error for one in named.values()],
            **{str(name): np.atleast_1d(column) for name, column in (table or {}).items()},
            "distortion": [one.words for one in named.values()],
        }
    )
    return Account(
        rule,
        _verdict(rule, list(named.values())),
        {name: _advice(one) for name, one in named.items()},
        "" if table is None else _ranking(rows),
        _notes(named, rows),
        rows,
        None if table is None else _cells(rows),
        {name: one.sketch for name, one in named.items() if one.sketch},
    )


def _verdict(rule: str, findings: list[Finding]) -> str:
    count = sum(bool(one.words) for one in findings)
    if not count:
        return f"Under {rule}, no distortion that was tried beats honesty."
    who = f" for {count} of {len(findings)} models" * (len(findings) > 1)
    return f"Under {rule}, hedging pays{who}."


def _advice(finding: Finding) -> str:
    gain, _, honest = finding.gain
    if np.isnan(gain):
        return "No case has a finite expected loss, so nothing was searched."
    if not finding.words:
        return "Nothing gained."
    limit = " That is as far as the search goes." * finding.at_limit
    return (
        f"{finding.words[0].upper()}{finding.words[1:]}.{limit} "
        f"The expected loss falls by {figure(gain)}, from {figure(honest)}."
    )


def _ranking(rows: pd.DataFrame) -> str:
    if "rank" not in rows or rows["rank"].count() < 2:
        return ""
    rows = rows.dropna(subset="rank")
    moved = int((rows["rank"] != rows["rank_if_all_hedge"]).sum())
    if moved:
        together = f"If all hedge, the rank changes for {moved} of {len(rows)} models."
    else:
        together = "If all hedge, the ranking stays as it is."
    usurpers = rows["model"][(rows["rank_if_alone"] == 1) & (rows["rank"] > 1)]
    if len(usurpers):
        names = joined([show(name) for name in usurpers]) if len(usurpers) < 4 else ""
        each = "each " * (len(usurpers) > 1)
        who = names or f"{len(usurpers)} models"
        return f"{together} By hedging alone, {who} would {each}take first place."
    if climbers := int((rows["rank_if_alone"] < rows["rank"]).sum()):
        return f"{together} By hedging alone, {climbers} of them would climb."
    return together


def _notes(findings: Mapping[str, Finding], rows: pd.DataFrame) -> list[str]:
    notes = [
        f"The gain of {show(name)} is estimated from {one.sampled[0]:,} of its "
        f"{one.sampled[1]:,} cases, to within {one.gain.error:.2g}."
        for name, one in findings.items()
        if one.sampled
    ]
    if infinite := [show(name) for name, one in findings.items() if one.has_infinite]:
        notes.append(
            f"Cases whose honest expected loss is infinite are left out of the gain of "
            f"{joined(infinite)}."
        )
    if "n_dropped" in rows and rows["n_dropped"].any():
        dropped = rows[rows["n_dropped"] > 0][["n_dropped", "model"]].to_numpy()
        listed = ", ".join(f"{count} of {show(name)}" for count, name in dropped)
        notes.append(f"The table leaves out cases that another model lacks: {listed}.")
    if "relative_honest" in rows:
        notes.append("Each model has its own cases, so the ranks go by relative skill.")
    return notes


def _cells(rows: pd.DataFrame) -> pd.DataFrame:
    """Best first. Scores have four significant digits of the smallest, and the same places."""
    rows = rows.sort_values("rank", kind="stable") if "rank" in rows else rows
    sizes = np.abs(rows[["honest", "hedged"]].to_numpy())
    smallest = sizes[np.isfinite(sizes) & (sizes > 0)].min(initial=1e3)
    decimals = 3 - int(np.floor(np.log10(smallest)))
    forms = dict.fromkeys(("honest", "hedged"), f".{decimals}f" if decimals <= 8 else ".3e")
    forms |= dict.fromkeys(("relative_honest", "relative_hedged"), ".3f")
    columns = {
        title: ["-" if np.isnan(x) else format(x, forms.get(name, ".0f")) for x in rows[name]]
        for name, title in _TITLES.items()
        if name in rows
    }
    return pd.DataFrame(columns, list(rows["model"]))
