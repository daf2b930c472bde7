"""Ways to divide a sample into cases to learn from and cases to score on."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from forecastverify._checks import (
    HoldsFunctions,
    InputError,
    as_seed,
    require_flag,
    show,
    show_some,
    warn,
)
from forecastverify._numerics.arrays import Array
from forecastverify.risk._options import as_count, as_share

Fold: TypeAlias = tuple[Array, Array]
Rng: TypeAlias = int | np.random.Generator | None

_TIME_WORDS = {
    "time",
    "date",
    "datetime",
    "timestamp",
    "init",
    "year",
    "month",
    "week",
    "day",
    "hour",
}
_SCATTERING_SPLITTERS = ("Shuffle", "Repeated", "LeaveOneOut", "LeavePOut")


@dataclass(frozen=True, repr=False)
class Splits(HoldsFunctions):
    """A scheme for `cross_validate`. It gives the same folds each time that it is used."""

    name: str
    folds: Callable[[int], Iterable[Fold]]
    # It trains on the neighbours of the test cases, and takes no notice of their order.
    scatters: bool

    def __repr__(self) -> str:
        return self.name


def holdout(test_share: float = 0.2, *, shuffle: bool = True, rng: Rng = 0) -> Splits:
    """One split, which scores a random share of the cases or, unshuffled, the last ones.

    >>> fv.risk.holdout(0.25, shuffle=False)
    holdout(0.25, shuffle=False)
    """
    share, seed = as_share("test_share", test_share), as_seed(rng)
    name = f"holdout({share}, shuffle={require_flag('shuffle', shuffle)})"

    def folds(n: int) -> Iterator[Fold]:
        yield _cut(np.random.default_rng(seed).permutation(n) if shuffle else np.arange(n), share)

    return Splits(name, folds, shuffle)


def random_splits(n_splits: int = 10, test_share: float = 0.2, *, rng: Rng = 0) -> Splits:
    """Independent random hold-outs. A case that is scored several times gets its mean score.

    >>> fv.risk.random_splits(50)
    random_splits(50, 0.2)
    """
    count, share = as_count("n_splits", n_splits), as_share("test_share", test_share)
    seed = as_seed(rng)

    def folds(n: int) -> Iterator[Fold]:
        random = np.random.default_rng(seed)
        return (_cut(random.permutation(n), share) for _ in range(count))

    return Splits(f"random_splits({count}, {share})", folds, True)


def k_fold(k: int = 10, *, rng: Rng = 0) -> Splits:
    """Deal the cases at random into `k` folds, and score each after learning from the others.

    >>> fv.risk.k_fold(5)
    k_fold(5)
    """
    k, seed = as_count("k", k, 2), as_seed(rng)

    def folds(n: int) -> Iterator[Fold]:
        for test in np.array_split(np.random.default_rng(seed).permutation(n), k):
            yield np.delete(np.arange(n), test), test

    return Splits(f"k_fold({k})", folds, True)


def leave_one_out() -> Splits:
    """Score each case after learning from all the others.

    >>> fv.risk.leave_one_out()
    leave_one_out()
    """
    return Splits("leave_one_out()", lambda n: _blocks(n, n, 0), True)


def blocked(k: int = 5, *, gap: int = 0) -> Splits:
    """Score `k` consecutive blocks, without learning from the `gap` steps on each side of one.

    The gap should cover the forecast's horizon and the memory of its errors.

    >>> fv.risk.blocked(4, gap=7)
    blocked(4, gap=7)
    """
    k, gap = as_count("k", k, 2), as_count("gap", gap, 0)
    return Splits(f"blocked({k}, gap={gap})", lambda n: _blocks(n, k, gap), False)


def rolling_origin(
    initial: int, *, step: int = 1, gap: int = 0, window: int | None = None
) -> Splits:
    """Learn from the first `initial` steps, skip `gap`, score the next `step`, and move on by that.

    Only the past is learnt from: all of it, or its last `window` steps. For forecasts that look
    h steps ahead, use gap = h - 1.

    >>> fv.risk.rolling_origin(365, step=30)
    rolling_origin(365, step=30, gap=0, window=None)
    """
    first, step, gap = as_count("initial", initial), as_count("step", step), as_count("gap", gap, 0)
    memory = None if window is None else as_count("window", window)

    def folds(n: int) -> Iterator[Fold]:
        for origin in range(first, n - gap, step):
            train = np.arange(max(0, origin - (memory or origin)), origin)
            yield train, np.arange(origin + gap, min(origin + gap + step, n))

    return Splits(f"rolling_origin({first}, {step=}, {gap=}, {window=})", folds, False)


def _cut(order: Array, share: float) -> Fold:
    size = math.ceil(round(share * len(order), 9))
    return order[:-size], order[-size:]


def _blocks(n: int, k: int, gap: int) -> Iterator[Fold]:
    steps = np.arange(n)
    for test in np.array_split(steps, k):
        yield steps[(steps < test.min(initial=n) - gap) | (steps > test.max(initial=0) + gap)], test


def folds_of(splits: Any, obs: xr.DataArray, along: str) -> list[Fold]:
    """Checked positions along a dimension, from a scheme, a splitter or a list of pairs."""
    n = obs.sizes[along]
    if isinstance(splits, Splits):
        order = _order(obs, along, needed=not splits.scatters)
        pairs: Iterable[Any] = ((order[train], order[test]) for train, test in splits.folds(n))
    elif _is_splitter(splits):
        # A splitter by time needs the order even where the labels are bare numbers.
        by_time = "TimeSeries" in type(splits).__name__ and _dates(obs, along) is None
        if (_order(obs, along, needed=by_time) != np.arange(n)).any():
            raise InputError(
                f"A splitter sees only positions, and the dates of {along!r} are out of order: "
                f"{show_some(obs.get_index(along))}. Sort the data with .sortby({along!r})."
            )
        try:
            pairs = list(splits.split(np.zeros((n, 1)), obs.to_numpy() if obs.ndim == 1 else None))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{splits!r:.80} cannot split {n} steps of {along!r}: {str(error).rstrip('.')}. "
                "If it needs more than the observations, such as groups, pass "
                "splits=list(splitter.split(features, obs, groups))."
            ) from error
    elif isinstance(splits, Iterable) and not isinstance(splits, str):
        pairs = splits
    else:
        raise InputError(
            f"splits={splits!r:.80} is invalid. Pass a scheme such as risk.k_fold(5), a "
            "scikit-learn splitter, or a list of (train, test) positions."
        )
    folds = [_checked(pair, n) for pair in pairs]
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise InputError(
            f"With {n} steps of {along!r}, {splits!r:.80} leaves nothing to learn from or nothing "
            "to score. Use fewer folds, a smaller gap or a shorter initial period."
        )
    return folds


def adapts_to_size(splits: Any) -> bool:
    return isinstance(splits, Splits) or _is_splitter(splits)


def warn_if_scattered_in_time(splits: Any, obs: xr.DataArray, along: str) -> None:
    if isinstance(splits, Splits):
        scatters = splits.scatters
    else:
        by_name = any(word in type(splits).__name__ for word in _SCATTERING_SPLITTERS)
        scatters = by_name or getattr(splits, "shuffle", False)
    if scatters and (_names_time(along) or _dates(obs, along) is not None):
        warn(
            f"{splits!r:.80} shuffles the cases along {along!r}, a time axis, so a learner sees "
            "the neighbours of those it is scored on and may look better than it is. Use "
            "risk.blocked(k, gap=) or risk.rolling_origin()."
        )


def _is_splitter(splits: Any) -> bool:
    return hasattr(splits, "split") and not isinstance(splits, str)


def _names_time(name: Any) -> bool:
    return any(word.removesuffix("s") in _TIME_WORDS for word in str(name).lower().split("_"))


def _dates(obs: xr.DataArray, along: str) -> pd.Index | None:
    """The dimension's labels if they are dates, or else the dates of a coordinate along it.

    Beside labels, that coordinate must be named for time: a station may have an opening date.
    """
    beside = [name for name in obs.coords if obs[name].dims == (along,)]
    if along in obs.indexes:
        beside = [
            along,
            *(
                name
                for name in beside
                if str(name).lower().endswith(("time", "init")) or name == "date"
            ),
        ]
    for name in beside:
        index = obs[name].variable.to_index()
        for level in map(index.get_level_values, range(index.nlevels)):
            is_date = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex | xr.CFTimeIndex)
            if is_date or level.inferred_type in ("date", "datetime"):
                return level
            if level.inferred_type == "string" and level.str.match(r"\d{4}[-/]\d\d?\b").all():
                parsed = pd.to_datetime(level, format="ISO8601", errors="coerce", utc=True)
                if not parsed.hasnans:
                    return parsed.tz_localize(None)
    return None


def _order(obs: xr.DataArray, along: str, needed: bool) -> Array:
    """Positions from first to last. Numbers out of order may be years, or mere row numbers."""
    dates, labels = _dates(obs, along), obs.get_index(along)
    if dates is not None:
        if needed and pd.isna(dates).any():
            raise InputError(
                f"The case at position {np.argmax(pd.isna(dates))} of {along!r} has no date, so it "
                "has no place in these splits. Drop it, or give its date."
            )
        if needed and not dates.is_unique:
            raise InputError(
                f"Several cases along {along!r} share the date {show(dates[dates.duplicated()][0])}"
                ", and a split could part them. Unstack the data, and split along the dates."
            )
        return np.argsort(dates.to_numpy(), kind="stable")
    ordinal = labels.dtype.kind in "iufm" or (
        isinstance(labels, pd.MultiIndex) and _names_time(labels.names[0])
    )
    if needed and ordinal and not labels.is_monotonic_increasing:
        raise InputError(
            f"These splits need the cases in order, but the labels of {along!r} are "
            f"{show_some(labels)}. Sort by them or, if the order is right, drop them."
        )
    return np.arange(len(labels))


def _checked(pair: Any, n: int) -> Fold:
    sides = [np.asarray(side) for side in pair] if isinstance(pair, Iterable) else []
    if len(sides) != 2 or not all(_are_positions(side, n) for side in sides):
        raise InputError(
            f"The split {pair!r:.80} is invalid. Give (train, test) positions from 0 to {n - 1}."
        )
    train, test = (np.sort(side).astype(int) for side in sides)
    if (shared := np.intersect1d(train, test)).size:
        raise InputError(
            f"A split both learns from and scores the positions {show_some(shared)}. "
            "Keep its two sides apart."
        )
    return train, test


def _are_positions(values: Array, n: int) -> bool:
    whole = values.dtype.kind in "iu" or not values.size
    return values.ndim == 1 and whole and bool(((values >= 0) & (values < n)).all())
