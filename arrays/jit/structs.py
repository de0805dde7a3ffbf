"""Records that Python builds and compiled code reads and writes through one pointer.

A tuple of arrays is copied word by word into every call, and numba's own records count references on every access.
Both cost more than the small sums that this project's kernels do. Here Python owns all memory, so compiled code
neither allocates nor counts.
"""

import functools
import math
from typing import Annotated, Any, dataclass_transform, get_type_hints

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

Indices = Annotated[NDArray[np.int64], types.int64[::1]]
Real1 = Annotated[NDArray[np.float64], types.float64[::1]]
Real2 = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Real3 = Annotated[NDArray[np.float64], types.float64[:, :, ::1]]
Single1 = Annotated[NDArray[np.float32], types.float32[::1]]
Single2 = Annotated[NDArray[np.float32], types.float32[:, ::1]]
Single3 = Annotated[NDArray[np.float32], types.float32[:, :, ::1]]
Complex1 = Annotated[NDArray[np.complex128], types.complex128[::1]]
Complex2 = Annotated[NDArray[np.complex128], types.complex128[:, ::1]]
Complex3 = Annotated[NDArray[np.complex128], types.complex128[:, :, ::1]]

_WORD = ir.IntType(64)
_CACHE_LINE = 64


class StructType(types.Type):
    """A pointer to 8-byte words: one a number or record, and for an array its address and then its shape."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        super().__init__(name)
        self.fields, self.words = {}, 0
        for field, kind in fields.items():
            self.fields[field] = (kind, self.words)
            self.words += 1 + getattr(kind, "ndim", 0)


@dataclass_transform(kw_only_default=True)
class Struct:
    """Base of the records. Annotate each field as int, float, another record, or one of the array types above.

    A number may have a default. Compiled code may assign to numbers and to the elements of arrays. Python may assign
    to any field, while no kernel is using the record.
    """

    _numba_type_: StructType
    _layout: dict[str, tuple[Any, int, str | None, int]]  # by name: type, word, dtype (None for a record), dimensions
    _defaults: dict[str, float]
    _words: NDArray[np.int64]
    _address: int

    def __init_subclass__(cls) -> None:
        hints = {name: hint for name, hint in get_type_hints(cls, include_extras=True).items() if name[0] != "_"}
        # numba takes types of one name for the same type.
        cls._numba_type_ = StructType(
            f"{cls.__module__}.{cls.__qualname__}", {name: numba_type(hint) for name, hint in hints.items()}
        )
        cls._defaults = getattr(cls, "_defaults", {}) | {name: vars(cls)[name] for name in hints if name in vars(cls)}
        cls._layout = {}
        for name, (kind, word) in cls._numba_type_.fields.items():
            dtype = None if isinstance(kind, StructType) else getattr(kind, "dtype", kind).name
            cls._layout[name] = (hints[name], word, dtype, getattr(kind, "ndim", 0))
            if isinstance(kind, types.Number):
                setattr(cls, name, property(functools.partial(_read_number, word, kind.name)))

    def __init__(self, **values: Any) -> None:
        values = self._defaults | values
        if values.keys() != self._layout.keys():
            unknown, missing = values.keys() - self._layout.keys(), self._layout.keys() - values.keys()
            fault = f"has no field {min(unknown)}" if unknown else f"needs a value for {min(missing)}"
            raise TypeError(f"{type(self).__name__} {fault}.")
        words = np.zeros(self._numba_type_.words, np.int64)
        vars(self).update(_words=words, _address=words.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        """Writes the words that compiled code reads, and keeps alive what they point to."""
        if name not in self._layout:
            raise AttributeError(f"{type(self).__name__} has no field {name}.")
        hint, word, dtype, dimensions = self._layout[name]
        if dtype is None:
            if not isinstance(value, hint):
                raise TypeError(f"{type(self).__name__}.{name} must be a {hint.__name__}.")
            self._words[word] = value._address
        elif dimensions:
            value = np.ascontiguousarray(value, dtype)
            if value.ndim != dimensions:
                raise TypeError(f"{type(self).__name__}.{name} has {dimensions} axes, so it cannot be {value.shape}.")
            self._words[word : word + 1 + dimensions] = value.ctypes.data, *value.shape
        else:
            self._words.view(dtype)[word] = value
            return
        self.__dict__[name] = value

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Compiled code still points to {type(self).__name__}.{name}.")

    def __reduce__(self) -> Any:
        raise TypeError(f"A copy of a {type(self).__name__} would point to the original's memory. Build a new one.")


def zeros(*shape: int, dtype: Any = float) -> Any:
    """An array that starts on a cache line, where vector loads are fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def numba_type(hint: Any) -> Any:
    """What compiled code makes of an annotation: int, float, a record, or one of the array types above."""
    if hint in (int, float):
        return types.int64 if hint is int else types.float64
    return hint.__metadata__[0] if hasattr(hint, "__metadata__") else hint._numba_type_


def _read_number(word: int, dtype: str, record: Struct) -> Any:
    return record._words.view(dtype)[word].item()


@extending.register_model(StructType)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@extending.unbox(StructType)
def _unbox(kind: StructType, record: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(record, "_address")
    pointer = c.builder.inttoptr(c.pyapi.long_as_longlong(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return kind.fields[name][0] if name in kind.fields else None


def _slot(builder: Any, record: Any, word: int, llvm_type: Any) -> Any:
    return builder.bitcast(builder.gep(record, [_WORD(word)], inbounds=True), llvm_type.as_pointer())


def _load_fixed(builder: Any, slot: Any) -> Any:
    """Compiled code cannot change this word. Told so, LLVM need not read it again after every store."""
    value = builder.load(slot)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@extending.lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, struct: StructType, record: Any, name: str) -> Any:
    kind, word = struct.fields[name]
    if not isinstance(kind, types.Array):
        load = builder.load if isinstance(kind, types.Number) else functools.partial(_load_fixed, builder)
        return load(_slot(builder, record, word, context.get_value_type(kind)))
    array = context.make_array(kind)(context, builder)
    shape = [_load_fixed(builder, _slot(builder, record, word + 1 + axis, _WORD)) for axis in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    data = _load_fixed(builder, _slot(builder, record, word, array.data.type))
    populate_array(array, data, cgutils.pack_array(builder, shape), strides, strides[-1], meminfo=None)
    return array._getvalue()


@extending.lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, word = signature.args[0].fields[name]
    if not isinstance(kind, types.Number):
        raise TypeError(f"Compiled code cannot replace {name}, since Python owns it.")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    builder.store(value, _slot(builder, arguments[0], word, value.type))
