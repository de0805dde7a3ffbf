import numpy as np
import pytest
from capture_files import line, noise, read
from hypothesis import given
from hypothesis import strategies as st

from arrays.layouts import ula
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.capture import open_capture
from doa_sbl.sources.framing import Framer

RATE = 1e6
OFFSET = np.array([[3], [2j], [-1 + 1j], [0.5]])


def tone(frequency, count):
    return np.exp(2j * np.pi * frequency / RATE * np.arange(count))


def filtered(data, offset, bandwidth, cuts=()):
    framer = Framer(Settings(channel_offset=offset, channel_bandwidth=bandwidth), ula(len(data)), RATE)
    blocks = [block for piece in np.split(data, cuts, axis=1) for block in framer.push(piece)] + framer.finish()
    return np.concatenate([frame for block in blocks for frame in block.data], axis=1), framer, blocks


@pytest.mark.parametrize(("offset", "bandwidth"), [(2e5, 2e4), (-4.9e5, 1.1e5), (1e5, 7.9e5), (-3.3e5, 3e3)])
def test_a_tone_passes_unchanged_and_on_time(offset, bandwidth):
    frequency = offset + 0.3 * bandwidth
    out, framer, blocks = filtered(line(30, 2) * tone(frequency, 400_000), offset, bandwidth)
    assert bandwidth <= framer.rate <= 1.06 * bandwidth
    shift = round(offset / RATE * framer.channel.size) * RATE / framer.channel.size
    time_s = blocks[0].time_s[0] + np.arange(out.shape[1]) / framer.rate
    np.testing.assert_allclose(out, line(30, 2) * np.exp(2j * np.pi * (frequency - shift) * time_s), atol=1e-3)


@pytest.mark.parametrize("widths", [0.66, 1.0, 7.3])
def test_neighbours_are_80_db_down(widths):
    out, _, _ = filtered(line(30, 2) * tone(widths * 2e4, 100_000), 0, 2e4)
    assert np.mean(np.abs(out) ** 2) < 1e-8


@pytest.mark.parametrize("bandwidth", [1e5, 7e5])
def test_noise_stays_white(bandwidth):
    out, framer, _ = filtered(noise(2, 500_000), 1e5, bandwidth)
    lags = np.array([np.mean(out[:, lag:] * out[:, : out.shape[1] - lag].conj()) for lag in range(20)])
    assert lags[0].real == pytest.approx(framer.rate / RATE, rel=0.02)
    assert np.abs(lags[1:] / lags[0]).max() < 3.5 / np.sqrt(out.size)


@given(st.lists(st.integers(0, 60_000), max_size=6))
def test_pieces_of_any_length_give_the_same(cuts):
    data = np.tile(noise(2, 6001), 10)
    np.testing.assert_array_equal(filtered(data, 1e5, 5e4, sorted(cuts))[0], filtered(data, 1e5, 5e4)[0])


def test_a_narrow_signal_gets_its_snr_beside_a_strong_neighbour(tmp_path):
    data = 0.1 * line(25) * tone(2e5, 100_000) + 100 * line(-40) * tone(2.3e5, 100_000) + noise(4, 100_000) + OFFSET
    data.T.astype(np.complex64).tofile(tmp_path / "a.cf32")
    settings = Settings(array="ula:4", sample_rate=RATE, channel_offset=2e5, channel_bandwidth=1e4)
    source = open_capture(tmp_path / "a.cf32", settings)
    assert source.band_power is None
    (block,) = source.blocks()
    columns = process(block, settings).columns
    assert columns["azimuth_deg"] == pytest.approx([25], abs=1)
    assert columns["snr_db"] == pytest.approx([0], abs=0.7)
    offsets, power = source.band_power
    assert offsets[power.argmax()] == pytest.approx(2.3e5, abs=1e3)


@pytest.mark.parametrize(
    "options", [{"snapshots": 1}, {"snapshots": 64}, {"snapshots": 32, "channel_offset": 1e4, "channel_bandwidth": 5e5}]
)
def test_dc_is_no_bearing_and_the_false_alarm_rate_holds(tmp_path, options):
    (noise(4, 3000 * options["snapshots"]) + 10 * OFFSET).T.astype(np.complex64).tofile(tmp_path / "a.cf32")
    blocks, notes = read(tmp_path / "a.cf32", sample_rate=RATE, **options)
    results = [process(block, Settings(false_alarm=0.02)) for block in blocks]
    assert sum(each.frames - each.empty for each in results) < 0.035 * sum(each.frames for each in results)
    assert "DC offset" in notes


def test_the_array_is_steered_at_the_channel():
    settings = Settings(channel_offset=2e5, channel_bandwidth=1e4)
    assert Framer(settings, ula(4, 10, unit="m", frequency=1e7), RATE).array.frequency == 1.02e7


@pytest.mark.parametrize(
    ("offset", "bandwidth", "message"), [(433e6, 1e4, "outside"), (0, 1, "narrow"), (0, 1e3, "short")]
)
def test_impossible_channels(tmp_path, offset, bandwidth, message):
    noise(5000, 4).astype(np.complex64).tofile(tmp_path / "a.cf32")
    with pytest.raises(CaptureError, match=message):
        read(tmp_path / "a.cf32", sample_rate=RATE, channel_offset=offset, channel_bandwidth=bandwidth)
