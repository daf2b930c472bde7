"""The package's errors and warnings, and the wording that their messages share."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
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


_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


@contextmanager
def muted(category: type[Warning]) -> Iterator[None]:
    """Drop this package's own warnings. Python's filters would drop those of other threads too."""
    token = _muted.set((*_muted.get(), category))
    try:
        yield
    finally:
        _muted.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the nearest line outside this package."""
    if issubclass(category, _muted.get()):
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("forecastverify."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def show(value: Any) -> str:
    """A value as its owner would write it."""
    if isinstance(value, np.ndarray):
        return f"[{show_some(value.ravel())}]" if value.ndim else show(value[()])
    if type(value) is tuple:  # a label of a MultiIndex
        return f"({', '.join(map(show, value))}{',' * (len(value) == 1)})"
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
