"""Units agree when they mean the same. The pairs follow the definitions of the SI."""

import pytest
import xarray as xr
from helpers import refused

import forecastverify as fv


def of(units, value=1.0):
    return xr.DataArray(value, attrs={"units": units})


def pairs(text):
    return [
        pair.strip().split(" ~ ") for pair in text.replace("\n", ";").split(";") if pair.strip()
    ]


SAME = pairs("""
    J kg-1 ~ m2 s-2; m**2 s**-2 ~ (m/s)^2; kg/(m2 s) ~ kg m-2 s-1; kg m⁻² s⁻¹ ~ kg.m-2.s-1
    Pa ~ N m-2; Pa ~ kg m-1 s-2; W m-2 ~ J/m2/s; W/(m^2) ~ kg s^(-3); N m ~ J; Hz ~ 1/s
    hPa ~ 100 Pa; mbar ~ hPa; MBAR ~ hectopascals; HPA ~ mb; PA ~ Pa; kPa ~ 10 hPa
    kWh ~ 3.6 MJ; kW h ~ kWh; megawatts ~ MW; L/m2 ~ mm; t ~ Mg; cm3 ~ mL; ha ~ 10000 m2
    mm/24h ~ mm/day; mm/(3 h) ~ mm/3hr; km/h ~ kph; kts ~ knots; KT ~ knot; in ~ 25.4 mm
    mmol ~ millimoles; µmol/L ~ mmol m-3; μg/m³ ~ ug m-3; MMOL ~ mmol; ppm ~ umol/mol
    1e-3 ~ g/kg; 10^-3 m ~ mm; 10-3 ~ 0.001; m3 m-3 ~ cm3/cm3; mol/mol ~ 1; (0 - 1) ~ fraction
    degC/day ~ K d-1; degC^2 ~ K2; °C m s-1 ~ K m/s; (degC) ~ Celsius; [m/s] ~ m s-1
    deg s-1 ~ degrees per second; degree_days ~ degree days; m^0.5 ~ m^(1/2)
    cases per 100000 ~ Cases/1e5; $/MWh ~ $ MWh-1; 1000 USD ~ 1e3 USD
    index, 2015=100 ~ index,  2015=100
    degrees Kelvins ~ K; days since 1970-1-1 ~ day since 1970-01-01T00:00:00Z
""")
DIFFERENT = pairs("""
    mmol ~ Mmol; mmols ~ Mmols; mbar ~ Mbar; mPa ~ MPa; mWh ~ MWh; mg ~ Mg; mM ~ mm; kN ~ kn; S ~ s
    mt ~ kg; kt ~ Gg; J kg-1 ~ m; W m-2 ~ J m-2; kg m-2 ~ mm; kg/(m2 s) ~ kg/m2 s; ms-1 ~ m s-1
    g/kg ~ kg/kg; g/kg ~ mmol/mol; kg/kg ~ m3/m3; kg kg-1 s-1 ~ mol mol-1 s-1; ppmv ~ mg/kg
    0.1 degC ~ 0.1 K; (degC) ~ K; degF/day ~ K/day; rad ~ degree; month ~ 30 days; 0 m ~ 0 s
    per 100 000 ~ per 200 000; 1 500 m ~ 500 m; 1-5 ~ 1-7; USD ~ EUR; log(mm) ~ mm; m) ~ m; (m ~ m
    1e999 m ~ 1e998 m; 10^999 ~ 10^998; days since 1970-01-01 ~ days since 1970-01-10
    hours since 2000-01-01 ~ hours since 2000-01-01 10:00
""")


@pytest.mark.parametrize(("first", "second"), SAME)
def test_the_same_unit(first, second):
    assert fv.score(fv.Point(of(first, 3.0)), of(second), "crps") == 2


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_different_units(first, second):
    with refused("The units differ"):
        fv.score(fv.Point(of(first)), of(second), "crps")


def test_a_plain_1_does_not_reconcile_two_ratios():
    with refused("'kg/kg'.*'mol/mol'"):
        fv.Mixture([fv.Point(of(units)) for units in ("1", "kg/kg", "mol/mol")])
