"""The one front end to minimisation. Every search returns a `Minimum`.

=====================  ===================================================================
`minimise`             a few parameters of about unit scale, without derivatives
`minimise_penalised`   parameters of any scale and an L1 penalty; says why it failed
`minimise_scalar`      one number
`minimise_on_simplex`  a vector of probabilities
`minimise_linear`      a linear cost under linear constraints
=====================  ===================================================================
"""

from forecastverify._numerics.optimise._descent import minimise_penalised
from forecastverify._numerics.optimise._minimum import Minimum, is_better
from forecastverify._numerics.optimise._scipy import minimise, minimise_linear, minimise_scalar
from forecastverify._numerics.optimise._simplex import minimise_on_simplex, simplex_neighbours

__all__ = [
    "Minimum",
    "is_better",
    "minimise",
    "minimise_linear",
    "minimise_on_simplex",
    "minimise_penalised",
    "minimise_scalar",
    "simplex_neighbours",
]
