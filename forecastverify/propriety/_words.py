"""Say what a winning report does that the honest one does not."""

import numpy as np

from forecastverify._laws import Kind, Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    law_of,
)
from forecastverify.propriety._result import Counterexample

_NOTICEABLE = 0.3  # of the largest change


def what_is_rewarded(example: Counterexample, kind: Kind) -> str:
    honest, report = (law_of(one) for one in (example.honest or example.truth, example.report))
    with np.errstate(all="ignore"):
        two_values = honest.kind == "categorical" and honest.stated_probabilities().shape[-1] == 2
        if kind in ("binary", "categorical", "multivariate") or two_values:
            fault = _of_chances(_chances(honest), _chances(report), event=kind == "binary")
        else:
            fault = _of_values(_centre_and_width(honest), _centre_and_width(report))
    return f"The metric rewards a report that is {fault}, such as this one."


def _chances(law: Law) -> Array:
    return law.stated_vectors()[1] if law.kind == "multivariate" else law.stated_probabilities()


def _of_chances(honest: Array, report: Array, *, event: bool) -> str:
    change, away = (report - honest).ravel(), (honest - 1 / honest.shape[-1]).ravel()
    alignment = change @ away / (np.linalg.norm(change) * np.linalg.norm(away))
    keeps_sides = not event or ((report - 0.5) * (honest - 0.5) >= 0).all()
    if alignment > 0.5 and keeps_sides:
        return "overconfident"
    if alignment < -0.5 and keeps_sides:
        return "hedged"
    if not event:
        return "shifted between the outcomes"
    changes = report[..., 1] - honest[..., 1]
    if changes.min() < 0 < changes.max():
        return "shifted up in some cases and down in others"
    return f"shifted {'towards' if changes.max() > 0 else 'away from'} the event"


def _centre_and_width(law: Law) -> Array:
    if law.kind == "quantiles":
        values = law.stated_quantiles()[0]
        return np.array([values.mean(), values.std(axis=-1).mean()])
    return np.array([np.mean(law.mean()), np.mean(law.std())])


def _of_values(honest: Array, report: Array) -> str:
    shift, widening = report - honest
    least = max(_NOTICEABLE * max(abs(shift), abs(widening)), 1e-9 * honest[1])
    faults = []
    if abs(widening) > least:
        faults.append("too wide" if widening > 0 else "too narrow")
    if abs(shift) > least:
        faults.append("shifted up" if shift > 0 else "shifted down")
    return " and ".join(faults) or "of the wrong shape"
