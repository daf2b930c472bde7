"""The usual names of columns, dimensions and variables."""

import re
from collections.abc import Collection, Iterable

from forecastverify._checks import InputError, show_some
from forecastverify._labels.names import LATITUDE as LATITUDE
from forecastverify._labels.names import LONGITUDE as LONGITUDE
from forecastverify._labels.names import among as among
from forecastverify._labels.names import bare as bare
from forecastverify._labels.names import first_of as first_of
from forecastverify._labels.names import tidy as tidy
from forecastverify._labels.names import unit_in as unit_in
from forecastverify._labels.names import vocabulary as _vocabulary
from forecastverify._labels.names import without_unit as without_unit
from forecastverify._labels.times import LEAD as LEAD
from forecastverify._labels.times import START as START
from forecastverify._labels.times import TIME as TIME
from forecastverify._labels.times import VALID as VALID

# Within each, the earlier name is preferred.
MODEL = _vocabulary("model model_id model_name model_abbr forecaster")
OBS = _vocabulary(
    "observed observation observations obs oracle_value true_value y_true truth actual actuals "
    "observed_value outcome realized realised y"
)
PROBABILITY = _vocabulary("probability probabilities prob proba y_prob chance pop p")
VALUE = _vocabulary("predicted prediction forecast fcst pred y_pred yhat value")
POINT = _vocabulary("point point_forecast mean median")
MEMBER = _vocabulary(
    "member realization realisation ensemble_member member_id sample_id number sample draw "
    "ensemble ens simulation"
)
LEVEL = _vocabulary("quantile quantile_level quantiles percentile tau")
CATEGORY = _vocabulary("category predicted_label class tercile")
PARAMETER = _vocabulary("parameter param")
THRESHOLD = _vocabulary("threshold")
FAMILY = _vocabulary("family distribution")

PLACE = _vocabulary(
    "location location_id station station_id site site_id fips zip zone region area country "
    "state city id unique_id series case"
)
TARGET = _vocabulary("target target_type target_variable variable scenario scenario_id age_group")
POSITION = _vocabulary("x y level height depth altitude elevation")

# Columns that tell cases apart. One that the others determine is a coordinate, the last first.
OF_CASES = (*PLACE, *TARGET, *THRESHOLD, *START, *LEAD, *TIME, *VALID, *LATITUDE, *LONGITUDE)
OF_CASES += POSITION
# Forecasts and observations may each use a different name from one of these.
SYNONYMS = (PLACE, LATITUDE, LONGITUDE, START, LEAD)
USUAL = frozenset(
    (*MODEL, *OBS, *PROBABILITY, *VALUE, *POINT, *MEMBER, *LEVEL, *CATEGORY, *PARAMETER, *OF_CASES)
)


def of_observations(names: Collection[str]) -> list[str]:
    """The likeliest names for the observations. If there are several, the user must choose."""
    prefixed = [name for name in names if re.match(r"(obs|observed|actual|rlz)_", tidy(name))]
    prefixed = [name for name in prefixed if not re.search("date|time", tidy(name))]
    # Beside an x, a y is as likely a place.
    usual = [name for name in among(names, OBS) if not (name == "y" and "x" in names)]
    return [name for name in usual if bare(name) not in ("y", "outcome")] or usual[:1] or prefixed


def lookup(patterns: Iterable[str], names: Collection[str], option: str, owner: str) -> list[str]:
    """The names that an option asks for, in its order."""
    found: list[str] = []
    for pattern in patterns:
        wildcards = ".*".join(map(re.escape, tidy(pattern).split("*")))
        matches = [name for name in names if name == pattern] or [
            name for name in names if re.fullmatch(wildcards, tidy(name))
        ]
        if not matches:
            raise InputError(
                f"{option}={pattern!r} names nothing in {owner}, which has "
                f"{show_some(names, 24)}. Name one of those."
            )
        found += matches
    return list(dict.fromkeys(found))
