from dataclasses import replace

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import CONFIG, line_of_eight, mix, small_chirp, two_lane_words

from doa_sbl.files.array_files import save_array
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.pipeline.radar.range_doppler import RangeDoppler
from doa_sbl.pipeline.radar.reflector import reflector_snapshots
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.radar import RadarSimulator, simulate_capture, simulate_radar

CHIRP = small_chirp()


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "radar.cfg").write_text(CONFIG)
    return Settings(array="awr1642boost", radar_config=str(tmp_path / "radar.cfg"))


def first_block(path, settings):
    with open_source(path, settings) as source:
        return next(source.blocks())


@given(st.sampled_from([4, 6, 8, 16, 20, 64]), st.integers(8, 70), st.booleans())
def test_the_spectrum_is_a_windowed_fft(loops, samples, remove_clutter):
    chirp = small_chirp(loops=loops, samples=samples)
    frame = np.random.default_rng(0).normal(size=(*chirp.shape, 2)) @ [1, 1j]
    slow, fast = (np.hanning(n + 1)[:-1] / (n / 2) for n in (loops, samples))
    moving = frame - remove_clutter * np.average(frame, axis=0, weights=slow)
    expected = np.fft.fft2(moving * np.outer(slow, fast)[:, None], axes=(0, 2))
    spectrum = RangeDoppler(frame, chirp, remove_clutter)
    np.testing.assert_allclose(spectrum.cells, expected, atol=1e-6)
    np.testing.assert_allclose(spectrum.power, np.mean(np.abs(expected) ** 2, axis=1), atol=1e-6)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x,
        lambda x: x.T,
        lambda x: x.reshape(3, 32, 4, 64),
        lambda x: x.reshape(3, 16, 2, 4, 64).transpose(4, 1, 3, 2, 0),
        lambda x: np.stack([x.real, x.imag], axis=-1).astype(np.int16),
        lambda x: x.real % 65536 + 1j * (x.imag % 65536),
    ],
)
@pytest.mark.parametrize("ending", [".npy", ".mat"])
def test_cubes_in_any_order_of_axes(tmp_path, settings, arrange, ending):
    frames, path = np.random.default_rng(0).integers(-99, 99, (3, *CHIRP.shape, 2)) @ [1, 1j], tmp_path / f"a{ending}"
    if ending == ".npy":
        np.save(path, arrange(frames))
    else:
        scipy.io.savemat(path, {"adc": arrange(frames), "fs": 1.25e6})
    with open_source(path, settings) as source:
        (block,) = source.blocks(1)
    np.testing.assert_array_equal(block.data, frames[1:])
    assert (block.first, block.time_s.tolist()) == (1, [0.05, 0.1])


def test_what_a_cube_leaves_open_is_asked(tmp_path, settings):
    (tmp_path / "radar.cfg").write_text(CONFIG.replace("0 1 16", "0 1 64"))
    frame = np.arange(64 * 8 * 64).reshape(64, 8, 64) * 1j
    scipy.io.savemat(tmp_path / "a.mat", {"adc": frame.T})
    with pytest.raises(OpenQuestionError, match="--axes lms or sml"):
        open_source(tmp_path / "a.mat", settings)
    np.testing.assert_array_equal(first_block(tmp_path / "a.mat", replace(settings, axes="sml")).data[0], frame)
    np.save(tmp_path / "b.npy", frame[:, :5])
    with pytest.raises(CaptureError, match=r"\(64, 5, 64\).*\(64, 8, 64\)"):
        open_source(tmp_path / "b.npy", settings)


def test_the_board_must_suit_the_configuration(tmp_path, settings):
    with pytest.raises(OpenQuestionError, match="which board"):
        open_source(tmp_path / "a.bin", replace(settings, array=None))
    with pytest.raises(InputError, match="12 elements"):
        open_source(tmp_path / "a.bin", replace(settings, array="ula:12"))
    (tmp_path / "radar.cfg").write_text(CONFIG.replace("0 0 0 2\n", "0 0 0 4\n"))
    with pytest.raises(InputError, match="uses TX3"):
        open_source(tmp_path / "a.bin", settings)


def test_swapped_i_and_q_are_noticed_and_can_be_overridden(tmp_path, settings):
    cube = mix(CHIRP, *line_of_eight(CHIRP), [(1.5, 1, 20, 0, 100)], noise=10)
    two_lane_words(1j * cube.conj()).tofile(tmp_path / "a.bin")
    assert "`iq_order`" in " ".join(process(first_block(tmp_path / "a.bin", settings), settings).notes)
    settings = replace(settings, iq_order="qi")
    assert process(first_block(tmp_path / "a.bin", settings), settings).columns["azimuth_deg"] == pytest.approx(
        [20], abs=0.2
    )


def test_the_simulator_agrees_with_the_mixer():
    ours = simulate_radar("awr1642boost", CHIRP, 0.6, 12, 35, snr_db=120, seed=0).ravel()
    theirs = mix(CHIRP, *line_of_eight(CHIRP), [(0.6, 12, 35, 0, 1)]).ravel()
    assert abs(np.vdot(ours, theirs)) > 0.99999 * np.linalg.norm(ours) * np.linalg.norm(theirs)


@pytest.mark.parametrize(("name", "board"), [("a.bin", "iwr6843aop"), ("a.npy", None)])
def test_a_simulated_capture_reads_back(tmp_path, name, board):
    settings = simulate_capture(tmp_path / name, Settings(array=board), 25, -12, 4, 2, 35, 2, 0)
    with open_source(tmp_path / name, settings) as source:
        frames = [process(block, settings).columns for block in source.blocks()]
    found = [[columns[key].item() for key in ("range_m", "velocity_mps")] for columns in frames]
    np.testing.assert_allclose(found, [[4, 2], [4.2, 2]], atol=0.01)
    assert [frames[1]["azimuth_deg"].item(), frames[1]["elevation_deg"].item()] == pytest.approx([25, -12], abs=0.5)
    assert frames[1]["snr_db"] == pytest.approx([34], abs=2.5)


def test_a_simulation_spares_a_configuration_that_it_did_not_write(tmp_path, settings):
    with pytest.raises(InputError, match="would be overwritten"):
        simulate_capture(tmp_path / "radar.bin", Settings(), 0, 0, 4, 0, 30)
    assert (tmp_path / "radar.cfg").read_text() == CONFIG


def test_the_endless_simulation_shows_its_script():
    with RadarSimulator(Settings()) as source:
        source.stage.change(snr_db=45)
        blocks = list(source.blocks(0, 2))
    found = process(blocks[1], Settings(false_alarm=1e-6)).columns["azimuth_deg"]
    assert blocks[1].first == 1
    np.testing.assert_allclose(np.sort(found), np.sort(blocks[1].truth[0, :, 0]), atol=1)


def test_a_reflector_gives_the_channels_own_gains(tmp_path, settings):
    gains = np.exp(1j * np.arange(8) ** 2)
    cube = mix(CHIRP, *line_of_eight(CHIRP), [(4, 0, 0, 0, 100), (2, 0, 30, 0, 300)], noise=5) * gains[:, None]
    two_lane_words(cube).tofile(tmp_path / "a.bin")
    (tmp_path / "radar.cfg").write_text(CONFIG + "compRangeBiasAndRxChanPhase 0" + " 1 0 0 1" * 4)
    block = first_block(tmp_path / "a.bin", settings)
    snapshots = reflector_snapshots(block, settings, 4.1)
    np.testing.assert_allclose(snapshots / snapshots[0], np.tile(gains.conj()[:, None], 16), atol=0.06)
    with pytest.raises(CaptureError, match=r"near 3 m. The strongest are at 1\.95, 4\.00"):
        reflector_snapshots(block, settings, 3)


def test_what_moves_at_a_reflectors_range_is_left_out(tmp_path, settings):
    cube = mix(CHIRP, *line_of_eight(CHIRP), [(4, 0, 0, 0, 100), (4, 5.4 * CHIRP.velocity_step, 30, 0, 100)], noise=5)
    two_lane_words(cube).tofile(tmp_path / "a.bin")
    snapshots = reflector_snapshots(first_block(tmp_path / "a.bin", settings), settings, 4)
    np.testing.assert_allclose(snapshots / snapshots[0], 1, atol=0.06)


@pytest.mark.parametrize("board", ["awr1642boost", "iwr6843isk"])
def test_a_simulated_board_keeps_its_chirp_when_it_is_saved_as_a_file(tmp_path, board):
    before = RadarSimulator(Settings(array=board))
    save_array(before.array, tmp_path / "board.json")
    assert RadarSimulator(Settings(array=str(tmp_path / "board.json"))).chirp == before.chirp


def test_a_cube_whose_loops_and_samples_are_exchanged_is_asked_about(tmp_path, settings):
    (tmp_path / "radar.cfg").write_text(CONFIG.replace("0 1 16", "0 1 64"))
    chirp = small_chirp(loops=64)
    cube = 500 + mix(chirp, *line_of_eight(chirp), [(4, 0, 10, 0, 30), (2, 1, -20, 0, 30)], noise=10)
    np.save(tmp_path / "right.npy", cube)
    np.save(tmp_path / "turned.npy", cube.T)
    assert first_block(tmp_path / "right.npy", settings).data[0] == pytest.approx(cube)
    with pytest.raises(OpenQuestionError, match="exchanged"):
        open_source(tmp_path / "turned.npy", settings)
    with pytest.raises(OpenQuestionError, match="exchanged"):
        estimate_radar(cube.T, "awr1642boost", chirp)
    assert first_block(tmp_path / "turned.npy", replace(settings, axes="sml")).data[0] == pytest.approx(cube)
