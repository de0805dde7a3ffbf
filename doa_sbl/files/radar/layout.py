"""Checks how a raw radar capture is said to be laid out against its samples."""

import contextlib
from collections.abc import Iterable

from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.probe import Probe, Reading
from doa_sbl.files.radar.words import GROUP, PACKET_BYTES, Words, chirp_words, frame_bytes, word_places
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError, InputError

CLEAR = 3.0  # the evidence from which a reading wins
_CLEAR_UNEXPECTED = 6.0  # for a start that the file's size gives no hint of: many are tried, and one refuses the file
_MOST_PACKETS = 4  # by which a start is put right
_LEAKAGE_BINS = 2  # in the last ones a receiver's filter passes no echo
_MIRRORED = 20.0  # how much stronger than the near end of the ranges the far end must be to show swapped I and Q


def find_reading(words: Words, chirp: Chirp, adc: Adc) -> Reading:
    """The reading that the first and last frames speak for: `adc` from byte 0, unless another is clearly better."""
    size, usual = frame_bytes(chirp, adc), Reading(adc)
    last = words.size // size - 1
    found = {frame: _confirmed(words, chirp, adc, frame, last) for frame in {0, last}}
    reading = found[0] if found[0] != usual else found[last]
    if reading == usual:
        return usual
    for frame, own in found.items():
        if own != reading and Probe(words, frame * size, chirp, adc).evidence(own, reading) > CLEAR:
            raise CaptureError(
                "Its first and last frames are not laid out alike: packets were lost on the way, or two recordings "
                "were joined. Record again, or cut the file before the fault."
            )
    if reading.start and reading.start not in _starts_by_size(words.size, size):
        raise CaptureError(
            "Its chirps do not start where the configuration puts them: the beginning or an earlier part is missing, "
            "or another made it. Check it, cut the file to a frame's start, or start the recorder before the radar."
        )
    return reading


def is_mirrored(words: Words, chirp: Chirp, reading: Reading) -> bool:
    """Whether the power lies where no echo can be, as it does when I and Q are swapped.

    Any range could be a target's, so only two signs count: power in a half of the spectrum that holds no ranges, and
    the transmitter's leakage, which belongs at the very nearest ranges, at the very farthest.
    """
    if reading.adc.is_real:
        return False
    probe = Probe(words, reading.start, chirp, reading.adc)
    power = probe.profile(reading)[1:]  # the first bin is its own mirror image
    bins = len(power) // 2 if chirp.half_band else _LEAKAGE_BINS
    is_leakage = probe.is_mostly_still and power.argmax() >= len(power) - _LEAKAGE_BINS
    return bool((chirp.half_band or is_leakage) and power[-bins:].sum() > _MIRRORED * power[:bins].sum())


def _confirmed(words: Words, chirp: Chirp, adc: Adc, frame: int, last: int) -> Reading:
    """A frame's best reading, if the frame beside it agrees. A fault of the layout lasts, and interference does not."""
    size, usual = frame_bytes(chirp, adc), Reading(adc)
    reading = _best_reading(Probe(words, frame * size, chirp, adc), chirp, adc, _starts_by_size(words.size, size))
    if reading != usual and last > 0:
        beside = Probe(words, (frame - 1 if frame else 1) * size, chirp, adc)
        return reading if beside.evidence(reading, usual) > CLEAR / 2 else usual
    return reading


def _best_reading(probe: Probe, chirp: Chirp, adc: Adc, expected: list[int]) -> Reading:
    usual, formats = Reading(adc), _formats(chirp, adc)

    def beats(reading: Reading, other: Reading) -> bool:
        return probe.evidence(reading, other) > (CLEAR if reading.start in (0, *expected) else _CLEAR_UNEXPECTED)

    def best(readings: Iterable[Reading]) -> Reading:
        winner = usual
        for reading in readings:
            if beats(reading, usual) and (winner == usual or probe.evidence(reading, winner) > 0):
                winner = reading
        return winner

    def unexpected(adc: Adc) -> list[Reading]:
        """Starts a packet off, and all along one receiver's chirp."""
        row = chirp_words(chirp, adc) // (len(chirp.receivers) if adc.lanes == 2 else 1)
        eighths = (2 * GROUP * (row * eighth // (8 * GROUP)) for eighth in range(1, 8))
        return [Reading(adc, start) for start in (PACKET_BYTES, -PACKET_BYTES, *filter(None, eighths))]

    plausible = best(Reading(each, start) for start in (0, *expected) for each in formats)
    # A wrong start can make another format look better, so then the starts of all formats are tried.
    odd = best(reading for each in ([adc] if plausible == usual else formats) for reading in unexpected(each))
    return odd if odd != usual and (plausible == usual or beats(odd, plausible)) else plausible


def _formats(chirp: Chirp, adc: Adc) -> list[Adc]:
    """The orders of the words that this chirp could have, each once, and that of `adc` first."""
    formats: dict[bytes, Adc] = {}
    for each in (adc, *(adc._replace(lanes=n, reordered=r) for n in (adc.lanes, 6 - adc.lanes) for r in (False, True))):
        with contextlib.suppress(InputError):
            formats.setdefault(word_places(chirp, each).tobytes(), each)
    return list(formats.values())


def _starts_by_size(size: int, frame: int) -> list[int]:
    """Where the first whole frame starts, if the file is a few whole packets longer or shorter than whole frames."""
    spare = size % frame
    packets = range(PACKET_BYTES, (_MOST_PACKETS + 1) * PACKET_BYTES, PACKET_BYTES)
    return [spare] if spare and (spare in packets or frame - spare in packets) else []
