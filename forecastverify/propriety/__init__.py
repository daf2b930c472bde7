"""The audit: look for a report that beats the truth, or ties with it."""

from forecastverify.propriety._audit import audit
from forecastverify.propriety._hedging import Account, Hedge, accounts_of, hedge
from forecastverify.propriety._result import (
    TARGET_DIM,
    Audit,
    Landscape,
    brief_form,
    headline,
    landscape_of,
    rows_of,
)

__all__ = [
    "TARGET_DIM",
    "Audit",
    "Landscape",
    "audit",
    "brief_form",
    "headline",
    "landscape_of",
    "rows_of",
]
__all__ += ["Account", "Hedge", "accounts_of", "hedge"]
