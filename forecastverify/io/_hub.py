"""Forecast hubs: the hubverse's layout, and the older one of the COVID-19 hubs and FluSight."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from forecastverify._checks import InputError, show_some
from forecastverify.io._kinds import ID_DIMS
from forecastverify.io._layout import Layout
from forecastverify.io._sheet import TEXT, Column, Sheet
from forecastverify.io._table import Table

OUTPUT_TYPE, OUTPUT_ID, ORACLE = "output_type", "output_type_id", "oracle_value"
_KINDS = {
    "quantile": "quantiles",
    "sample": "ensemble",
    "pmf": "categorical",
    "cdf": "cdf",
    "median": "median",
    "mean": "mean",
    "point": "point",
}
_OLDER = {"forecast_date", "target", "target_end_date", "type", "quantile", "value"}
_STEPS_AHEAD = re.compile(r"(-?\d+) (wk|day) ahead (.+)")
_FORECAST_FOLDERS = ("model-output", "data-processed", "data-forecasts")
_TARGET_DATA = ("target-data/oracle-output*", "target-data/time-series*", "data-truth/*.csv")


def forecast_folder(folder: Path) -> Path:
    return next((folder / name for name in _FORECAST_FOLDERS if (folder / name).is_dir()), folder)


def root_of(path: Path) -> Path | None:
    """The hub that a file or folder belongs to."""
    path = path.absolute()
    if forecast_folder(path) != path:
        return path
    return next(
        (one.parent for one in (path, *path.parents[:2]) if one.name in _FORECAST_FOLDERS), None
    )


def target_data(root: Path) -> list[Path]:
    """The oracle output, or else the time series. Of several, the user must choose."""
    return next((found for pattern in _TARGET_DATA if (found := sorted(root.glob(pattern)))), [])


def model_in(stem: str) -> str | None:
    """Submissions are named by round and model."""
    match = re.fullmatch(r"\d{4}-\d\d-\d\d-(.+)", stem)
    return match[1] if match else None


def is_hub(sheet: Sheet) -> bool:
    return {OUTPUT_TYPE, OUTPUT_ID, "value"} <= set(sheet.columns)


def as_hubverse(sheet: Sheet) -> Sheet:
    """Rewrite the older format, in which "2 wk ahead inc death" is a horizon and a target."""
    if not set(sheet.columns) >= _OLDER:
        return sheet
    # Teams ran on different days of one round, so the horizon and its end identify a case.
    sheet = sheet.renamed("type", OUTPUT_TYPE).renamed("quantile", OUTPUT_ID)
    sheet = sheet.renamed("forecast_date", "submitted")
    target = sheet.columns["target"].as_text()
    matches = [_STEPS_AHEAD.fullmatch(text) for text in target.values.tolist()]
    if "horizon" in sheet.columns or not all(matches):
        return sheet

    def part(title: str, template: str) -> Column:
        return Column(
            title, np.array([m.expand(template) for m in matches if m], TEXT), target.codes
        )

    return sheet.assign(target=part(target.title, r"\2 \3"), horizon=part("horizon", r"\1"))


def one_output_type(table: Table) -> tuple[Table, Layout]:
    options, (codes, names) = table.options, table.labels(OUTPUT_TYPE)
    kinds = np.array([*(_KINDS.get(str(name).lower(), "") for name in names), ""])
    table.require(
        OUTPUT_TYPE,
        kinds[codes] != "",
        f"is not an output type. Use one of {show_some(_KINDS, 9)}.",
    )
    present = {kind: name for name, kind in _KINDS.items() if kind in kinds}
    kind = options.kind or options.choose(list(present))
    if kind == "point":
        kind = next((one for one in ("point", "median", "mean") if one in present), kind)
    if kind not in present:
        raise InputError(
            f"{table} has no output of kind={kind!r}. Use one of {show_some(present, 9)}."
        )
    chosen = table.take((kinds == kind)[codes])
    if others := [other for other in present if other != kind]:
        options.account.note(
            f"Read the output type {present[kind]!r}, and left out {len(table) - len(chosen):,} "
            f"rows of others. For those, pass kind= as {show_some(others, 9)}."
        )
    stems = ({model_in(sheet.stem) for sheet in one.sheets} for one in (table, chosen))
    if lacking := sorted(filter(None, set.difference(*stems))):
        options.account.note(f"Models without that output type: {show_some(lacking, 12)}.")
    if kind in (*ID_DIMS, "cdf"):
        name = ID_DIMS.get(kind, "threshold")
        chosen = chosen.map(lambda sheet: sheet.without(OUTPUT_TYPE).renamed(OUTPUT_ID, name))
        return chosen, Layout(kind, ("value",), name)
    return chosen.map(lambda s: s.without(OUTPUT_TYPE, OUTPUT_ID)), Layout(kind, ("value",))


def oracle_for(table: Table, kind: str) -> Table:
    """The oracle's rows for one kind. For a pmf and a cdf they are 0 or 1, by output_type_id."""
    if OUTPUT_TYPE not in table.names:
        return table
    own = {"categorical": "pmf", "cdf": "cdf"}.get(kind)
    rows = table.is_one_of(OUTPUT_TYPE, [own] if own else ["pmf", "cdf"]) == bool(own)
    if not rows.any():
        raise InputError(f"{table} has no rows for forecasts of kind {kind!r}. Pass other obs=.")
    table = table.take(rows).map(lambda sheet: sheet.without(OUTPUT_TYPE))
    if not own:
        return table.map(lambda sheet: sheet.without(OUTPUT_ID))
    return table.map(lambda sheet: sheet.renamed(OUTPUT_ID, ID_DIMS.get(kind, "threshold")))


def ordinal_scales(tasks: Path) -> list[list[str]]:
    """The categories of each target that the hub's configuration calls ordinal, in order."""
    try:
        return list(_ordinal_scales(json.loads(tasks.read_bytes())))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{tasks} is not a hub's list of tasks ({error!r}). Mend it, or give the categories "
            "in their order with categories=."
        ) from None


def _ordinal_scales(config: Any) -> Iterator[list[str]]:
    for one_round in config["rounds"]:
        for task in one_round["model_tasks"]:
            types = {target.get("target_type") for target in task.get("target_metadata", [])}
            if "pmf" in task["output_type"] and types == {"ordinal"}:
                ids = task["output_type"]["pmf"]["output_type_id"]
                listed = [ids.get(key) for key in ("required", "optional") if ids.get(key)]
                if len(listed) == 1:  # two lists do not say how they interleave
                    yield [str(label) for label in listed[0]]
