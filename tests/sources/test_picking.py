import numpy as np
import pytest
import soundfile
from capture_files import azimuths, half_wave_geometry, kraken_frame, noise, read, samples, scene, write_sigmf
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.files.captures import capture_writer
from doa_sbl.model.errors import OpenQuestionError

CHANNELS = (4, 1, 2, 5)
DATA = scene().astype(np.complex64)
SIX = 30 * noise(6, 200, seed=5).astype(np.complex64)
SIX[list(CHANNELS)] = DATA

WRITERS = {
    "rows.npy": (lambda path: np.save(path, SIX), {}),
    "columns.npy": (lambda path: np.save(path, SIX.T), {}),
    "frames.npy": (lambda path: np.save(path, SIX.reshape(6, 10, 20).swapaxes(0, 1)), {}),
    "parts.npy": (lambda path: np.save(path, np.stack([SIX.real, SIX.imag], axis=-1)), {}),
    "a.npz": (lambda path: np.savez(path, x=SIX, gains=np.ones(4)), {}),
    "a.csv": (lambda path: np.savetxt(path, SIX.T.copy().view("f4"), delimiter=","), {"iq": "pairs"}),
    "a.sigmf-meta": (lambda path: write_sigmf(path, SIX.T), {}),
    "a.iqf": (lambda path: path.write_bytes(kraken_frame(SIX)), {}),
    "a.cf32": (SIX.T.tofile, {"channel_count": 6}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_channels_are_picked_in_every_format(tmp_path, name):
    write, options = WRITERS[name]
    write(tmp_path / name)
    np.testing.assert_array_equal(samples(tmp_path / name, channels=CHANNELS, **options), DATA)


def test_a_microphone_ring_between_a_mix_and_playback(tmp_path):
    sound = noise(8000, 6).real / 8
    sound[:5, 3] = 1
    soundfile.write(tmp_path / "a.wav", sound, 8000, "PCM_24")
    options = {"unit": "cm", "speed": 343}
    with pytest.raises(OpenQuestionError, match="--channels"):
        read(tmp_path / "a.wav", "uca:4:3", **options)
    (block,), notes = read(tmp_path / "a.wav", "uca:4:3", channels=(1, 2, 3, 4), **options)
    np.testing.assert_allclose(block.data[0], sound.T[1:5], atol=1e-6)
    assert "Channel 3 (from 0) clips" in notes


@pytest.mark.parametrize("frames", [(), (3,)])
def test_covariances_lose_rows_and_columns(tmp_path, frames):
    np.save(tmp_path / "a.npy", np.broadcast_to(SIX @ SIX.conj().T, (*frames, 6, 6)))
    (block,), _ = read(tmp_path / "a.npy", channels=CHANNELS, snapshots=200)
    np.testing.assert_allclose(block.data, np.broadcast_to(DATA @ DATA.conj().T, (*(frames or [1]), 4, 4)), atol=0.1)


def test_a_captures_own_array_is_picked_too(tmp_path):
    capture = {"core:sample_start": 0, "core:frequency": 1e9, "spatial:element_geometry": half_wave_geometry(1e9)}
    path = write_sigmf(tmp_path / "a", DATA.T, captures=[capture])
    assert azimuths(path, None, channels=(3, 1, 0, 2)) == pytest.approx([-20, 35], abs=0.2)


def test_a_recording_is_not_reordered_twice(tmp_path):
    DATA[::-1].T.tofile(tmp_path / "a.cf32")
    settings = ds.Settings(array="ula:4", channels=(3, 2, 1, 0), dc="keep")
    with capture_writer(tmp_path / "b.sigmf-meta", settings=settings) as writer:
        writer.write(next(ds.open_source(tmp_path / "a.cf32", settings).blocks()))
    np.testing.assert_array_equal(samples(tmp_path / "b.sigmf-meta", channels=(3, 2, 1, 0)), DATA)


@pytest.mark.parametrize(
    ("name", "channels", "cause"),
    [
        ("rows.npy", (1, 2, 3), "names 3, but the array has 4"),
        ("rows.npy", (1, 2, 3, 3), "twice"),
        ("a.iqf", (3, 4, 5, 6), "no channel 6: the capture has 6, counted from 0"),
        ("a.cf32", CHANNELS, "--channel-count"),
        ("short.npy", CHANNELS, "which axis"),
    ],
)
def test_a_choice_that_cannot_hold(tmp_path, name, channels, cause):
    WRITERS[name][0](tmp_path / name) if name in WRITERS else np.save(tmp_path / name, SIX[:, :9])
    with pytest.raises(ds.InputError, match=cause):
        read(tmp_path / name, channels=channels)


def test_the_command_line_and_a_batch(tmp_path):
    np.save(tmp_path / "a.npy", SIX)
    options = [str(tmp_path / "a.npy"), "--array", "ula:4", "--channels", "4,1-2,5"]
    printed = CliRunner().invoke(main, ["estimate", *options]).stdout
    CliRunner().invoke(main, ["batch", *options, "--out", str(tmp_path / "out"), "--workers", "1"])
    for text in (printed, (tmp_path / "out/results.csv").read_text()):
        found = [float(row.split(",")[3]) for row in text.splitlines() if "a.npy," in row and row[0] != "#"]
        assert sorted(found) == pytest.approx([-20, 35], abs=0.2)
