"""Which summary of a distribution a point loss rewards."""

from typing import Literal

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws import PointLaw
from forecastverify.forecasts import Point
from forecastverify.propriety._audit import audit
from forecastverify.propriety._probe import Probe
from forecastverify.rules import Rule
from forecastverify.rules.internal import (
    CustomRule,
    Metric,
    RuleLike,
    Target,
    as_rule,
    require_fit,
    require_per_case,
)

_STEP = 1e-4


def elicits(loss: RuleLike | Metric, *, location: float = 0.0, scale: float = 1.0) -> Target | None:
    """The functional that minimises the expected value of a point loss `loss(x, y)`.

    Returns "mean", "median", "mode", ("quantile", level) or ("expectile", level), as `target=`
    takes them, or None for none of these. The answer is the one candidate for which `audit` finds
    no violation, so it is evidence and not a proof. `location` and `scale` are as in `audit`.

    Examples
    --------
    >>> fv.elicits(lambda x, y: np.where(x > y, x - y, 4 * (y - x)))
    ('quantile', 0.8)
    >>> print(fv.elicits(lambda x, y: abs(x - y) / y))
    None
    """
    rule = as_rule(loss) if isinstance(loss, Rule | str) else CustomRule(loss, kind="point")
    require_fit(rule, Point, "a point forecast")
    require_per_case(rule)
    low, high = location + scale * np.array([1.0, 3.0])
    middle = (low + high) / 2
    reports = np.array([low, high, middle - _STEP * scale, middle + _STEP * scale])
    with np.errstate(all="ignore"):
        losses = Probe(rule)(PointLaw.at(reports[:, None]), np.array([low, high]))
        # What the level must be, if it is a quantile or an expectile: the balance between the two
        # outcomes of the cost of the wrong end, or of the slope at the middle.
        levels = [
            round(float(-up / (down - up)), 9)
            for down, up in (losses[1] - losses[0], losses[3] - losses[2])
        ]
    candidates: list[Target] = ["mean", "median", "mode"]
    names: tuple[Literal["quantile", "expectile"], ...] = ("quantile", "expectile")
    candidates += [
        (name, level) for name, level in zip(names, levels, strict=True) if 0 < level < 1
    ]
    for target in candidates:
        result = audit(rule, kind="point", target=target, location=location, scale=scale)
        if result.verdict == "inconclusive":
            raise InputError(f"Cannot tell what {rule.name!r} rewards. {result.explanation}")
        if result.verdict == "no_violation_found":
            return target
    return None
