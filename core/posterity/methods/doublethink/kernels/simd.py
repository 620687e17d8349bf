"""A vector of doubles that kernels handle as one value, with `+ - * /` and these functions.

LLVM maps it to whatever vector registers the processor has. Each lane is computed as written, so
sums keep their order and need no `fastmath`. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from posterity.methods.doublethink.kernels.compiler import instruction
from posterity.methods.doublethink.kernels.records import FEW, LANES

Lanes: TypeAlias = Any

_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width


def _doubles(width: int) -> Any:
    return ir.VectorType(ir.DoubleType(), width)


register_model(_LanesType)(
    lambda manager, lanes: models.PrimitiveModel(manager, lanes, _doubles(lanes.width))  # type: ignore[no-untyped-call]
)


def _spread(builder: Any, value: Any, width: int) -> Any:
    """Return a vector as it is, and a single number in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = _doubles(width)(None)
    first = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, width)(None))


def _lanes_from(first: int, width: int) -> Any:
    return ir.VectorType(_INDEX, width)(list(range(first, first + width)))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    form = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", fnty=form), arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _lanewise(build: Callable[..., Any], *argument_types: Any, width: int = LANES) -> Any:
    width = next((one.width for one in argument_types if isinstance(one, _LanesType)), width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *(_spread(builder, argument, width) for argument in arguments))

    return _LanesType(width)(*argument_types), emit


def _define_operator(operation: Any, build: Callable[..., Any]) -> None:
    @instruction
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        return _lanewise(build, left, right)

    @overload(operation)
    def _(left: Any, right: Any) -> Any:
        if not (isinstance(left, _LanesType) or isinstance(right, _LanesType)):
            return None

        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _sources(width: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    @instruction
    def filled(typing_context: Any, number: Any) -> Any:
        """Return a float in every lane."""
        return _lanewise(lambda builder, lanes: lanes, number, width=width)

    @instruction
    def load(typing_context: Any, array: Any, first: Any) -> Any:
        """Return consecutive elements of a contiguous array, counted as if it were flat."""

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments, _doubles(width))
            return builder.load(address, align=8)

        return _LanesType(width)(array, types.int64), emit

    return filled, load


filled, load = _sources(LANES)
few_filled, load_few = _sources(FEW)


@instruction
def store(typing_context: Any, array: Any, first: Any, lanes: Any) -> Any:
    """Undo `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _doubles(lanes.width))
        builder.store(arguments[2], address, align=8)

    return types.void(array, types.int64, lanes), emit


@instruction
def multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`, in one instruction where the processor has it."""

    def build(builder: Any, *terms: Any) -> Any:
        return _call(builder, f"fmuladd.v{terms[0].type.count}f64", *terms)

    return _lanewise(build, left, right, addend)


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
        return builder.select(mask, *(_spread(builder, lanes, LANES) for lanes in arguments[1:]))

    return _LanesType(LANES)(types.uint64, then, otherwise), emit


@instruction
def as_exponent(typing_context: Any, lanes: Any) -> Any:
    """Return the floats whose exponent fields are the lowest bits of these floats."""

    def build(builder: Any, lanes: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), lanes.type.count)
        shifted = builder.shl(builder.bitcast(lanes, words), words([52] * words.count))
        return builder.bitcast(shifted, lanes.type)

    return _lanewise(build, lanes)


def _folding(combine: Callable[..., Any], lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts, width = arguments[0], lanes.width
        while width := width // 2:
            halves = _lanes_from(0, width), _lanes_from(width, width)
            parts = combine(builder, *(builder.shuffle_vector(parts, parts, at) for at in halves))
        return builder.extract_element(parts, _INDEX(0))

    return types.float64(lanes), emit


@instruction
def total(typing_context: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""
    return _folding(ir.IRBuilder.fadd, lanes)


@instruction
def total_product(typing_context: Any, lanes: Any) -> Any:
    """Return the product of the lanes."""
    return _folding(ir.IRBuilder.fmul, lanes)


@instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading an element into the cache. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=form)
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])  # read, to L2, as data

    return types.void(array, types.int64), emit
