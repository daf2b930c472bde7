"""Results for people: findings in words and tables, self-contained pages, and safe writing."""

from forecastverify._report._files import page_target, write
from forecastverify._report._findings import (
    MEANS,
    TESTS,
    Findings,
    Tests,
    common_within_groups,
    summarise,
    tests_asked,
)
from forecastverify._report._pages import audit_page, comparison_page
from forecastverify._report._tables import TextColumn
from forecastverify._report._wording import label

__all__ = [
    "MEANS",
    "TESTS",
    "Findings",
    "Tests",
    "TextColumn",
    "audit_page",
    "common_within_groups",
    "comparison_page",
    "label",
    "page_target",
    "summarise",
    "tests_asked",
    "write",
]
