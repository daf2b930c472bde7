"""Tell spellings of one unit from different units. Nothing is ever converted."""

import re
from collections import Counter

import xarray as xr

from forecastverify._checks import InputError

# Symbols are case-sensitive (mm, Mm); the longer spellings are not, and may be plural.
_SPELLINGS = {
    "K": "k kelvin degk degreek degkelvin degreekelvin",
    "degC": "c °c ºc ℃ degc degreec celsius degcelsius degreecelsius centigrade degreecentigrade",
    "degF": "f °f ºf ℉ degf degreef fahrenheit degreefahrenheit",
    "degree": "° deg degree degreenorth degreen degreeeast degreee degreetrue",
    "m": "meter metre gpm",
    "km": "kilometer kilometre",
    "cm": "centimeter centimetre",
    "mm": "millimeter millimetre",
    "um": "µm μm micron micrometer micrometre",
    "in": "inch inche",
    "ft": "foot feet",
    "kg": "kilogram",
    "g": "gram",
    "ug": "µg μg microgram",
    "s": "sec second",
    "min": "minute",
    "h": "hr hour",
    "d": "day",
    "week": "wk week",
    "month": "mon month",
    "year": "yr year",
    "Pa": "pa pascal",
    "hPa": "hpa hectopascal mb mbar millibar",
    "W": "watt",
    "kW": "kilowatt",
    "MW": "megawatt",
    "J": "joule",
    "kt": "kn kt knot",
    "%": "percent pct percentage",
    "1": "dimensionless unitless fraction",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_FACTOR = re.compile(r"(/?)\s*((?:[^\W\d]|[%°℃℉])+)(?:\^?([-+]?\d+))?[\s.*·]*")
_SUPERSCRIPTS = str.maketrans("⁻¹²³", "-123")


def units_of(array: xr.DataArray | xr.Variable) -> str | None:
    return str(array.attrs.get("units") or "").strip() or None


def canonical(units: str) -> str:
    """One spelling for each unit: "m/s", "m s**-1" and "metres per second" all give "m s-1"."""
    if " since " in units:
        step, origin = units.split(" since ", 1)
        return f"{canonical(step)} since {re.sub(r'[ T]00:00(:00(.0+)?)?$', '', origin.strip())}"
    text = re.sub(r"\s+per\s+", "/", units.translate(_SUPERSCRIPTS).replace("**", "^"))
    text = re.sub(r"(?i)(degree|deg(?!ree)|°)s?+[ _]*", r"\1", text)  # "degrees C" is one word
    text = re.sub(r"^1(?=/|$)", "", text)
    if _FACTOR.sub("", text):  # a number or a bracket: too intricate to guess at
        return " ".join(units.split())
    powers: Counter[str] = Counter()
    for divided, word, power in _FACTOR.findall(text):
        powers[_symbol(word)] += int(power or 1) * (-1 if divided else 1)
    factors = [f"{s}{'' if n == 1 else n}" for s, n in sorted(powers.items()) if n]
    return " ".join(factors) or " ".join(f"{symbol}/{symbol}" for symbol in sorted(powers)) or "1"


def _symbol(word: str) -> str:
    lower = word.lower()
    singular = lower.removesuffix("s") if len(word) > 2 else lower
    return _SYMBOLS.get(lower) or _SYMBOLS.get(singular) or (singular if len(word) > 3 else word)


def _same(first: str, second: str) -> bool:
    """A ratio such as kg/kg may be written 1, but is not mol/mol."""
    shorter, longer = sorted((first, second), key=len)
    return first == second or (shorter == "1" and bool(re.fullmatch(r"(\w+)/\1", longer)))


def require_same_units(units: dict[str, str | None]) -> None:
    """Check the units of several named things; those without units agree with any."""
    known = [(owner, unit) for owner, unit in units.items() if unit is not None]
    for owner, unit in known[1:]:
        first_owner, first_unit = known[0]
        if unit != first_unit and not _same(canonical(unit), canonical(first_unit)):
            raise InputError(
                f"The units differ: {first_unit!r} in {first_owner}, {unit!r} in {owner}. Convert "
                "one of them or, if they are the same unit, give both the same 'units' attribute."
            )


def raised_to(units: str, power: int) -> str:
    if power == 1:
        return units
    return f"{units}^{power}" if units.isalpha() else f"({units})^{power}"
