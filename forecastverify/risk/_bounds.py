"""Distribution-free bounds on true risk."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from forecastverify._checks import InputError, show, show_some, warn
from forecastverify.risk._options import as_count, as_share


def vc_bound(
    empirical_risk: float,
    vc_dimension: int,
    n: int,
    *,
    level: float = 0.95,
    loss_range: tuple[float, float] = (0.0, 1.0),
) -> float:
    """An upper bound on true risk that holds, with probability `level`, for a whole class at once.

    For losses from a to b, it is the empirical risk plus

        (b - a) (sqrt(2 d ln(e n / d) / n) + sqrt(ln(1 / (1 - level)) / (2 n))).

    The first term bounds the expected largest gap, by symmetrisation and the lemmas of Massart
    and Sauer; the second is McDiarmid's inequality. The `n` cases must be independent and
    identically distributed, and the class fixed before they are seen. Under 0-1 loss, d is the VC
    dimension of the classifiers; otherwise, that of all the sets {(x, y): loss > t}. A d above n
    counts as n. A bound above b is true but says nothing.

    >>> round(fv.risk.vc_bound(0.1, 3, 10_000), 4)
    0.1862
    """
    n, miss = as_count("n", n), 1 - as_share("level", level)
    d = min(as_count("vc_dimension", vc_dimension), n)
    ends = np.ravel(loss_range)
    if not (len(ends) == 2 and ends.dtype.kind in "iuf" and 0 < ends[1] - ends[0] < np.inf):
        raise InputError(
            f"loss_range={loss_range!r} is invalid. Give the least and greatest possible loss; "
            "for an unbounded one, such as the log score, there is no such bound."
        )
    lowest, highest = map(float, ends)
    risk = _as_number(empirical_risk)
    if not lowest <= risk <= highest:
        raise InputError(
            f"The empirical risk {show(empirical_risk)} is not a number within "
            f"loss_range={loss_range}. Give a mean loss, and the range of a single loss."
        )
    capacity = math.sqrt(2 * d * math.log(math.e * n / d) / n)
    return risk + (highest - lowest) * (capacity + math.sqrt(-math.log(miss) / (2 * n)))


def structural_risk(
    empirical_risks: Mapping[Any, float],
    vc_dimensions: Mapping[Any, int],
    n: int,
    *,
    level: float = 0.95,
    loss_range: tuple[float, float] = (0.0, 1.0),
) -> xr.Dataset:
    """Structural risk minimisation: of some nested classes, the one with the least `vc_bound`.

    Both dicts are by the name of the class. Each class gets an equal share of 1 - `level`, so
    the bounds hold together, and therefore for the choice. It warns if none says anything.

    Returns
    -------
    `empirical_risk`, `vc_dimension` and `bound` by `model`, and the `choice`.

    Examples
    --------
    >>> risks, sizes = {"line": 0.20, "cubic": 0.19}, {"line": 3, "cubic": 10}
    >>> fv.risk.structural_risk(risks, sizes, 10_000).choice.item()
    'line'
    """
    dicts = isinstance(empirical_risks, Mapping) and isinstance(vc_dimensions, Mapping)
    if not (dicts and empirical_risks and set(empirical_risks) == set(vc_dimensions)):
        raise InputError(
            f"The risks are {empirical_risks!r:.80} and the dimensions {vc_dimensions!r:.80}. "
            "Give two dicts with the same names."
        )
    names = list(empirical_risks)
    each = 1 - (1 - as_share("level", level)) / len(names)
    bounds = [
        vc_bound(empirical_risks[name], vc_dimensions[name], n, level=each, loss_range=loss_range)
        for name in names
    ]
    if min(bounds) >= loss_range[1]:
        warn(
            f"With n={n}, the bounds ({show_some(np.round(bounds, 3))}) all exceed the greatest "
            "possible loss, so they guarantee nothing. Use select() to choose."
        )
    columns = {
        "empirical_risk": [float(empirical_risks[name]) for name in names],
        "vc_dimension": [vc_dimensions[name] for name in names],
        "bound": bounds,
    }
    result = xr.Dataset(
        {key: ("model", values) for key, values in columns.items()}, {"model": names}
    )
    return result.assign(choice=names[int(np.argmin(bounds))]).assign_attrs(level=level, n=n)


def _as_number(value: Any) -> float:
    plain = np.asarray(value)
    return float(plain) if isinstance(plain[()], Real) else np.nan
