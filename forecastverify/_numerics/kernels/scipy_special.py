"""SciPy's special functions, for kernels to call."""

from collections.abc import Callable

import llvmlite.binding
import numba
import scipy.special
from numba.extending import get_cython_function_address, overload
from scipy.special import cython_special


def special(name: str) -> Callable[..., float]:
    """The function of this name on doubles. A kernel finds it by a symbol, and so can be cached."""
    ufunc = getattr(scipy.special, name)
    # Cython exports a function of several types once for each, under a numbered name.
    doubles = f'"double ({"double, " * ufunc.nin}'
    exported = next(
        key
        for key, capsule in cython_special.__pyx_capi__.items()
        if key in (name, f"__pyx_fuse_0{name}", f"__pyx_fuse_1{name}") and doubles in repr(capsule)
    )
    symbol = f"forecastverify_{name}"
    address = get_cython_function_address(cython_special.__name__, exported)
    llvmlite.binding.add_symbol(symbol, address)
    signature = numba.float64(*[numba.float64] * ufunc.nin, numba.intc)
    external = numba.types.ExternalFunction(symbol, signature)

    def function(*arguments: float) -> float:
        return ufunc(*arguments)

    overload(function, strict=False)(lambda *_: lambda *arguments: external(*arguments, 0))
    return function
