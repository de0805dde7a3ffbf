"""What every kind of radar configuration comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError, OpenQuestionError


class Adc(NamedTuple):
    """How samples lie in a raw capture."""

    bits: int = 16
    is_real: bool = False
    q_first: bool = False
    lanes: int = 2
    reordered: bool = False  # plain I Q pairs
    kept: tuple[int, ...] = tuple(range(8))  # of each eight words, those that are not filler
    is_toggled: bool = False  # the top bit of each word is inverted
    others: tuple[int, int] = (0, 0)  # a receiver's samples in the subframes before this one, and in those after it


@dataclass(frozen=True)
class RadarConfig:
    chirp: Chirp
    adc: Adc
    board: str | None = None  # where the configuration shows which one it is for
    geometry: tuple[float, ...] | None = None  # the numbers of antGeometryCfg
    subframes: tuple[int, ...] = (0,)  # all that a raw capture holds
    delay: float = 0.0  # s from a frame's start to that of the subframe
    doubt: str = ""  # what is not confirmed of this waveform

    @property
    def has_array(self) -> bool:
        return bool(self.board or self.geometry)


def choose_subframe(numbers: Sequence[int], wanted: int | None) -> int:
    """The subframe to read, of those that a capture holds. A plain frame is subframe 0."""
    if wanted is None and len(numbers) == 1:
        return numbers[0]
    if wanted is not None and wanted in numbers:
        return wanted
    if list(numbers) == [0]:
        raise InputError(f"Its frames have no subframe {wanted}. Leave --subframe out.")
    choices = [str(number) for number in numbers]
    raise OpenQuestionError(
        f"Its frames are made of subframes. Give --subframe {' or '.join(choices)}.", "subframe", choices
    )
