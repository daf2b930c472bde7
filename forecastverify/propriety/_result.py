"""What an audit found."""

import textwrap
from dataclasses import dataclass
from typing import Literal, TypeAlias

from forecastverify.forecasts._base import Forecast

Verdict: TypeAlias = Literal["improper", "not_strict", "no_violation_found", "inconclusive"]


@dataclass(frozen=True)
class Counterexample:
    """A truth, and a different report that beats it or ties with it.

    `gain` is `honest_loss - report_loss`, integrated as a difference, and `error` bounds the
    numerical error of that. For a metric where higher is better, losses are its negative.
    """

    truth: Forecast
    report: Forecast
    honest_loss: float
    report_loss: float
    gain: float
    error: float

    def __str__(self) -> str:
        return (
            f"  truth   {self.truth!r}\n"
            f"  report  {self.report!r}\n"
            f"  expected loss  {self.honest_loss:.10g} for the truth, "
            f"{self.report_loss:.10g} for the report\n"
            f"  gain    {self.gain:.3g} (numerical error below {self.error:.1g})"
        )


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit`. Print it for an account in words.

    Attributes
    ----------
    verdict
        "improper": some report has a lower expected loss than the truth. "not_strict": none was
        found, but a different one ties. "no_violation_found": neither was found, which is not a
        proof. "inconclusive": the metric could not be judged.
    counterexample
        The report that wins or ties, or None.
    rule, kind
        The name of the rule, and the kind of forecast that it was audited for.
    explanation
        What was found, or what was searched.
    """

    verdict: Verdict
    counterexample: Counterexample | None
    rule: str
    kind: str
    explanation: str

    def __repr__(self) -> str:
        lines = [
            f"{self.rule} ({self.kind} forecasts): {self.verdict}",
            textwrap.fill(self.explanation, 88, initial_indent="  ", subsequent_indent="  "),
        ]
        if self.counterexample:
            lines.append(str(self.counterexample))
        return "\n".join(lines)
