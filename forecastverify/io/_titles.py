"""Forecasts that the titles of a wide table give away, such as q05, q50 and q95."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from forecastverify._checks import InputError, show_some
from forecastverify.io._names import without_unit

_NUMBER = r"(-?\d*[.,]?\d+%?)"
MEMBERS = re.compile(
    r"(?:member|mem|mbr|ensemble|ens|m|e|sample|draw|reali[sz]ation|sim|run)[-_.]?(\d+)", re.ASCII
)
CONTROL = re.compile(r"(control|ctrl|ctl)")
QUANTILES = re.compile(
    rf"(?:(?:q|quantile|percentile|perc|pct)[-_]?|(?=0?[.,]|[\d.,]+%)){_NUMBER}", re.ASCII
)
# Percentiles to some, and probabilities at thresholds to others.
P_NUMBERS = re.compile(rf"p_?{_NUMBER}", re.ASCII)
CATEGORIES = re.compile(r"(?:probability_?|proba_|prob_?|p_)(?!value$)(.+)")
_TIES = ("tie", "draw", "x", "d")
_SIDES = (re.compile(r"home|^h$|1$|^fthg$"), re.compile(r"away|^a$|2$|^ftag$"))


def matching(pattern: re.Pattern[str], names: Iterable[str]) -> dict[str, str]:
    """The names that fit, each with the part that tells it from the others."""
    matches = {name: pattern.fullmatch(without_unit(name)) for name in names}
    return {name: match[1] for name, match in matches.items() if match}


def numbers_in(titles: Sequence[str], what: str) -> list[str]:
    found = [re.findall(r"(?:(?<=p)-)?\d*[.,]?\d+%?", without_unit(title)) for title in titles]
    if not all(found):
        raise InputError(
            f"The columns {show_some(titles, 12)} do not all name their {what}. "
            "End each name in its number, as in q0.05 or p10."
        )
    return [numbers[-1].replace(",", ".") for numbers in found]


def levels_in(titles: Sequence[str]) -> list[float]:
    """Fractions (q0.05), percentages (q5, q50, q95) or the digits after the point (q025, q975)."""
    texts = numbers_in(titles, "quantile levels")
    numbers = np.array([float(text.rstrip("%")) for text in texts])
    in_percent = any("%" in title or "perc" in title for title in titles)
    if numbers.max() < 1 and not in_percent:
        return list(numbers)
    if numbers.max() > 100 and all(text.isdigit() and len(text) > 1 for text in texts):
        return [float(f"0.{text}") for text in texts]
    if in_percent or 50 <= numbers.max() <= 100:
        return [float(f"{text.rstrip('%')}e-2") for text in texts]
    raise InputError(
        f"The levels of the columns {show_some(titles, 12)} are not clear. Name them by fraction "
        "or by percentage, as in q0.25 or q25%."
    )


def side_of(name: str) -> int | None:
    """In a match: 0 for the home side, 1 for a tie and 2 for the away side."""
    if name in _TIES:
        return 1
    return next((2 * side for side, pattern in enumerate(_SIDES) if pattern.search(name)), None)


def final_scores(names: Iterable[str]) -> list[str]:
    """The columns of the two sides' scores, if there is such a pair."""
    pattern = r"(score|goals)_?([12]|home|away)|(home|away)_?(score|goals)|ft[ha]g"
    found = [name for name in names if re.fullmatch(pattern, name)]
    return sorted(found, key=lambda name: side_of(name) or 0) if len(found) == 2 else []
