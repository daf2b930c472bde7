"""The conditions of `where=`, such as "horizon>=0"."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forecastverify._checks import InputError, show_some
from forecastverify._labels.matching import find_labels
from forecastverify._numerics.arrays import Array

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


class Condition(NamedTuple):
    name: str
    relation: str
    value: str

    @classmethod
    def of(cls, text: str) -> "Condition":
        match = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|<|>|==?)\s*(.*?)\s*", text, re.S)
        if not match:
            raise InputError(
                f"where={text!r} is not a condition. Write a name, one of = != < <= > >=, and a "
                "value, as in 'target=deaths'."
            )
        return cls(match[1], "=" if match[2] == "==" else match[2], match[3])

    def __str__(self) -> str:
        return f"where={''.join(self)!r}"

    def holds(self, labels: pd.Index) -> Array:
        """For distinct labels."""
        value = _like(self.value, labels)
        if self.relation in _ORDERS:
            if value is None or labels.inferred_type == "string":
                self._refuse("cannot be set in order with", labels)
            return np.asarray(_ORDERS[self.relation](labels, value))
        place = -1 if value is None else find_labels(pd.Index([value]), labels)[0]
        if place < 0:
            self._refuse("matches none of", labels)
        return (np.arange(len(labels)) == place) == (self.relation == "=")

    def _refuse(self, problem: str, labels: pd.Index) -> None:
        raise InputError(
            f"{self} {problem} the labels, which are {show_some(labels, 12)}. "
            "Use one of those, and write dates as 2024-01-31."
        )


def all_hold(conditions: Iterable[Condition], holds: Callable[[Condition], Array]) -> Array:
    """For conditions on one name. Those with = are alternatives."""
    results = [(condition.relation, holds(condition)) for condition in conditions]
    equal = [result for relation, result in results if relation == "="]
    others = [result for relation, result in results if relation != "="]
    return np.all([*others, np.any(equal, axis=0)] if equal else others, axis=0)


def _like(text: str, labels: pd.Index) -> Any:
    """The value in the labels' own type, or None if it has none."""
    try:
        if labels.dtype.kind in "iuf":
            return float(text)
        if labels.dtype.kind == "M":
            return pd.Timestamp(np.datetime64(text))
        if labels.dtype.kind == "m":
            return pd.Timedelta(text)
        if hasattr(labels, "date_type"):
            return labels.date_type(*map(int, re.findall(r"\d+", text)))
    except (TypeError, ValueError, OverflowError):
        return None
    return text
