"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# numba's cache notices a change to a kernel's own file, but not to those of the kernels it calls.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def compiled(function: _Function, **options: Any) -> _Function:
    options.update(nogil=True, error_model="numpy")
    function.__qualname__ += f"_{_SOURCES:x}"  # which names its file in the cache
    try:
        return cast(_Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no folder is writable, so compile once in each process
        return cast(_Function, numba.njit(function, **options))


def compiled_sum(function: _Function) -> _Function:
    """For a loop whose sum may be taken in any order, which lets the compiler vectorise it."""
    return compiled(function, fastmath={"reassoc", "contract"})


def compiled_part(function: _Function, **options: Any) -> _Function:
    """For a function that only kernels call. It is quicker to compile, and is cached with them."""
    options.update(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
    return cast(_Function, numba.njit(function, error_model="numpy", **options))


def compiled_loop(function: _Function) -> _Function:
    """For a part that makes no array, and so need count no references."""
    return compiled_part(function, _nrt=False)
