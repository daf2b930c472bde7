"""A number type that holds one float64 for each of eight cases, in vector registers.

A sum over members in this type reads like one for a single case, and takes as few instructions.
The compiler would not find that in a plain loop. A comparison gives 1 where it holds, and 0
elsewhere. With numba's compiler turned off, the type is a NumPy array.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from forecastverify._numerics.arrays import Array

LANES = 8
# A loop that only reads keeps up with memory if it prefetches this many elements ahead.
AHEAD = 2048
Lanes: TypeAlias = Array

_Function = TypeVar("_Function", bound=Callable[..., Any])
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZEROS, _ONES = _VECTOR([0.0] * LANES), _VECTOR([1.0] * LANES)


class _LanesType(numba.types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def compiled_as(generate: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """A kernel calls the intrinsic that `generate` defines. Without the compiler, this runs."""

    def choose(plain: _Function) -> _Function:
        return plain if numba.config.DISABLE_JIT else cast(_Function, intrinsic(generate))

    return choose


def vector_at(
    context: Any, builder: Any, kind: Any, array: Any, offset: Any, width: int = LANES
) -> Any:
    """A pointer to `width` elements of a contiguous array, from the flat index `offset`."""
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _lanewise(
    emit: Callable[..., Any], context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    """`emit` on vectors, among which a plain number is repeated in every lane."""

    def as_vector(kind: Any, value: Any) -> Any:
        if kind == _LANES:
            return value
        number = context.cast(builder, value, kind, numba.float64)
        first = builder.insert_element(_ZEROS, number, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return emit(builder, *map(as_vector, signature.args, values))


def _overload(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    number = numba.types.Number
    for kinds in ((_LanesType, _LanesType), (_LanesType, number), (number, _LanesType)):
        lower_builtin(operation, *kinds)(partial(_lanewise, emit))


def _compared(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(symbol, a, b), _ONES, _ZEROS)


def _select(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("!=", condition, _ZEROS), a, b)


def emit_smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def emit_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _absolute(builder: Any, x: Any) -> Any:
    bits = ir.VectorType(ir.IntType(64), LANES)
    return builder.bitcast(
        builder.and_(builder.bitcast(x, bits), bits([2**63 - 1] * LANES)), _VECTOR
    )


def _narrow(builder: Any, x: Any) -> Any:
    return builder.fpext(builder.fptrunc(x, ir.VectorType(ir.FloatType(), LANES)), _VECTOR)


_overload(operator.add, ir.IRBuilder.fadd)
_overload(operator.iadd, ir.IRBuilder.fadd)
_overload(operator.sub, ir.IRBuilder.fsub)
_overload(operator.mul, ir.IRBuilder.fmul)
_overload(operator.truediv, ir.IRBuilder.fdiv)
_overload(operator.lt, partial(_compared, "<"))
_overload(operator.eq, partial(_compared, "=="))
_overload(operator.gt, partial(_compared, ">"))


@compiled_as(lambda _, x: (_LANES(x), partial(_lanewise, lambda _, x: x)))
def repeated(x: float) -> Lanes:
    return np.full(LANES, float(x))


@compiled_as(lambda _, c, a, b: (_LANES(c, a, b), partial(_lanewise, _select)))
def where(condition: Lanes, a: Lanes | float, b: Lanes | float) -> Lanes:
    return np.where(condition, a, b)


@compiled_as(lambda _, a, b: (_LANES(a, b), partial(_lanewise, emit_smaller)))
def smaller(a: Lanes, b: Lanes | float) -> Lanes:
    """Like `larger`, this gives b if either is NaN, and is one instruction."""
    return np.where(a < b, a, b)


@compiled_as(lambda _, a, b: (_LANES(a, b), partial(_lanewise, emit_larger)))
def larger(a: Lanes, b: Lanes | float) -> Lanes:
    return np.where(a > b, a, b)


@compiled_as(lambda _, x: (_LANES(x), partial(_lanewise, _absolute)))
def absolute(x: Lanes) -> Lanes:
    return np.abs(x)


@compiled_as(lambda _, x: (_LANES(x), partial(_lanewise, _narrow)))
def as_float32(x: Lanes) -> Lanes:
    return x.astype(np.float32).astype(float)


def _count(builder: Any, condition: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("!=", condition, _ZEROS), ir.IntType(LANES))
    return builder.ctpop(builder.zext(bits, ir.IntType(64)))


@compiled_as(lambda _, condition: (numba.int64(condition), partial(_lanewise, _count)))
def count(condition: Lanes) -> int:
    return int(np.count_nonzero(condition))


def _sum(builder: Any, x: Any) -> Any:
    terms = [builder.extract_element(x, cgutils.int32_t(lane)) for lane in range(LANES)]
    while len(terms) > 1:
        terms = [builder.fadd(a, b) for a, b in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]


@compiled_as(lambda _, x: (numba.float64(x), partial(_lanewise, _sum)))
def sum_of_lanes(x: Lanes) -> float:
    """In pairs, as NumPy sums eight values."""
    return x.sum()


def _generate_load(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offset = builder.mul(values[1], cgutils.intp_t(LANES))
        place = vector_at(context, builder, array, values[0], offset)
        return builder.fpext(builder.load(place, align=4), _VECTOR)

    return _LANES(array, numba.intp), generate


def _generate_store(typing_context: Any, array: Any, row: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offset = builder.mul(values[1], cgutils.intp_t(LANES))
        place = vector_at(context, builder, array, values[0], offset)
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        builder.store(builder.fptrunc(values[2], stored), place, align=4)
        return context.get_dummy_value()

    return numba.void(array, numba.intp, x), generate


@compiled_as(_generate_load)
def load(array: Array, row: int) -> Lanes:
    """From a contiguous array of floats, seen as rows of `LANES`."""
    return array.reshape(-1)[row * LANES :][:LANES].astype(float)


@compiled_as(_generate_store)
def store(array: Array, row: int, x: Lanes) -> None:
    array.reshape(-1)[row * LANES :][:LANES] = x


def _generate_prefetch(typing_context: Any, memory: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            vector_at(context, builder, memory, *arguments), cgutils.voidptr_t
        )
        flags = [cgutils.int32_t(flag) for flag in (0, 2, 1)]  # to read, into level 2, as data
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(f.type for f in flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(prefetch, [address, *flags])
        return context.get_dummy_value()

    return numba.void(memory, numba.intp), generate


@compiled_as(_generate_prefetch)
def prefetch(memory: Array, index: int) -> None:
    """Ask for an element to be brought into the cache. An index past the end does no harm."""
