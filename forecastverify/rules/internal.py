"""What the other packages use of this one. None of it is public."""

from forecastverify.rules._base import WITH_CATEGORIES, WITH_QUANTILES, WITH_SPREAD, outcomes_of
from forecastverify.rules._binding import bind
from forecastverify.rules._custom import OPTION_KINDS, CustomRule, Metric, RuleOptions, as_count
from forecastverify.rules._lookup import (
    RuleLike,
    Rules,
    as_named_rules,
    as_rule,
    is_several,
    require_fit,
    require_one_measure,
)
from forecastverify.rules._options import RuleWithOptions
from forecastverify.rules._targets import Target, as_target, summary_of

__all__ = [
    "OPTION_KINDS",
    "WITH_CATEGORIES",
    "WITH_QUANTILES",
    "WITH_SPREAD",
    "CustomRule",
    "Metric",
    "RuleLike",
    "RuleOptions",
    "RuleWithOptions",
    "Rules",
    "Target",
    "as_count",
    "as_named_rules",
    "as_rule",
    "as_target",
    "bind",
    "is_several",
    "outcomes_of",
    "require_fit",
    "require_one_measure",
    "summary_of",
]
