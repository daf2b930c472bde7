"""Hedging: the distortion of real forecasts that a rule rewards, and what it does to a ranking."""

from forecastverify.propriety._hedging._account import Account
from forecastverify.propriety._hedging._hedge import hedge
from forecastverify.propriety._hedging._result import Hedge, accounts_of

__all__ = ["Account", "Hedge", "accounts_of", "hedge"]
