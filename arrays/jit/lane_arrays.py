"""Arrays whose items are lanes, for kernels that solve eight small problems side by side.

They are views of contiguous doubles that start on a cache line, as those from `structs.zeros` do.
"""

from typing import Any

from numba import extending, types
from numba.np.arrayobj import populate_array

from arrays.jit.lanes import DOUBLES, Lanes

ITEM = 2 * DOUBLES  # the doubles in a complex item: its real parts, then its imaginary parts


@extending.intrinsic
def real_lanes(_: Any, array: Any) -> Any:
    """real_lanes(array): (..., 8 N) doubles, seen as (..., N) lanes."""
    return _view(array, Lanes(types.float64), DOUBLES)


@extending.intrinsic
def complex_lanes(_: Any, array: Any) -> Any:
    """complex_lanes(array): (..., 16 N) doubles, seen as (..., N) pairs of lanes (real, imag)."""
    return _view(array, types.UniTuple(Lanes(types.float64), 2), ITEM)


def _view(array: Any, item: Any, width: int) -> Any:
    kind = types.Array(item, array.ndim, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        doubles = context.make_array(array)(context, builder, args[0])
        items = context.make_array(kind)(context, builder)
        *shape, last = (builder.extract_value(doubles.shape, axis) for axis in range(array.ndim))
        *strides, step = (builder.extract_value(doubles.strides, axis) for axis in range(array.ndim))
        size, data = step.type(8 * width), builder.bitcast(doubles.data, items.data.type)
        populate_array(items, data, [*shape, builder.udiv(last, last.type(width))], [*strides, size], size, None)
        return items._getvalue()

    return kind(array), generate
