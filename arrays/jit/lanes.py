"""Explicit vectors for the few loops that set the speed.

LLVM leaves loops over complex arrays scalar, since it cannot prove that real and imaginary parts do not overlap, and
guards short real loops with checks that cost more than the loops. A `Lanes` value holds 64 bytes of numbers and
supports +, -, * and /, with another or with a number. LLVM maps it to the vector width of any processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

DOUBLES, SINGLES = 8, 16  # lanes of float64 and of float32

_INDEX = ir.IntType(32)
_FAST = ("reassoc", "contract", "nsz")


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype
        single = dtype == types.float32
        self.vector = ir.VectorType(ir.FloatType(), SINGLES) if single else ir.VectorType(ir.DoubleType(), DOUBLES)


@extending.register_model(Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


@extending.intrinsic
def splat(_: Any, number: Any) -> Any:
    """splat(number): that float32 or float64 in every lane."""
    return Lanes(number)(number), lambda context, builder, _, args: _splat(builder, args[0], Lanes(number).vector.count)


@extending.intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """load(array, start): lanes from a contiguous vector, 0 past its end. A complex one gives (real, imag)."""
    lanes = Lanes(getattr(array.dtype, "underlying_float", array.dtype))
    is_complex = isinstance(array.dtype, types.Complex)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _read(builder, *_locate(context, builder, array, *args))
        if not is_complex:
            return values
        parts = [_shuffle(builder, values, values, range(first, values.type.count, 2)) for first in (0, 1)]
        return context.make_tuple(builder, signature.return_type, parts)

    return (types.UniTuple(lanes, 2) if is_complex else lanes)(array, types.intp), generate


@extending.intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """store(array, start, values): the reverse of `load`. Lanes past the end are dropped."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = args[2]
        if isinstance(array.dtype, types.Complex):
            real, imag = cgutils.unpack_tuple(builder, vector)
            count = real.type.count
            vector = _shuffle(builder, real, imag, [n // 2 + count * (n % 2) for n in range(2 * count)])
        _write(builder, vector, *_locate(context, builder, array, *args[:2]))

    return types.none(array, types.intp, values), generate


@extending.intrinsic
def load_part(_: Any, array: Any, start: Any, left: Any) -> Any:
    """load_part(array, start, left): 64 bytes as they lie, of which only `left` entries are read. The rest are 0.

    The caller vouches for the array's length, which spares a test. Complex numbers stay in pairs, four to a `Lanes`.
    """
    lanes = Lanes(getattr(array.dtype, "underlying_float", array.dtype))
    return lanes(array, types.intp, types.intp), lambda context, builder, _, args: _read(
        builder, *_locate(context, builder, array, *args)
    )


@extending.intrinsic
def store_part(_: Any, array: Any, start: Any, left: Any, values: Any) -> Any:
    """store_part(array, start, left, values): the reverse of `load_part`."""
    return types.none(array, types.intp, types.intp, values), lambda context, builder, _, args: _write(
        builder, args[3], *_locate(context, builder, array, *args[:3])
    )


@extending.intrinsic
def swapped(_: Any, values: Any) -> Any:
    """swapped(values): with the two lanes of each pair exchanged."""
    order = [n ^ 1 for n in range(values.vector.count)]
    return values(values), lambda context, builder, _, args: _shuffle(builder, args[0], args[0], order)


@extending.intrinsic
def paired(_: Any, first: Any, second: Any) -> Any:
    """paired(first, second): the first lane of each pair from `first`, and the second from `second`."""
    order = [n + n % 2 * first.vector.count for n in range(first.vector.count)]
    return first(first, second), lambda context, builder, _, args: _shuffle(builder, args[0], args[1], order)


@extending.intrinsic
def total_pairs(_: Any, values: Any) -> Any:
    """total_pairs(values): the sum of the complex numbers that the pairs are."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = _fold(builder, args[0], 2)
        return cgutils.make_anonymous_struct(builder, [builder.extract_element(pair, _INDEX(n)) for n in (0, 1)])

    return types.complex128(values), generate


@extending.intrinsic
def total(_: Any, values: Any) -> Any:
    """total(values): the sum of the lanes."""
    return values.dtype(values), lambda context, builder, _, args: builder.extract_element(
        _fold(builder, args[0], 1), _INDEX(0)
    )


@extending.intrinsic
def nearest(_: Any, values: Any) -> Any:
    """nearest(values): each lane rounded to a whole number."""
    return values(values), lambda context, builder, _, args: _call(builder, "rint", values.vector, args[0])


@extending.intrinsic
def root(_: Any, values: Any) -> Any:
    """root(values): the square root of each lane."""
    return values(values), lambda context, builder, _, args: _call(builder, "sqrt", values.vector, args[0])


@extending.intrinsic
def polynomial(_: Any, terms: Any, values: Any) -> Any:
    """polynomial(terms, values): in each lane, for a tuple of coefficients from the highest power down."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, *rest = (_splat(builder, term, DOUBLES) for term in cgutils.unpack_tuple(builder, args[0]))
        for term in rest:
            result = builder.fadd(builder.fmul(result, args[1], flags=_FAST), term, flags=_FAST)
        return result

    return values(terms, values), generate


@extending.intrinsic
def scratch(_: Any, count: Any) -> Any:
    """scratch(count): a complex vector on the stack, which lasts until the caller returns."""
    kind = types.complex128[::1]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), args[0].type(16)
        data = builder.alloca(context.get_data_type(kind.dtype), args[0])
        populate_array(array, data, list(args), [size], size, meminfo=None)
        return array._getvalue()

    return kind(types.intp), generate


def _define(operation: Any, instruction: str) -> None:
    @extending.type_callable(operation)
    def _type(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            return left if isinstance(left, Lanes) else right if isinstance(right, Lanes) else None

        return result

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = signature.return_type
        operands = [
            value
            if kind == lanes
            else _splat(builder, context.cast(builder, value, kind, lanes.dtype), lanes.vector.count)
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=_FAST)

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        extending.lower_builtin(operation, *kinds)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)


def _locate(context: Any, builder: Any, kind: Any, array: Any, start: Any, left: Any = None) -> tuple[Any, Any, Any]:
    """A pointer to the lanes at `start`, the mask of those inside the array or `left`, and whether all are."""
    array = context.make_array(kind)(context, builder, array)
    parts = 2 if isinstance(kind.dtype, types.Complex) else 1
    vector = Lanes(getattr(kind.dtype, "underlying_float", kind.dtype)).vector
    width = vector.count * (parts if left is None else 1)
    inside, most = builder.sub(builder.extract_value(array.shape, 0), start), start.type(width // parts)
    if left is None:
        left = inside
    elif context.enable_boundscheck:
        used = builder.select(builder.icmp_signed("<", left, most), left, most)
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", used, inside)):
            context.call_conv.return_user_exc(builder, IndexError, ("lanes past the end of an array",))
    element = ir.Constant(ir.VectorType(left.type, width), [n // parts for n in range(width)])
    pointer = builder.bitcast(builder.gep(array.data, [start]), ir.VectorType(vector.element, width).as_pointer())
    mask = builder.icmp_signed("<", element, _splat(builder, left, width))
    return pointer, mask, builder.icmp_signed(">=", left, most)


def _read(builder: Any, pointer: Any, mask: Any, is_whole: Any) -> Any:
    result = cgutils.alloca_once(builder, pointer.type.pointee)
    with builder.if_else(is_whole, likely=True) as (whole, partial):
        with whole:
            builder.store(builder.load(pointer, align=4), result)
        with partial:
            nothing = pointer.type.pointee(None)
            builder.store(_call(builder, "masked.load", nothing.type, pointer, _INDEX(4), mask, nothing), result)
    return builder.load(result)


def _write(builder: Any, vector: Any, pointer: Any, mask: Any, is_whole: Any) -> None:
    with builder.if_else(is_whole, likely=True) as (whole, partial):
        with whole:
            builder.store(vector, pointer, align=4)
        with partial:
            _call(builder, "masked.store", ir.VoidType(), vector, pointer, _INDEX(4), mask)


def _fold(builder: Any, vector: Any, count: int) -> Any:
    """Add the vector's halves until `count` lanes are left."""
    while (half := vector.type.count // 2) >= count:
        vector = builder.fadd(*(_shuffle(builder, vector, vector, range(first, first + half)) for first in (0, half)))
    return vector


def _splat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * count)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call an LLVM intrinsic, whose name carries its vector type."""
    vector = result if isinstance(result, ir.VectorType) else args[0].type
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}" + (".p0" if "masked" in name else "")
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [arg.type for arg in args]), name)
    return builder.call(function, args)
