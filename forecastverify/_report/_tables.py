"""Findings as tables of text, for a page or a terminal."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from forecastverify._report._findings import Tests
from forecastverify.comparison import aligned_digits

_NONE = "-"


class TextColumn(NamedTuple):
    title: str
    cells: list[str]
    is_text: bool = False


def names(title: object, values: pd.Series | list[str]) -> TextColumn:
    return TextColumn(str(title), [str(value) for value in values], is_text=True)


def numbers(title: str, values: pd.Series) -> TextColumn:
    return TextColumn(title, _where_known(values, aligned_digits(values)))


def counts(title: str, values: pd.Series) -> TextColumn:
    return TextColumn(title, [_NONE if pd.isna(value) else f"{value:.0f}" for value in values])


def of_means(rows: pd.DataFrame, title: str) -> list[TextColumn]:
    table = [names("model", rows["model"]), numbers(title, rows["score"])]
    if not rows["same cases"].all() and rows["relative_skill"].notna().any():
        table.append(numbers("relative skill", rows["relative_skill"]))
    table.append(counts("cases", rows["n"]))
    return table + [
        counts(name, rows[f"n_{name}"])
        for name in ("dropped", "infinite")
        if rows[f"n_{name}"].any()
    ]


def of_tests(rows: pd.DataFrame, tests: Tests) -> list[TextColumn]:
    """For the rows of the models other than the reference."""
    digits = aligned_digits(rows["difference"], rows["lower"], rows["upper"])
    difference, lower, upper = np.reshape(digits, (3, -1)).tolist()
    intervals = [f"{low} to {high}" for low, high in zip(lower, upper, strict=True)]
    skills = [f"{value:+.1%}" if np.isfinite(value) else str(value) for value in rows["skill"]]
    p_values = [f"{p:#.2g}" if p >= 1e-3 else "<0.001" for p in rows["p_adjusted"]]
    table = [
        names("model", rows["model"]),
        names("finding", rows["finding"]),
        TextColumn("difference", _where_known(rows["difference"], difference)),
        TextColumn(f"{100 * tests.level:g}% interval", _where_known(rows["lower"], intervals)),
        TextColumn("skill", _where_known(rows["skill"], skills)),
        TextColumn("adjusted p", _where_known(rows["p_adjusted"], p_values)),
        counts("steps", rows["n_steps"]),
    ]
    return [column for column in table if column.title != "skill" or rows["skill"].notna().any()]


def _where_known(values: pd.Series, texts: list[str]) -> list[str]:
    return [_NONE if pd.isna(value) else text for value, text in zip(values, texts, strict=True)]
