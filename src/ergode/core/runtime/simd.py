"""SIMD vectors for Numba kernels: a row of float32 as one value.

Kernels over a handful of states spend their time in loops too short for the compiler to vectorise. Here a
whole row is one LLVM vector with the arithmetic operators, so a formula over states is written as in NumPy
and runs as a few instructions on any processor.

`Rows` is a float32 matrix whose rows are padded to a power of two, seen through `packed` as one record a row.
The width is thus part of its type, and a kernel is compiled once for each width that it meets.

Use this only where a kernel is at least 1.5 times as fast as in plain Numba. A sweep of belief propagation
gains 2 to 8 times with AVX-512.

Numba's cache does not notice edits to this file: delete the ``__pycache__`` folders after one.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from ergode.core.types import Floats

Rows: TypeAlias = NDArray[np.void]

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLAGS = ("contract", "nnan", "nsz")


def width_for(columns: int) -> int:
    """The padded length of a row of `columns` values."""
    return max(8, 1 << (columns - 1).bit_length())


def empty(length: int, width: int, dtype: type[np.floating[Any]] = np.float32) -> Floats:
    """An unset padded matrix. It starts on a cache line, so that no row of a few states straddles two."""
    memory = np.empty(length * width + 16, dtype)
    skip = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[skip : skip + length * width].reshape(length, width)


def zeros(length: int, width: int, dtype: type[np.floating[Any]] = np.float32) -> Floats:
    rows = empty(length, width, dtype)
    rows.fill(0)
    return rows


def padded(values: Floats) -> Floats:
    """A float32 copy of a matrix, with its rows filled up with zeros to their padded length."""
    rows = zeros(len(values), width_for(values.shape[1]))
    rows[:, : values.shape[1]] = values
    return rows


def packed(rows: Floats) -> Rows:
    """The view of a padded matrix that kernels take."""
    return rows.view(_record(rows.shape[1])).reshape(-1)


@cache
def _record(width: int) -> np.dtype[np.void]:
    return np.dtype([("row", np.float32, (width,))])


class Vector(types.Type):
    """Numba's type for a SIMD vector, which holds one row."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Vector({width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.width))


def _address(context: Any, builder: Any, signature: Any, args: Any, element: Any) -> Any:
    """A pointer to row ``args[1]`` of the array ``args[0]``, whose rows have the type `element`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, element.as_pointer()), [row])


def _shuffle(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(indices)), indices))


def _splat(builder: Any, value: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, width), None)
    return _shuffle(builder, builder.insert_element(empty, value, _INT(0)), [0] * width)


def _larger(builder: Any, a: Any, b: Any, flags: Any = _FLAGS) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b, flags=flags), a, b)


def _each_element(builder: Any, vector: Any, count: Any, body: Callable[[Any, Any], None]) -> None:
    """Emit ``body(index, value)`` for the first `count` elements."""
    if vector.type.count == 8:
        # Straight code with an exit after each element keeps the row in its register.
        end = builder.append_basic_block()
        for index in map(count.type, range(8)):
            more = builder.append_basic_block()
            builder.cbranch(builder.icmp_signed("<", index, count), more, end)
            builder.position_at_end(more)
            body(index, builder.extract_element(vector, index))
        builder.branch(end)
        builder.position_at_end(end)
        return
    slot = cgutils.alloca_once(builder, vector.type)
    builder.store(vector, slot)
    with cgutils.for_range(builder, count) as loop:
        values = builder.bitcast(slot, _FLOAT.as_pointer())
        value = builder.load(builder.gep(values, [loop.index]))
        # In a long row, an element at zero is worth a branch: it adds nothing.
        needed = (
            builder.fcmp_unordered("!=", value, _FLOAT(0)) if vector.type.count > 32 else cgutils.true_bit
        )
        with builder.if_then(needed):
            body(loop.index, value)


@intrinsic
def load(_: Any, matrix: Any, row: Any) -> Any:
    """``matrix[row]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return Vector(matrix.dtype.size // 4)(matrix, row), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, value: Any) -> Any:
    """``matrix[row] = value``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)

    return types.void(matrix, row, value), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Start to bring ``matrix[row]`` into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, ir.VectorType(_FLOAT, matrix.dtype.size // 4))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, matrix.dtype.size, 64):
            line = builder.gep(builder.bitcast(address, cgutils.voidptr_t), [_INT(offset)])
            builder.call(hint, [line, _INT(0), _INT(3), _INT(1)])

    return types.void(matrix, row), emit


@intrinsic
def full(_: Any, matrix: Any, value: Any) -> Any:
    """A row as wide as those of `matrix`, with `value` in every element."""
    width = matrix.dtype.size // 4

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _splat(builder, context.cast(builder, args[1], value, types.float32), width)

    return Vector(width)(matrix, value), emit


@intrinsic
def times(_: Any, matrix: Any, first: Any, vector: Any, count: Any) -> Any:
    """``vector[:count] @ matrix[first:first + count]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _address(context, builder, signature, args, args[2].type)
        result = cgutils.alloca_once_value(builder, ir.Constant(args[2].type, None))

        def add(index: Any, value: Any) -> None:
            row = builder.load(builder.gep(rows, [index]), align=4)
            term = builder.fmul(row, _splat(builder, value, vector.width), flags=_FLAGS)
            builder.store(builder.fadd(builder.load(result), term, flags=_FLAGS), result)

        _each_element(builder, args[2], args[3], add)
        return builder.load(result)

    return vector(matrix, first, vector, types.intp), emit


@intrinsic
def add_outer(_: Any, sums: Any, first: Any, left: Any, right: Any, count: Any) -> Any:
    """``sums[first:first + count] += outer(left[:count], right)`` for a padded float64 matrix."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        wide = builder.fpext(args[3], ir.VectorType(ir.DoubleType(), right.width))
        rows = _address(context, builder, signature, args, wide.type)

        def add(index: Any, value: Any) -> None:
            scale = _splat(builder, builder.fpext(value, ir.DoubleType()), right.width)
            row, term = builder.gep(rows, [index]), builder.fmul(wide, scale, flags=_FLAGS)
            builder.store(builder.fadd(builder.load(row, align=8), term, flags=_FLAGS), row, align=8)

        _each_element(builder, args[2], args[4], add)

    return types.void(sums, first, left, right, types.intp), emit


def _reduction(combine: Any) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            while (half := value.type.count // 2) > 0:
                halves = (_shuffle(builder, value, list(range(at, at + half))) for at in (0, half))
                value = combine(builder, *halves, flags=_FLAGS)
            return builder.extract_element(value, _INT(0))

        return types.float32(vector), emit

    return intrinsic(reduce)


def _elementwise(combine: Any) -> Any:
    def apply(_: Any, vector: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            second = args[1]
            if not isinstance(other, Vector):
                second = _splat(builder, context.cast(builder, second, other, types.float32), vector.width)
            return combine(builder, args[0], second, flags=_FLAGS)

        return vector(vector, other), emit

    return intrinsic(apply)


def _define(symbol: Any, combine: Any) -> None:
    apply = _elementwise(combine)

    @overload(symbol, inline="always")
    def _(vector, other):  # type: ignore[no-untyped-def]
        return (lambda vector, other: apply(vector, other)) if isinstance(vector, Vector) else None


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)
maximum = _elementwise(_larger)
# The left operand is a row; the right one is a row or a number.
_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Horner's rule, with the constant term first."""
    value = ir.Constant(x.type, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = builder.fmul(value, x, flags=_FLAGS)
        value = builder.fadd(value, ir.Constant(x.type, coefficient), flags=_FLAGS)
    return value


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """The exponential of values from -87 to 0: a power of two times a Taylor series of the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, whole = args[0], ir.VectorType(_INT, vector.width)
        power = builder.fptosi(_polynomial(builder, x, [-0.5, 1 / np.log(2)]), whole)
        rest = builder.fadd(x, _polynomial(builder, builder.sitofp(power, x.type), [0.0, -np.log(2)]))
        series = _polynomial(builder, rest, [1.0, *(1 / np.cumprod(np.arange(1.0, 8.0)))])
        bits = builder.shl(builder.add(power, ir.Constant(whole, 127)), ir.Constant(whole, 23))
        return builder.fmul(series, builder.bitcast(bits, x.type))

    return vector(vector), emit


@intrinsic
def log(_: Any, vector: Any) -> Any:
    """The logarithm of positive normal values: their exponent plus the artanh series of a mantissa near 1."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real, whole = args[0].type, ir.VectorType(_INT, vector.width)
        bits, shift = builder.bitcast(args[0], whole), ir.Constant(whole, 23)
        root_half = ir.Constant(whole, int(np.float32(0.5**0.5).view(np.int32)))
        power = builder.ashr(builder.sub(bits, root_half), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(power, shift)), real)
        one = ir.Constant(real, 1.0)
        z = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        series = builder.fmul(z, _polynomial(builder, builder.fmul(z, z), [2.0, 2 / 3, 2 / 5, 2 / 7]))
        return builder.fadd(series, _polynomial(builder, builder.sitofp(power, real), [0.0, np.log(2)]))

    return vector(vector), emit
