"""Read the text of a unit as a number times powers of base units."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

_PREFIXES = {
    "P": ("peta", 1e15),
    "T": ("tera", 1e12),
    "G": ("giga", 1e9),
    "M": ("mega", 1e6),
    "k": ("kilo", 1e3),
    "h": ("hecto", 1e2),
    "da": ("deca", 1e1),
    "d": ("deci", 1e-1),
    "c": ("centi", 1e-2),
    "m": ("milli", 1e-3),
    "u": ("micro", 1e-6),
    "n": ("nano", 1e-9),
    "p": ("pico", 1e-12),
    "f": ("femto", 1e-15),
}
# The symbols that take a prefix. Their case matters: mm is not Mm.
_METRIC = frozenset("m g s K mol N Pa bar J W Wh Hz L l V A T S M Bq Sv Gy eV cal rad".split())  # noqa: SIM905
# A word that is not defined here is a base unit.
_DEFINITIONS = {
    "g": "1e-3 kg",
    "t": "1e3 kg",
    "Mt": "1e6 t",
    "Gt": "1e9 t",
    "min": "60 s",
    "h": "60 min",
    "d": "24 h",
    "week": "7 d",
    "Hz": "s-1",
    "N": "kg m s-2",
    "Pa": "N m-2",
    "bar": "1e5 Pa",
    "J": "N m",
    "W": "J s-1",
    "Wh": "W h",
    "L": "dm3",
    "l": "L",
    "ha": "hm2",
    "in": "0.0254 m",
    "ft": "12 in",
    "kt": "1852 m h-1",
    "kph": "km h-1",
    "mph": "mile h-1",
    "%": "1e-2",
    "‰": "1e-3",
    "ppm": "1e-6",
    "ppb": "1e-9",
    "ppmv": "umol mol-1",
    "ppbv": "nmol mol-1",
    "dimensionless": "1",
}
# Longer spellings, which may have any case and may be plural.
_SPELLINGS = {
    "K": "k kelvin degreek degreekelvin",
    "degC": "c ℃ degreec celsius degreecelsius centigrade degreecentigrade",
    "degF": "f ℉ degreef fahrenheit degreefahrenheit",
    "degree": "degree degreenorth degreen degreeeast degreee degreetrue",
    "rad": "radian",
    "m": "meter metre gpm",
    "um": "micron",
    "in": "inch inche",
    "ft": "foot feet",
    "ha": "hectare",
    "L": "liter litre",
    "g": "gram gramme",
    "t": "tonne",
    "mol": "mol mole",
    "s": "sec second",
    "min": "min minute",
    "h": "hr hour",
    "d": "day",
    "week": "wk",
    "month": "mon",
    "year": "yr",
    "Hz": "hertz",
    "N": "newton",
    "Pa": "pa pascal",
    "hPa": "hpa mb",
    "bar": "bar",
    "W": "watt",
    "J": "joule",
    "kt": "kn kt knot",
    "%": "percent pct percentage",
    "‰": "permil permille",
    "dimensionless": "dimensionless unitless fraction",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_PLAIN = str.maketrans("⁻⁺−⁰¹²³⁴⁵⁶⁷⁸⁹µμº[]·⋅×", "-+-0123456789uu°()***")  # noqa: RUF001
_DEGREE = re.compile(r"(?i)(?:degree|deg(?!ree)|°)s?+(?:[ _]*([^\W\d_]+))?")
_WORD = re.compile(r"(?:[^\W\d]|[%‰℃℉$€£#])+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_POWER = re.compile(r"\s*\^\s*(?:([-+]?\d+(?:\.\d+)?)|\(([-+]?\d+(?:\.\d+)?)(?:/(\d+))?\))")
_BARE_POWER = re.compile(r"[-+]?\d+(?!\.?\d)")
_SPACE, _TIMES, _DIVIDED = re.compile(r"\s*"), re.compile(r"[*.](?!\d)|\*"), re.compile("/")
_OPEN, _CLOSE = re.compile(r"\("), re.compile(r"\)")

_Powers = tuple[tuple[str, float], ...]
# Words and numbers as they are written, each with its power.
_Factors = list[tuple[str | float, float]]


@dataclass(frozen=True)
class Unit:
    """`ratios` has what cancelled out, which tells kg/kg from mol/mol."""

    scale: float
    powers: _Powers = ()
    ratios: frozenset[_Powers] = frozenset()


@lru_cache(maxsize=1024)
def parse(text: str) -> Unit | None:
    """The unit that a text means, or None if the text is not a product of powers."""
    if re.fullmatch(r"\(?0 ?- ?1\)?", text):  # ECMWF's spelling of a fraction
        return Unit(1.0)
    text = re.sub(r"(?i)(^|\s+)per\s+", "/", text.translate(_PLAIN).replace("**", "^"))
    reader = _Reader(_DEGREE.sub(_degrees, text))
    try:
        factors = reader.product()
        unit = _multiply(factors) if reader.is_finished() else None
    except (ValueError, ArithmeticError):
        return None
    return unit if unit and 0 < unit.scale < math.inf else None


def _degrees(match: re.Match[str]) -> str:
    """Make one word of "degrees C", and two of "degree days"."""
    after = match[1] or ""
    word = f"degree{after.lower()}"
    is_one_word = word in _SYMBOLS or (len(after) > 3 and word.removesuffix("s") in _SYMBOLS)
    return word if is_one_word else f"degree {after}"


class _Reader:
    """A slash divides by the next factor only, as in UDUNITS: kg/m2/s is kg m-2 s-1."""

    def __init__(self, text: str) -> None:
        self._text, self._place = text, 0

    def is_finished(self) -> bool:
        return self._place == len(self._text)

    def product(self) -> _Factors:
        factors: _Factors = []
        while self._take(_SPACE) and not (self.is_finished() or self._sees(_CLOSE)):
            sign = -1 if self._take(_DIVIDED) else 1
            factors += [(base, sign * power) for base, power in self._factor()]
            self._take(_SPACE)
            self._take(_TIMES)
        return factors

    def _factor(self) -> _Factors:
        self._take(_SPACE)
        if number := self._take(_NUMBER):
            factors: _Factors = [(float(number[0]), self._power(bare=number[0] == "10"))]
            self._take(_SPACE)
            if self._sees(_NUMBER):
                raise ValueError("digits in groups, as in 100 000")
            # A number belongs to the word after it: mm/12 h is per twelve hours.
            return factors + self._factor() if self._sees(_WORD) else factors
        if word := self._take(_WORD):
            return [(word[0], self._power())]
        if self._take(_OPEN) and (factors := self.product()) and self._take(_CLOSE):
            outer = self._power()
            return [(base, outer * power) for base, power in factors]
        raise ValueError("neither a number, a word nor a bracket")

    def _power(self, bare: bool = True) -> float:
        if power := self._take(_POWER):
            return float(power[1] or power[2]) / float(power[3] or 1)
        return float(power[0]) if bare and (power := self._take(_BARE_POWER)) else 1.0

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._place)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self._sees(pattern):
            self._place = match.end()
        return match


def _multiply(factors: _Factors) -> Unit:
    units = [(_of_word(b) if isinstance(b, str) else Unit(b), power) for b, power in factors]
    # Beside another unit, or raised to a power, a temperature is a difference of temperatures.
    is_compound = [power for unit, power in units if unit.powers] != [1]
    powers: defaultdict[str, float] = defaultdict(float)
    quantities: defaultdict[_Powers, float] = defaultdict(float)
    for unit, power in units:
        own = (("K", 1.0),) if is_compound and unit.powers == (("degC", 1),) else unit.powers
        quantities[own] += power
        for base, exponent in own:
            powers[base] += exponent * power
    ratios = {quantity for quantity, power in quantities.items() if quantity and not power}
    return Unit(
        float(f"{math.prod(unit.scale**power for unit, power in units):.15g}"),
        tuple(sorted((base, power) for base, power in powers.items() if power)),
        frozenset(ratios.union(*(unit.ratios for unit, _ in units))),
    )


def _of_word(word: str) -> Unit:
    lower = word.lower()
    singular = lower.removesuffix("s") if len(word) > 2 else lower
    if word == "kg" or word in _METRIC or word in _DEFINITIONS:
        return _of_symbol(word)
    # PA is a pascal in capitals, and no petaampere.
    if word != "PA" and (unit := _prefixed(word.removesuffix("s") if len(word) > 3 else word)):
        return unit
    if symbol := _SYMBOLS.get(lower) or _SYMBOLS.get(singular):
        return _prefixed(symbol) or _of_symbol(symbol)
    for name, scale in _PREFIXES.values():
        if singular.startswith(name) and _SYMBOLS.get(rest := singular[len(name) :]) in _METRIC:
            return _scaled(_SYMBOLS[rest], scale)
    if len(word) <= 3:
        return _of_symbol(word)
    return (_prefixed(singular) if word.isupper() else None) or _of_symbol(singular)


def _prefixed(word: str) -> Unit | None:
    for prefix, (_, scale) in _PREFIXES.items():
        if word.startswith(prefix) and word[len(prefix) :] in _METRIC:
            return _scaled(word[len(prefix) :], scale)
    return None


def _scaled(symbol: str, scale: float) -> Unit:
    unit = _of_symbol(symbol)
    return Unit(scale * unit.scale, unit.powers)


def _of_symbol(symbol: str) -> Unit:
    defined = parse(_DEFINITIONS[symbol]) if symbol in _DEFINITIONS else None
    return defined or Unit(1.0, ((symbol, 1.0),))
