"""The header of a KrakenSDR (Heimdall DAQ) frame, for recordings and for the live stream."""

import struct
from dataclasses import dataclass, field

from doa_sbl.model.errors import CaptureError

HEADER_BYTES = 1024
SYNC = struct.pack("<I", 0x2BF7B95A)
DATA, DUMMY, RAMP, CALIBRATION, TRIGGER_WAIT = range(5)
MAX_CHANNELS = 32
MAX_PAYLOAD_BYTES = 1 << 29
_VERSION = 7
_DECIMATED_IQ, _TRACKING = 3, 6
# Only the fields that are used; the others are skipped, and written as zeros.
_LAYOUT = struct.Struct("<4sI16s4xI8xQQQI4xQII8xIII128sIIII768xI")


@dataclass(frozen=True)
class Header:
    """What precedes a payload of little-endian complex64, shape (channels, samples)."""

    channels: int
    samples: int
    carrier: int  # Hz
    sample_rate: int  # of the payload, in Hz
    frame_type: int = DATA
    time_ms: int = 0  # Unix time of the frame's end
    index: int = 0  # a jump means lost frames
    overdrive: int = 0  # bit m is set if channel m clipped
    is_synchronised: bool = True  # in delay, and in gain and phase
    bit_depth: int = 32
    gains: tuple[int, ...] = field(default=(), compare=False)  # of each channel, in tenths of a dB

    @classmethod
    def parse(cls, raw: bytes | bytearray | memoryview) -> "Header":
        """Read `HEADER_BYTES` bytes. The sizes are checked, so `payload_bytes` is safe to allocate."""
        if len(raw) != HEADER_BYTES:
            raise CaptureError(f"A Kraken header has {HEADER_BYTES} bytes, but only {len(raw)} came. Record it again.")
        fields = _LAYOUT.unpack(raw)
        sync, kind, _, channels, carrier, _, rate, samples, time_ms, _, index, _, bits, overdrive = fields[:14]
        gains, delay, iq = struct.unpack(f"<{MAX_CHANNELS}I", fields[14])[:channels], *fields[15:17]
        if sync != SYNC:
            raise CaptureError(
                "A Kraken frame does not begin with its sync word. Use the frames of Heimdall's recorder or data "
                f"server, with header version {_VERSION}."
            )
        header = cls(channels, samples, carrier, rate, kind, time_ms, index, overdrive, delay == iq == 1, bits, gains)
        if channels > MAX_CHANNELS or header.payload_bytes > MAX_PAYLOAD_BYTES:
            raise CaptureError(
                f"A Kraken header claims {channels} channels of {samples} samples, past the limit of {MAX_CHANNELS} "
                f"channels and {MAX_PAYLOAD_BYTES >> 20} MB a frame. It is damaged, or cpi_size must be lowered."
            )
        if header.is_usable and (bits != 32 or not channels or not rate):
            raise CaptureError(
                f"A Kraken data frame claims {channels} channels of {bits}-bit samples at {rate} Hz. "
                "Take the frames from the end of Heimdall's chain, where they have 32 bits."
            )
        return header

    def pack(self) -> bytes:
        """The `HEADER_BYTES` bytes that `parse` reads."""
        synchronised = int(self.is_synchronised)
        return _LAYOUT.pack(
            *(SYNC, self.frame_type, b"doa-sbl", self.channels, self.carrier, self.sample_rate, self.sample_rate),
            *(self.samples, self.time_ms, self.index, self.index, _DECIMATED_IQ, self.bit_depth, self.overdrive),
            struct.pack(f"<{len(self.gains)}I", *self.gains),
            *(synchronised, synchronised, _TRACKING * synchronised, self.frame_type == CALIBRATION, _VERSION),
        )

    @property
    def payload_bytes(self) -> int:
        """To be consumed even if the frame is skipped."""
        return self.channels * self.samples * self.bit_depth // 4

    @property
    def began_s(self) -> float:
        """The time of a usable frame's first sample, on the receiver's clock."""
        return self.time_ms / 1000 - self.samples / self.sample_rate

    @property
    def is_usable(self) -> bool:
        """Whether the payload holds aligned samples from the antennas."""
        return self.frame_type == DATA and self.samples > 0 and self.is_synchronised

    @property
    def clipped(self) -> list[int]:
        """The channels that clipped, counted from 0."""
        return [channel for channel in range(self.channels) if self.overdrive >> channel & 1]


def wiring_notes(array: str | None) -> list[str]:
    """A warning if `array` names a layout that is numbered the other way round from the maker's."""
    if not str(array).lower().startswith(("uca:", "ula:")):
        return []
    return [
        "A KrakenSDR's antennas are numbered clockwise, and those of uca and ula anticlockwise. If yours are wired as "
        "the maker says, the azimuths are mirrored: use kraken:5:RADIUS for a circle, or an array file for a line."
    ]
