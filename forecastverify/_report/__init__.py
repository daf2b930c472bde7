"""Results for people: findings in words and tables, self-contained pages, and safe writing."""

from forecastverify._report._files import page_target, write
from forecastverify._report._findings import summarise, tests_asked
from forecastverify._report._pages import audit_page, comparison_page

__all__ = ["audit_page", "comparison_page", "page_target", "summarise", "tests_asked", "write"]
