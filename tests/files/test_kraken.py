import numpy as np
import pytest
from capture_files import LIGHT, azimuths, frames, kraken_frame, noise, read, samples

from doa_sbl.files.kraken import HEADER_BYTES, Header
from doa_sbl.model.errors import CaptureError

DATA = noise(4, 300).astype(np.complex64)


def test_header_follows_the_firmware_layout():
    header = Header.parse(kraken_frame(DATA, rate=600_000, time_ms=12, index=7, clipped=0b1010)[:HEADER_BYTES])
    assert header == Header(4, 300, 433_000_000, 600_000, time_ms=12, index=7, overdrive=0b1010)
    assert (header.clipped, header.payload_bytes, header.is_usable) == ([1, 3], DATA.nbytes, True)
    assert Header.parse(header.pack()) == header
    assert header.pack()[1020:] == b"\7\0\0\0"


def test_padding_skipped_frames_and_clipping(tmp_path):
    parts = [
        kraken_frame(noise(4, 50), kind=3, time_ms=900),
        kraken_frame(DATA, time_ms=1000, index=1, clipped=4),
        bytes(262144),
        kraken_frame(noise(4, 0), kind=1),
        kraken_frame(noise(4, 300, seed=5), synced=0),
        kraken_frame(2 * DATA, time_ms=1500, index=4, carrier=866_000_000),
        kraken_frame(DATA)[:2000],
    ]
    (tmp_path / "a.iqf").write_bytes(b"".join(parts))
    blocks, notes = read(tmp_path / "a.iqf", "ula:4:0.1", unit="m", dc="keep")
    np.testing.assert_array_equal([block.data[0] for block in blocks], [DATA, 2 * DATA])
    assert [(block.first, block.time_s[0], block.array.frequency) for block in blocks] == [
        (0, 0, 433e6),
        (1, 0.5, 866e6),
    ]
    assert all(text in notes for text in ("Skipped 3", "Channel 2 (from 0) clips", "2000 bytes left over"))


def test_frames_span_only_consecutive_kraken_frames(tmp_path):
    (tmp_path / "a.iqf").write_bytes(b"".join(kraken_frame(DATA, index=index) for index in (1, 2, 9)))
    assert len(frames(tmp_path / "a.iqf", snapshots=200)) == 3 + 1
    np.testing.assert_array_equal(samples(tmp_path / "a.iqf", snapshots=200)[:, 300:600], DATA)


def test_bearing_330_on_the_clockwise_circle_is_azimuth_30(tmp_path):
    turn = 2 * np.pi * np.arange(5) / 5
    places = 0.35 * LIGHT / 433e6 * np.stack([np.cos(turn), -np.sin(turn), 0 * turn], axis=1)
    np.savetxt(tmp_path / "ring.csv", places, delimiter=",", header="x,y,z", comments="")
    phases = np.exp(1j * np.radians([[109.12], [-26.20], [-125.31], [-51.25], [93.64]]))
    (tmp_path / "a.iqf").write_bytes(kraken_frame(10 * phases * noise(500, seed=1) + noise(5, 500) + 3))
    assert azimuths(tmp_path / "a.iqf", str(tmp_path / "ring.csv"), unit="m") == pytest.approx([30], abs=0.3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (kraken_frame(DATA)[:-1], "cut off"),
        (kraken_frame(DATA)[:100], "only 100"),
        (kraken_frame(DATA)[4:], "sync word"),
        (kraken_frame(DATA, kind=3), "only calibration"),
        (kraken_frame(DATA)[:64] + b"\xff" * 4 + kraken_frame(DATA)[68:], "past the limit"),
    ],
    ids=range(5),
)
def test_damaged_recordings(tmp_path, content, message):
    (tmp_path / "a.iqf").write_bytes(content)
    with pytest.raises(CaptureError, match=message):
        read(tmp_path / "a.iqf")
