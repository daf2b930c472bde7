"""Take expectations of functions that come from outside, and judge the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from forecastverify._checks import AccuracyWarning, InputError, warn
from forecastverify._numerics.arrays import Array, ArrayFunction, Shape, as_float64
from forecastverify._numerics.quadrature import Integral

NO_BREAKS = np.empty(0)

_WARN_ABOVE = 1e-8
_FAIL_ABOVE = 1e-3

_focus: ContextVar[Array] = ContextVar("focus", default=NO_BREAKS)


class IntegrationError(InputError):
    """An integral is too uncertain to be reported at all."""


@contextmanager
def focus_on(points: Array) -> Iterator[None]:
    """Say where a function of x is likely to peak or bend.

    A rule's integrand mostly does so at x = y, and a nested one at the outer node. A peak that is
    narrow beside the distribution would fall between the nodes without this hint.
    """
    token = _focus.set(np.asarray(points)[None])
    try:
        yield
    finally:
        _focus.reset(token)


def current_focus(shape: Shape) -> Array:
    """The hinted points as a stack of breaks, if they belong with cases of this shape."""
    breaks = _focus.get()
    pairs = zip(breaks.shape[:0:-1], shape[::-1], strict=False)
    return breaks if all(a == b or 1 in (a, b) for a, b in pairs) else NO_BREAKS


def probe(function: ArrayFunction, sample: Array) -> tuple[ArrayFunction, Shape]:
    """Learn from one call what shape a function broadcasts to, and hold it to that shape.

    The function may close over arrays of more axes than the law has, such as the observations or
    the nodes of an enclosing expectation, and new nodes must stand in front of all of them.
    """
    shape = np.broadcast_shapes(sample.shape, np.shape(function(sample)))

    def elementwise(stack: Array) -> Array:
        values = as_float64(function(stack))
        try:
            return np.broadcast_to(values, (len(stack), *shape))
        except ValueError:
            raise InputError(
                f"The function given to expect() turned shape {stack.shape} into {values.shape}. "
                "It must work elementwise, like lambda x: abs(x - y), without adding axes."
            ) from None

    return elementwise, shape


def trusted(integral: Integral) -> Array:
    """The value of an integral, with a warning or an error if it missed its tolerance."""
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(integral.error / integral.magnitude, posinf=1.0)
    worst = float(relative.max(initial=0.0))
    message = (
        f"Numerical integration reached a relative error of {worst:.0e}, not {_WARN_ABOVE:.0e}. "
        "The function may be noisy, have a pole or very many jumps, or have no expectation; "
        "or the spread may be too small for the location, which subtracting a constant mends."
    )
    if worst > _FAIL_ABOVE:
        raise IntegrationError(message)
    if worst > _WARN_ABOVE:
        warn(message, AccuracyWarning)
    return integral.value
