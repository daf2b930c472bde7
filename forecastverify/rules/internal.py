"""What the other packages use of this one. None of it is public."""

from forecastverify.rules._apply import (
    bind,
    expected_loss,
    has_skill,
    labelled_by,
    losses_of,
    on_atom_under,
    raw_losses,
    reads_density,
    require_units,
    rule_for,
    sample_losses,
    takes_whole_blocks,
)
from forecastverify.rules._base import WITH_CATEGORIES, WITH_QUANTILES, WITH_SPREAD
from forecastverify.rules._custom import OPTION_KINDS, CustomRule, Metric, as_count, signature_of
from forecastverify.rules._lookup import (
    RuleLike,
    Rules,
    as_named_rules,
    as_rule,
    is_several,
    require_fit,
    require_per_case,
)
from forecastverify.rules._scoring_rule import RuleOptions, scoring_rule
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
    "Rules",
    "Target",
    "as_count",
    "as_named_rules",
    "as_rule",
    "as_target",
    "bind",
    "expected_loss",
    "has_skill",
    "is_several",
    "labelled_by",
    "losses_of",
    "on_atom_under",
    "raw_losses",
    "reads_density",
    "require_fit",
    "require_per_case",
    "require_units",
    "rule_for",
    "sample_losses",
    "scoring_rule",
    "signature_of",
    "summary_of",
    "takes_whole_blocks",
]
