"""A vector of `LANES` doubles that kernels handle as one value, with `+ - * /` and these functions.

LLVM maps it to whatever vector registers the processor has. Each lane is computed as written, so
sums keep their order and need no `fastmath`. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from posterity.methods.doublethink.kernels.compiler import instruction
from posterity.methods.doublethink.kernels.records import LANES

Lanes: TypeAlias = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    pass


_LANES_TYPE = _LanesType("Lanes")
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_DOUBLES))


def _spread(builder: Any, value: Any) -> Any:
    """Return a vector as it is, and a single number in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, LANES)(None)
    first = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, LANES)(None))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    form = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", fnty=form), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _lanewise(build: Callable[..., Any], *argument_types: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *(_spread(builder, argument) for argument in arguments))

    return _LANES_TYPE(*argument_types), emit


def _define_operator(operation: Any, build: Callable[..., Any]) -> None:
    @instruction
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        return _lanewise(build, left, right)

    @overload(operation)
    def _(left: Any, right: Any) -> Any:
        if _LANES_TYPE not in (left, right):
            return None

        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@instruction
def filled(typing_context: Any, number: Any) -> Any:
    """Return a float in every lane."""
    return _lanewise(lambda builder, lanes: lanes, number)


@instruction
def load(typing_context: Any, array: Any, first: Any) -> Any:
    """Return consecutive elements of a contiguous array, counted as if it were flat."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _DOUBLES), align=8)

    return _LANES_TYPE(array, types.int64), emit


@instruction
def store(typing_context: Any, array: Any, first: Any, lanes: Any) -> Any:
    """Undo `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _DOUBLES)
        builder.store(arguments[2], address, align=8)

    return types.void(array, types.int64, lanes), emit


@instruction
def multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`, in one instruction where the processor has it."""
    name = f"fmuladd.v{LANES}f64"
    return _lanewise(lambda builder, *terms: _call(builder, name, *terms), left, right, addend)


@instruction
def if_less(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where `left < right`, and `otherwise` in the rest."""

    def build(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _lanewise(build, left, right, then, otherwise)


@instruction
def if_set(typing_context: Any, word: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes whose bit is set, counting from a word's lowest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(LANES))
        mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, *(_spread(builder, lanes) for lanes in arguments[1:]))

    return _LANES_TYPE(types.uint64, then, otherwise), emit


@instruction
def as_exponent(typing_context: Any, lanes: Any) -> Any:
    """Return the floats whose exponent fields are the lowest bits of these floats."""

    def build(builder: Any, lanes: Any) -> Any:
        shifted = builder.shl(builder.bitcast(lanes, _WORDS), _WORDS([52] * LANES))
        return builder.bitcast(shifted, _DOUBLES)

    return _lanewise(build, lanes)


def _folding(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts, width = arguments[0], LANES
        while width := width // 2:
            places = ir.VectorType(_INDEX, width)
            halves = [places(list(range(first, first + width))) for first in (0, width)]
            parts = combine(builder, *(builder.shuffle_vector(parts, parts, at) for at in halves))
        return builder.extract_element(parts, _INDEX(0))

    return types.float64(_LANES_TYPE), emit


@instruction
def total(typing_context: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""
    return _folding(ir.IRBuilder.fadd)


@instruction
def total_product(typing_context: Any, lanes: Any) -> Any:
    """Return the product of the lanes."""
    return _folding(ir.IRBuilder.fmul)


@instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading an element into the cache. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=form)
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # read, to L2, as data

    return types.void(array, types.int64), emit
