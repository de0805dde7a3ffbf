import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import small_chirp, two_lane_words

from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.dca1000 import RawCapture
from doa_sbl.files.radar.words import encode
from doa_sbl.model.errors import CaptureError

CHIRP = small_chirp(loops=2, samples=8)


def frames_of(chirp, count=3):
    return np.random.default_rng(0).integers(-2000, 2000, (count, *chirp.shape, 2)) @ [1, 1j]


def written(frames, chirp, adc, spare_lanes=0):
    """The words one by one, in the order in which the recorder writes them."""
    words = []
    for one in frames.reshape(-1, len(chirp.receivers), chirp.samples):
        order = one.ravel() if adc.lanes == 2 else np.pad(one, ((0, spare_lanes), (0, 0))).T.ravel()
        run = 2 if adc.lanes == 2 else len(one) + spare_lanes
        for group in order.reshape(-1, run):
            parts = [*group.imag, *group.real] if adc.q_first else [*group.real, *group.imag]
            words += [*group.real] if adc.is_real else parts
    if adc.reordered:
        words = np.reshape(words, (-1, 2, run)).swapaxes(1, 2).ravel()
    return (np.array(words, int) % (1 << adc.bits)).astype("<u2").tobytes()


@given(
    st.tuples(st.sampled_from([12, 14, 16]), st.booleans(), st.booleans(), st.sampled_from([2, 4]), st.booleans()).map(
        lambda fields: Adc(*fields)
    ),
    st.sampled_from([(0, 1, 2, 3), (0, 1), (0,)]),
    st.booleans(),
)
def test_every_layout_decodes(tmp_path, adc, receivers, is_padded):
    chirp, path = small_chirp(loops=2, samples=8, receivers=receivers), tmp_path / "a.bin"
    frames = frames_of(chirp)
    for content in (written(frames, chirp, adc, is_padded * (4 - len(receivers))), encode(frames, chirp, adc)):
        path.write_bytes(content)
        np.testing.assert_array_equal(RawCapture(path, chirp, adc).read(0, 3), frames.real if adc.is_real else frames)


def test_parts_are_one_stream_in_the_order_of_their_numbers(tmp_path):
    frames = frames_of(CHIRP, 33)
    content = two_lane_words(frames).tobytes()[:-40]
    for number, start in enumerate(range(0, len(content), 1456)):
        (tmp_path / f"a_Raw_{number}.bin").write_bytes(content[start : start + 1456])
    capture = RawCapture(tmp_path / "a_Raw_0.bin", CHIRP, Adc())
    assert (len(capture.parts), capture.n_frames, capture.spare_bytes) == (12, 32, 472)
    np.testing.assert_array_equal(capture.read(2, 32), frames[2:32])
    with pytest.raises(CaptureError, match=r"Open a_Raw_0\.bin"):
        RawCapture(tmp_path / "a_Raw_1.bin", CHIRP, Adc())
    (tmp_path / "a_Raw_5.bin").unlink()
    with pytest.raises(CaptureError, match=r"a_Raw_5\.bin is missing"):
        RawCapture(tmp_path / "a_Raw_0.bin", CHIRP, Adc())


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "0 bytes"), (bytes(101), "one frame has 512"), (struct.pack("<II6x", 1, 1456) + bytes(1456), "packet")],
)
def test_unusable_captures(tmp_path, content, message):
    (tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(CaptureError, match=message):
        RawCapture(tmp_path / "a.bin", CHIRP, Adc())
