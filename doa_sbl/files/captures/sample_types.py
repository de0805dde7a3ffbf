"""The types of bare samples, by SigMF's names, which raw files use too."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.captures.region import Region
from doa_sbl.files.captures.stored import Converted, Packed, Stored, complex_type
from doa_sbl.model.errors import InputError

_NAME = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(_le|_be)?")
_ALIASES = {
    "cf32": "fc32 cfile complex complex64",
    "cf64": "fc64 complex128",
    "ci16": "cs16 sc16 int16",
    "ci8": "cs8 sc8 int8",
    "cu8": "uint8",
}
OTHER_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases.split())}


@dataclass(frozen=True)
class SampleType:
    word: np.dtype[Any]  # one real number
    is_complex: bool

    @classmethod
    def named(cls, name: str) -> "SampleType":
        match = _NAME.fullmatch(OTHER_NAMES.get(name.lower(), name.lower()))
        if not match:
            raise InputError(
                f"{name[:40]!r} is no sample type. Write c for complex or r for real, then f32, f64, i32, i16, i8, "
                "u32, u16 or u8, then _be if it is big-endian: as cf32 or ci16_be."
            )
        order = ">" if match[3] == "_be" else "<"
        return cls(np.dtype(f"{order}{match[2][0]}{int(match[2][1:]) // 8}"), match[1] == "c")

    @property
    def size(self) -> int:
        """Of one sample, in bytes."""
        return self.word.itemsize * (1 + self.is_complex)

    @property
    def full_scale(self) -> float | None:
        """The largest value after scaling, at which a converter has clipped."""
        return None if self.word.kind == "f" else 1 - 2.0 ** (1 - 8 * self.word.itemsize)

    def stored(self, region: Region, shape: tuple[int, ...]) -> Stored:
        """Samples in C order. Integers become floats with a full scale of 1."""
        if self.word.kind == "f":
            return Packed(region, shape, np.dtype(f"{self.word.str[0]}c{self.size}") if self.is_complex else self.word)
        words = Packed(region, (*shape, 1 + self.is_complex), self.word)
        real = np.result_type(self.word, np.float32)
        dtype, half = complex_type(real) if self.is_complex else real, 2.0 ** (8 * self.word.itemsize - 1)

        def scaled(integers: NDArray[Any]) -> NDArray[Any]:
            values = integers.astype(real)
            values *= 1 / half
            if self.word.kind == "u":
                values -= 1
            return values.view(dtype)[..., 0]

        return Converted(scaled, words, dtype=dtype, shape=shape)
