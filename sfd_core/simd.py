"""SIMD for numba kernels: a vector of sixteen floats as one value.

LLVM maps it to whatever vector registers the processor has. Left alone, it does not vectorise
loops as short as those of these kernels. An operand may be a scalar, which is repeated in
every lane; mixed precisions give the wider one. Nothing here checks bounds.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # untyped: callers leave out the first argument
WIDTH = 16
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ["contract"]  # a product and a sum may fuse, but nothing is reordered
# A polynomial for 2**x on ±1/2, highest power first, with a relative error under 1e-7.
_POWER_OF_TWO = (1.32647273e-3, 9.67151305e-3, 5.55073375e-2, 0.240222421, 0.693146978, 1.0)


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, simd: Vector) -> None:
        element = manager.lookup(simd.dtype).get_value_type()
        super().__init__(manager, simd, ir.VectorType(element, WIDTH))


def _elementwise(emit: Callable[..., Any], *operands: Any) -> Any:
    """The signature and the code of `emit`, with its operands brought to one vector type."""
    simd = Vector(max((x.dtype for x in operands if isinstance(x, Vector)), default=operands[0]))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(simd)

        def convert(value: Any, source: Any) -> Any:
            if isinstance(source, Vector):
                return builder.fpext(value, vector)
            scalar = context.cast(builder, value, source, simd.dtype)
            first = builder.insert_element(vector(None), scalar, _INTEGERS.element(0))
            return builder.shuffle_vector(first, first, _INTEGERS(None))

        return emit(builder, *map(convert, values, operands, strict=True))

    return simd(*operands), generate


@intrinsic
def broadcast(_: Any, x: Any) -> Any:
    return _elementwise(lambda _, x: x, x)


@intrinsic
def add(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(lambda builder, x, y: builder.fadd(x, y, flags=_FUSE), x, y)


@intrinsic
def subtract(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(lambda builder, x, y: builder.fsub(x, y, flags=_FUSE), x, y)


@intrinsic
def multiply(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(lambda builder, x, y: builder.fmul(x, y, flags=_FUSE), x, y)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return _elementwise(
        lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y), x, y
    )


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    """|x| of a single-precision vector."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.and_(builder.bitcast(x, _INTEGERS), _INTEGERS(0x7FFFFFFF))
        return builder.bitcast(bits, x.type)

    return _elementwise(emit, x)


@intrinsic
def exp_negative(_: Any, x: Any) -> Any:
    """exp(-x) of a single-precision vector, for x from 0; it levels off at exp(-40)."""

    def emit(builder: Any, x: Any) -> Any:
        constant, signature = x.type, ir.FunctionType(x.type, [x.type] * 3)
        fused = builder.module.declare_intrinsic(f"llvm.fmuladd.v{WIDTH}f32", fnty=signature)
        x = builder.select(builder.fcmp_ordered("<", x, constant(40.0)), x, constant(40.0))
        # exp(-x) is 2**(whole + rest). Adding the shifter rounds the power, and leaves the whole
        # part in the lowest bits, as the exponent of a float.
        slope, shifter = constant(-math.log2(math.e)), constant(1.5 * 2**23 + 127)
        shifted = builder.call(fused, [x, slope, shifter])
        rest = builder.call(fused, [x, slope, builder.fsub(shifter, shifted, flags=_FUSE)])
        result = constant(_POWER_OF_TWO[0])
        for coefficient in _POWER_OF_TWO[1:]:
            result = builder.call(fused, [result, rest, constant(coefficient)])
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(23))
        return builder.fmul(result, builder.bitcast(exponent, x.type), flags=_FUSE)

    return _elementwise(emit, x)


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes: the vector's halves are added until one lane is left."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = values[0]
        while half := result.type.count // 2:
            places = ir.VectorType(_INTEGERS.element, half)
            lanes = places([*range(half)]), places([*range(half, 2 * half)])
            result = builder.fadd(*(builder.shuffle_vector(result, result, at) for at in lanes))
        return builder.extract_element(result, _INTEGERS.element(0))

    return x.dtype(x), generate


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    start = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
    return builder.bitcast(start, context.get_value_type(Vector(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + WIDTH]` of a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values), align=1)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, x: Any) -> Any:
    """Writes the vector to where `load` reads them."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), generate
