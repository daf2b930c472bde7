"""Tell spellings of one unit from different units. Nothing is ever converted."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations

import xarray as xr

from forecastverify._checks import InputError
from forecastverify._labels.unit_parser import Unit, parse

_TIME_STEPS = {"60 s": "min", "3600 s": "h", "86400 s": "d", "604800 s": "week"}


def units_of(array: xr.DataArray | xr.Variable) -> str | None:
    return str(array.attrs.get("units") or "").strip() or None


@lru_cache(maxsize=1024)
def canonical(units: str) -> str:
    """One spelling for each unit: "J/kg", "m**2 s**-2" and "(m/s)^2" all give "m2 s-2"."""
    if " since " in units:
        step, origin = units.split(" since ", 1)
        return f"{canonical(step)} since {_instant(origin)}"
    unit = parse(units)
    if unit is None:
        return " ".join(units.split())
    ratios = sorted(_spelt(Unit(1.0, quantity)) for quantity in unit.ratios)
    return " ".join([_spelt(unit), *(f"({ratio})/({ratio})" for ratio in ratios)])


def _spelt(unit: Unit) -> str:
    scale = f"{unit.scale:.12g}"
    factors = [base if power == 1 else f"{base}{power:g}" for base, power in unit.powers]
    text = " ".join(factors if factors and scale == "1" else [scale, *factors])
    return _TIME_STEPS.get(text, text)


def _instant(origin: str) -> str:
    """The same text for "1970-1-1" and "1970-01-01T00:00:00Z"."""
    origin = re.sub(r"\s*(Z|UTC|\+00:?00)$", "", origin.strip())
    origin = re.sub(r"[ T]0?0:0?0(:0?0(\.0+)?)?$", "", origin)
    return re.sub(r"(?<![\d.])0+(?=\d)", "", origin.replace("T", " "))


def same_units(first: str, second: str) -> bool:
    """A ratio such as kg/kg may be written 1, but it is not mol/mol."""
    if first == second or canonical(first) == canonical(second):
        return True
    ours, theirs = parse(first), parse(second)
    if ours is None or theirs is None or (ours.ratios and theirs.ratios):
        return False
    return _spelt(ours) == _spelt(theirs)


def require_same_units(units: Mapping[str, str | None]) -> None:
    """Check the units of several named things; those without units agree with any."""
    known = [(owner, unit) for owner, unit in units.items() if unit is not None]
    for (first_owner, first_unit), (owner, unit) in combinations(known, 2):
        if not same_units(first_unit, unit):
            raise InputError(
                f"The units differ: {first_unit!r} in {first_owner}, {unit!r} in {owner}. Convert "
                "one of them or, if they are the same unit, give both the same 'units' attribute."
            )


def units_of_law(
    locations: Mapping[str, str | None], scales: Mapping[str, str | None], *, has_location: bool
) -> str | None:
    """The units of a distribution, from those of its parameters, which must agree."""
    stated = {name: unit for name, unit in {**locations, **scales}.items() if unit}
    if not stated:
        return None
    require_same_units(locations)
    # A spread of 1 K is a spread of 1 degC, so it does not say which the location is in.
    degrees = [name for name, unit in stated.items() if canonical(unit) in ("K", "degC")]
    if len(degrees) < len(stated):
        require_same_units(stated)
    telling = [name for name in stated if name in locations or not (has_location and degrees)]
    return stated[telling[0]] if telling else None


def raised_to(units: str, power: int) -> str:
    if power == 1:
        return units
    return f"{units}^{power}" if units.isalpha() else f"({units})^{power}"
