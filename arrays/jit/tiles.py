"""Transposes a square of float32 in the processor's vectors, which no loop over its numbers is compiled to."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from arrays.jit.lanes import SINGLES

_VECTOR = ir.VectorType(ir.FloatType(), SINGLES)
_ORDER = ir.VectorType(ir.IntType(32), SINGLES)


@extending.intrinsic
def transpose(_: Any, source: Any, rows: Any, target: Any, target_rows: Any, column: Any) -> Any:
    """transpose(source, rows, target, target_rows, column): for i and j below `SINGLES`, in contiguous matrices,
    target[target_rows[j], column + i] = source[rows[i], column + j].
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def pointers(first: int) -> list[Any]:
            kinds = signature.args[first : first + 2]
            matrix, index = (context.make_array(kinds[k])(context, builder, args[first + k]) for k in (0, 1))
            numbers = (builder.load(builder.gep(index.data, [args[4].type(n)])) for n in range(SINGLES))
            starts = [cgutils.get_item_pointer(context, builder, kinds[0], matrix, [n, args[4]]) for n in numbers]
            return [builder.bitcast(start, _VECTOR.as_pointer()) for start in starts]

        vectors, half = [builder.load(pointer, align=4) for pointer in pointers(0)], SINGLES // 2
        zips = [_ORDER([first + n // 2 + SINGLES * (n % 2) for n in range(SINGLES)]) for first in (0, half)]
        for _ in range(half.bit_length()):  # each perfect shuffle turns the bits of a number's place by one
            vectors = [builder.shuffle_vector(vectors[n], vectors[n + half], one) for n in range(half) for one in zips]
        for vector, pointer in zip(vectors, pointers(2), strict=True):
            builder.store(vector, pointer, align=4)

    return types.none(source, rows, target, target_rows, types.intp), generate
