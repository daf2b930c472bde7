"""The options of `read`, checked, and the account that it gives of itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal

from forecastverify._checks import InputError, require_choice, require_flag, warn
from forecastverify._labels.units import same_units
from forecastverify.io._conditions import Condition
from forecastverify.io._kinds import as_kind

_LISTS = ("forecast_from", "obs_from", "cases_from", "categories", "missing")
_CHOICES = {
    "crossing": ("raise", "sort", "keep"),
    "duplicates": ("raise", "first", "last", "keep"),
    "decimal": (".", ","),
    "time_is": ("start", "valid"),
}


@dataclass
class Account:
    """What was recognised and what was left out, in sentences that are cautions or not."""

    lines: dict[str, bool] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    # A place where amounts have a % sign, under True, and one where they have none.
    percent_signs: dict[bool, str] = field(default_factory=dict)
    # Likewise, a file whose times of day have a zone, and one whose times have none.
    clocks: dict[bool, str] = field(default_factory=dict)
    # For each time in UTC, the offsets with which the tables wrote it.
    offsets: dict[datetime, set[timedelta]] = field(default_factory=dict)
    count_rows: Callable[[int], object] = lambda n_read: None

    def note(self, text: str) -> None:
        self.lines.setdefault(text, False)

    def caution(self, text: str) -> None:
        """For what could change a result, and must not wait for someone to read the account."""
        if text not in self.lines:
            self.lines[text] = True
            warn(text)

    def measured_in(self, unit: str, place: str) -> None:
        self.units.setdefault(unit, f"{place} is in {unit!r}")
        for other, told in self.units.items():
            if not same_units(other, unit):
                raise InputError(
                    f"The units differ: {told} and {self.units[unit]}. Convert one of them or, "
                    "if those are not units, take the brackets out of the columns' names."
                )


@dataclass(frozen=True)
class Options:
    """`read` describes these. `preferred` has the kinds to try where a source holds several."""

    kind: str | None = None
    forecast_from: tuple[str, ...] = ()
    obs_from: tuple[str, ...] = ()
    model_from: str | None = None
    id_from: str | None = None
    cases_from: tuple[str, ...] = ()
    where: tuple[Condition, ...] = ()
    categories: tuple[str, ...] = ()
    vector_dim: str | None = None
    lead_unit: str | None = None
    time_is: Literal["start", "valid"] | None = None
    fair: bool = False
    crossing: Literal["raise", "sort", "keep"] = "raise"
    duplicates: Literal["raise", "first", "last", "keep"] = "raise"
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    preferred: tuple[str, ...] = ()
    account: Account = field(default_factory=Account)

    @classmethod
    def of(cls, **given: Any) -> "Options":
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if name in _LISTS:
                given[name] = _as_texts(value, split=True)
            elif name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif name == "where":
                given[name] = tuple(map(Condition.of, _as_texts(value, split=False)))
            elif name == "fair":
                require_flag(name, value)
            elif name not in ("preferred", "account") and not isinstance(value, str):
                raise InputError(f"{name}={value!r} is not valid. Give it as text.")
        if "kind" in given:
            given["kind"] = as_kind(given["kind"])
        return cls(**given)

    def named(self) -> list[str]:
        """The columns that the options speak of."""
        return [
            *self.forecast_from,
            *self.obs_from,
            *self.cases_from,
            *filter(None, [self.model_from, self.id_from, self.vector_dim]),
        ]

    def choose(self, kinds: list[str]) -> str:
        """Of the kinds that a source holds, the first unless another is preferred."""
        return next((kind for kind in self.preferred if kind in kinds), kinds[0])

    def require_unused(self, names: Iterable[str], source: str) -> None:
        for option in fields(self):
            if option.name in names and getattr(self, option.name) != option.default:
                raise InputError(f"The option {option.name}= is not for {source}. Leave it out.")


def _as_texts(value: Any, *, split: bool) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",") if split else [value]
    return tuple(str(item).strip() for item in (value if isinstance(value, Iterable) else [value]))
