"""The package's errors and warnings, and the wording that their messages share."""

import sys
import warnings
from collections.abc import Collection, Iterable
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd


class InputError(ValueError):
    """The input is invalid or ambiguous. The message shows the value and the remedy."""

    __module__ = "forecastverify"


class AccuracyWarning(RuntimeWarning):
    """A numerical method missed its tolerance. The message says by how much."""

    __module__ = "forecastverify"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the nearest line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("forecastverify."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def show(value: Any) -> str:
    """A value as its owner would write it."""
    if isinstance(value, np.ndarray):
        return f"[{show_some(value.ravel())}]" if value.ndim else show(value[()])
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value))
    if isinstance(value, np.timedelta64):
        return str(pd.Timedelta(value))
    return repr(str(value)) if isinstance(value, str) else str(value)


def show_some(values: Iterable[Any], most: int = 6) -> str:
    """The values, or the first few and the last."""
    items = values if isinstance(values, np.ndarray | pd.Index) else list(values)
    if len(items) <= most:
        return ", ".join(map(show, items)) or "none"
    return f"{', '.join(map(show, items[: most - 2]))}, ..., {show(items[-1])}"


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not (np.isscalar(value) and value in choices):
        raise InputError(f"{name}={value!r} is not an option. Use one of {show_some(choices, 12)}.")


def require_flag(name: str, value: Any) -> bool:
    """Refuse values such as the string "False", which Python would take for true."""
    require_choice(name, value, (True, False))
    return bool(value)


def require_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not (isinstance(value, int | np.integer) and value >= least):
        raise InputError(f"{name}={value!r} is not valid. Use a whole number of at least {least}.")


def require_fraction(name: str, value: Any) -> None:
    if not (isinstance(value, float | np.floating) and 0 < value < 1):
        raise InputError(f"{name}={value!r} is not valid. Use a fraction, such as 0.9 for 90%.")


def as_generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng={rng!r} is not valid. Use a whole number of at least 0, or a NumPy Generator."
        ) from None


def as_seed(rng: Any) -> int:
    """One seed for every sample, so that a result does not depend on what is computed beside it."""
    return int(as_generator(rng).integers(2**63))
