"""Checks of single numbers, and the progress bar."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

from forecastverify._labels.errors import InputError, require_flag

_Item = TypeVar("_Item")


def as_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name}={value!r} is invalid. Use a whole number, at least {least}.")
    return int(value)


def as_share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name}={value!r} is invalid. Use a number between 0 and 1.")
    return float(value)


def tracked(items: Iterable[_Item], label: str, progress: bool) -> Iterable[_Item]:
    """A bar on standard error, once the work has taken two seconds."""
    if not require_flag("progress", progress):
        return items
    from tqdm import tqdm

    return tqdm(items, label, leave=False, delay=2)
