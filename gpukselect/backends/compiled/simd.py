"""Values that stay in the processor's vector registers, for use inside Numba kernels.

Numba vectorises one loop at a time and goes through memory between them. A `Vector` is an LLVM
vector, which any processor runs on as many of its own registers as that takes. It has +, −, ×,
<, <= and !=, with another vector or a number on the right. Arrays are C-ordered, and nothing checks
their bounds.

Numba has no public name for an array item's address or for the processor's features. This file
takes them from `numba.core`, which is why pyproject.toml caps Numba's version.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

from . import interpreted
from .interpreted import SPAN
from .jit import INTERPRETED

# A long vector holds one value from each of many rows. Five of them must fit in the registers.
_FEATURES = vars(config)["CPU_FEATURES"]  # None, unless Numba is told to target another processor
_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
_LONG_BITS = 2048 if _AVX512 else 512
_INDEX = ir.IntType(32)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Callers leave out the first argument, which Numba supplies."""
    if INTERPRETED:
        return getattr(interpreted, definition.__name__)
    return extending.intrinsic(definition)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _long(array: Any) -> Vector:
    return Vector(array.dtype, _LONG_BITS // array.dtype.bitwidth)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(order))


def _as(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """A number in every lane, or a vector of floats in another type."""
    kind = context.get_value_type(wanted)
    if not isinstance(given, Vector):
        number = context.cast(builder, value, given, wanted.dtype)
        first = builder.insert_element(kind(None), number, _INDEX(0))
        return _shuffle(builder, first, first, [0] * wanted.count)
    if isinstance(wanted.dtype, types.Integer):
        return builder.trunc(builder.fptosi(value, ir.VectorType(_INDEX, wanted.count)), kind)
    cast = builder.fpext if wanted.dtype.bitwidth > given.dtype.bitwidth else builder.fptrunc
    return cast(value, kind)


def _address(context: Any, builder: Any, kinds: Any, values: Any, vector: Vector) -> Any:
    """Of array[i, j], given those three."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[at], kinds[at], types.intp) for at in (1, 2)]
    item = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(item, context.get_value_type(vector).as_pointer())


def _call(builder: Any, name: str, result: Any, vector: Vector, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{vector.count}f{vector.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    @type_callable(function)
    def typed(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, Vector):
                return Vector(types.boolean, left.count) if compares else left
            return None

        return typer

    @lower_builtin(function, Vector, types.Any)
    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        other = values[1] if left == right else _as(context, builder, values[1], right, left)
        return emit(builder, values[0], other)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.isub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.ne, lambda builder, a, b: builder.fcmp_ordered("!=", a, b), compares=True)
_define(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args, values, signature.return_type)
    return builder.load(address, align=1)


@intrinsic
def span(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """array[i, j : j + SPAN]"""
    return Vector(array.dtype, SPAN)(array, i, j), _load


@intrinsic
def lanes(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """array[i, j : j + lane_count(array)]"""
    return _long(array)(array, i, j), _load


@intrinsic
def item(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """array[i, j], without Numba's test for negative indices, for loops over vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values, Vector(array.dtype, 1))
        return builder.extract_element(builder.load(address, align=1), _INDEX(0))

    return array.dtype(array, i, j), emit


@intrinsic
def lane_count(typing: Any, array: Any) -> Any:
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, _long(array).count
    )


@intrinsic
def filled(typing: Any, array: Any, number: Any) -> Any:
    """A long vector of the array's type, with the number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as(context, builder, values[1], number, signature.return_type)

    return _long(array)(array, number), emit


@intrinsic
def last_span(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """array[i, j:], and then zeros. It reads nothing past the row's end."""
    vector = Vector(array.dtype, SPAN)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = builder.extract_value(
            context.make_array(array)(context, builder, values[0]).shape, 1
        )
        left = builder.sub(width, context.cast(builder, values[2], j, types.intp))
        left = _as(context, builder, left, types.intp, Vector(types.int32, SPAN))
        mask = builder.icmp_signed(">", left, left.type(list(range(SPAN))))
        address = _address(context, builder, signature.args, values, vector)
        kind = context.get_value_type(vector)
        return _call(builder, "masked.load", kind, vector, address, _INDEX(1), mask, kind(None))

    return vector(array, i, j), emit


@intrinsic
def store(typing: Any, array: Any, i: Any, j: Any, vector: Any) -> Any:
    """Write from array[i, j] on, in the array's type."""
    stored = Vector(array.dtype, vector.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, stored)
        builder.store(_as(context, builder, values[3], vector, stored), address, align=1)

    return types.void(array, i, j, vector), emit


@intrinsic
def widened(typing: Any, vector: Any) -> Any:
    """In float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as(context, builder, values[0], vector, signature.return_type)

    return Vector(types.float64, vector.count)(vector), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` may be a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], _as(context, builder, values[1], chosen, other), values[2])

    return other(mask, chosen, other), emit


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", values[0].type, vector, *values)

    return vector(vector), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type.element
        return _call(builder, "vector.reduce.fadd", kind, vector, kind(-0.0), *values)

    return vector.dtype(vector), emit


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(typing: Any, number: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""
    return number(number), lambda _, builder, __, values: builder.cttz(*values, cgutils.true_bit)


@intrinsic
def transpose(typing: Any, source: Any, i: Any, j: Any, target: Any, p: Any, q: Any) -> Any:
    """Write the square of side SPAN at source[i, j], transposed, at target[p, q]."""
    vector = Vector(source.dtype, SPAN)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def addresses(at: int) -> list[Any]:
            kinds, (array, row, column) = signature.args[at : at + 3], values[at : at + 3]
            rows = (builder.add(row, row.type(step)) for step in range(SPAN))
            return [_address(context, builder, kinds, (array, r, column), vector) for r in rows]

        # Each round interleaves the upper rows with the lower, which turns the index by one bit.
        rows, half = [builder.load(address, align=1) for address in addresses(0)], SPAN // 2
        zipped = [at // 2 + at % 2 * SPAN for at in range(2 * SPAN)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffle(builder, upper, lower, order)
                for upper, lower in zip(rows[:half], rows[half:], strict=True)
                for order in (zipped[:SPAN], zipped[SPAN:])
            ]
        for row, address in zip(rows, addresses(3), strict=True):
            builder.store(row, address, align=1)

    return types.void(source, i, j, target, p, q), emit


@intrinsic
def prefetch(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """Start to bring array[i, j] into the cache. It need not exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, Vector(array.dtype, 1))
        arguments = builder.bitcast(address, cgutils.voidptr_t), _INDEX(0), _INDEX(2), _INDEX(1)
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), arguments
        )

    return types.void(array, i, j), emit
