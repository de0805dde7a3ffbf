import struct

import numpy as np
import pytest
from capture_files import azimuths, read, samples, scene
from hypothesis import given
from hypothesis import strategies as st

from doa_sbl.files.captures import capture_files
from doa_sbl.model.errors import CaptureError

DATA = scene(300).astype("<c8")
START = 1_700_000_000


def entry(key, value):
    return b"\x09\x07\x02" + struct.pack(">H", len(key)) + key.encode() + value


def header(count, first, *, size=32, rate=1e6, carrier=None, kind=5, is_complex=True):
    """As the sink writes it, before `count` bytes that start at sample `first`."""
    extras = (entry("rx_freq", struct.pack(">Bd", 4, carrier)) if carrier else b"") + b"\x06"
    fields = {
        "strt": struct.pack(">BQ", 11, 149 + len(extras)),
        "bytes": struct.pack(">BQ", 11, count),
        "cplx": bytes([not is_complex]),
        "type": struct.pack(">Bi", 3, kind),
        "size": struct.pack(">Bi", 3, size),
        "rx_time": struct.pack(">BIBQBd", 12, 2, 11, START, 4, 0.25 + first / rate),
        "rx_rate": struct.pack(">Bd", 4, rate),
        "version": struct.pack(">Bi", 3, 0),
    }
    fixed = b"".join(entry(*item) for item in fields.items()) + b"\x06"
    assert len(fixed) == 149
    return fixed + extras


def write(path, data, runs, *, is_detached=False, is_killed=False, **fields):
    """`runs` are (first sample in time, start, stop)."""
    payloads = [data[:, start:stop].T.tobytes() for _, start, stop in runs]
    counts = [*map(len, payloads[:-1]), 0 if is_killed else len(payloads[-1])]
    headers = [header(count, run[0], **fields) for count, run in zip(counts, runs, strict=True)]
    if is_detached:
        path.with_name(path.name + ".hdr").write_bytes(b"".join(headers))
    path.write_bytes(b"".join(head * (not is_detached) + body for head, body in zip(headers, payloads, strict=True)))
    return path


@pytest.mark.parametrize("name", ["a.dat", "a.cf32", "a.meta", "a"])
@pytest.mark.parametrize("is_detached", [False, True])
@pytest.mark.parametrize("is_killed", [False, True])
def test_runs_are_joined(tmp_path, name, is_detached, is_killed):
    runs = [(0, 0, 0), (0, 0, 70), (70, 70, 300)]
    path = write(tmp_path / name, DATA, runs, is_detached=is_detached, is_killed=is_killed)
    (block,), _ = read(path, dc="keep", snapshots=100)
    np.testing.assert_array_equal(np.hstack(block.data), DATA)
    np.testing.assert_allclose(block.time_s, [0, 1e-4, 2e-4])
    assert block.epoch_s == START + 0.25
    assert len(capture_files(path)) == 1 + is_detached
    np.testing.assert_array_equal(samples(capture_files(path)[-1]), DATA)


def test_a_jump_in_time_is_a_gap_and_the_carrier_is_read(tmp_path):
    path = write(tmp_path / "a.dat", DATA, [(0, 0, 100), (101, 100, 300)], carrier=1e9)
    blocks, _ = read(path, "ula:4:15", unit="cm")
    assert [(block.data.shape[2], block.array.frequency) for block in blocks] == [(100, 1e9), (200, 1e9)]
    assert blocks[1].time_s == pytest.approx([101e-6])


def test_a_header_that_a_tag_began_has_a_stale_time(tmp_path):
    path = write(tmp_path / "a.dat", DATA, [(0, 0, 70), (70, 70, 90), (70, 90, 160), (140, 160, 300)])
    (block,), _ = read(path, snapshots=100)
    np.testing.assert_allclose(block.time_s, [0, 1e-4, 2e-4])


def test_real_integers_are_sound(tmp_path):
    words = (100 * DATA.real).astype("<i2")
    path = write(tmp_path / "a.dat", words, [(0, 0, 300)], size=8, kind=1, is_complex=False, rate=8000)
    (block,), _ = read(path, "ula:4:5", unit="cm", speed=343)
    assert (block.kind, block.sample_rate) == ("wideband", 8000)
    np.testing.assert_array_equal(block.data[0] * 32768, words)


def test_a_file_to_a_channel(tmp_path):
    for channel in range(4):
        write(tmp_path / f"rx{channel}.dat", DATA[channel, None], [(0, 0, 70), (70, 70, 300)], size=8)
    np.testing.assert_array_equal(samples(tmp_path / "rx{ch}.dat"), DATA)
    with pytest.raises(CaptureError, match="one channel"):
        read(tmp_path / "rx0.dat")
    write(tmp_path / "rx2.dat", DATA[2, None], [(5, 0, 300)], size=8)
    with pytest.raises(CaptureError, match="do not line up"):
        read(tmp_path / "rx{ch}.dat")


@given(st.integers(3, 2600), st.binary(max_size=2), st.booleans())
def test_a_damaged_file_gives_frames_or_a_message(tmp_path, place, new, is_cut):
    content = write(tmp_path / "a.dat", DATA, [(0, 0, 70), (70, 70, 300)]).read_bytes()
    (tmp_path / "a.dat").write_bytes(content[:place] + (b"" if is_cut else new + content[place + len(new) :]))
    try:
        assert samples(tmp_path / "a.dat").shape[0] == 4
    except CaptureError as error:
        assert str(error)


def test_a_file_that_gnu_radio_wrote(shared):
    path = shared / "data/formats/gnuradio-meta.dat"
    assert azimuths(path) == pytest.approx([20] * 4, abs=0.5)
    np.testing.assert_allclose(read(path)[0][0].time_s, 0.004 * np.arange(4))
