"""A law together with its family's parameters, for users' closed forms to read."""

from dataclasses import dataclass

from forecastverify._laws._base import Law
from forecastverify._numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Parametrised(Law):
    """It has no primitives of its own: a user's rule is shown those of `law`."""

    kind = "distribution"

    law: Law
    names: tuple[str, ...]
    values: tuple[Array, ...]

    def with_parameters(self) -> tuple[Law, dict[str, Array]]:
        return self.law, dict(zip(self.names, self.values, strict=True))
