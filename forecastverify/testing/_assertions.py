"""Assertions about rules."""

from typing import Any

from forecastverify.propriety import Audit, audit
from forecastverify.rules.internal import Metric, RuleLike


def assert_proper(rule: RuleLike | Metric, *, strict: bool = False, **options: Any) -> Audit:
    """Raise an `AssertionError`, with the counterexample, unless the rule passes its audit.

    An inconclusive audit fails, and with `strict` so does a tie. The options are `audit`'s.

    Examples
    --------
    >>> fv.testing.assert_proper(lambda p, y: (p - y) ** 2, kind="binary", strict=True).verdict
    'no_violation_found'
    """
    __tracebackhide__ = True
    result = audit(rule, **options)
    if result.verdict != "no_violation_found" and (strict or result.verdict != "not_strict"):
        raise AssertionError(str(result))
    return result
