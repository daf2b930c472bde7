"""How kernels are compiled. Importing this module imports numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function, **options: Any) -> _Function:
    options.update(nogil=True, error_model="numpy")
    try:
        return cast(_Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no folder is writable, so compile once in each process
        return cast(_Function, numba.njit(function, **options))


def compiled_sum(function: _Function) -> _Function:
    """For a loop whose sum may be taken in any order, which lets the compiler vectorise it."""
    return compiled(function, fastmath={"reassoc", "contract"})
