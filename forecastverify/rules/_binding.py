"""Match a rule's labelled options to the cases."""

from collections.abc import Sequence

from forecastverify._labels.alignment import Cases, align
from forecastverify._labels.blocks import Operand
from forecastverify.forecasts import Recipe
from forecastverify.rules._base import Rule
from forecastverify.rules._threshold import THRESHOLD_DIM


def bind(
    rule: Rule, recipes: Sequence[Recipe], units: str | None, *, broadcast: bool = False
) -> Recipe:
    """How to build the rule for a block of the cases that these aligned recipes describe."""
    rule._require_units(units)
    cases = Cases.of("the cases", [operand for recipe in recipes for operand in recipe.operands])
    operands = []
    for array, core in rule._operands(cases):
        # A list of thresholds is meant for every case.
        own = Cases.of(f"the options of {rule.name}", [Operand(array, (*core, THRESHOLD_DIM))])
        _, take = align(cases, own, broadcast=broadcast)
        operands.append(Operand(take(array), core))
    return Recipe(rule._with_options(*[None] * len(operands))._with_options, operands)
