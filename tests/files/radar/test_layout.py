"""Captures whose layout is not what the .cfg says are read rightly or refused, and right ones are left alone."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from radar_mixer import CONFIG, line_of_eight, make_chirp, mix

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.dca1000 import RawCapture
from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.pipeline.batch.inputs import find_inputs

CHIRP = make_chirp(samples=64, sample_rate=1.25e6, loops=16)
FRAME, PACKET = 4 * 16 * 8 * 64, 1456
LAYOUTS = [(2, False), (2, True), (4, False), (4, True)]
REAL_FRAME = Path(__file__).parents[4] / "shared/data/openradar/doppler_example_1.npy"


def scene(frames=1, targets=((2.2, 1, 20, 0, 100),), noise=10):
    return np.round([mix(CHIRP, *line_of_eight(CHIRP), targets, noise, seed) for seed in range(frames)])


def recorded(frames, lanes=2, reordered=False, filler=None):
    """The words that the recorder stores, for four receivers."""
    chirps = frames.reshape(-1, 4, frames.shape[-1])
    clocks = (chirps if lanes == 2 else chirps.swapaxes(1, 2)).reshape(-1, lanes)
    if np.iscomplexobj(frames):
        clocks = np.stack([clocks.real, clocks.imag], axis=1).reshape(-1, lanes)
    if filler is not None:
        clocks = np.pad(clocks, ((0, 0), (0, 2)), constant_values=filler)
    words = clocks.reshape(-1, 2, clocks.shape[1]).swapaxes(1, 2) if reordered else clocks
    return words.astype("<i2").tobytes()


def opened(folder, content, chirp=CHIRP, **adc):
    (folder / "a.bin").write_bytes(content)
    return RawCapture(folder / "a.bin", chirp, Adc(**adc))


def everything(capture):
    return capture.read(0, capture.n_frames)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "radar.cfg").write_text(CONFIG)
    return ds.Settings(array="awr1642boost", radar_config=str(tmp_path / "radar.cfg"))


@pytest.mark.parametrize("is_real", [False, True])
@pytest.mark.parametrize("told_lanes", [2, 4])
@pytest.mark.parametrize(
    "layout", [*LAYOUTS, (2, False, -1), (2, True, -1)], ids=lambda layout: "-".join(map(str, layout))
)
def test_the_samples_show_their_layout(tmp_path, layout, told_lanes, is_real):
    frames = scene(2).real if is_real else scene(2)
    capture = opened(tmp_path, recorded(frames, *layout), lanes=told_lanes, is_real=is_real)
    np.testing.assert_array_equal(everything(capture), frames)


@pytest.mark.parametrize(("distance", "amplitude"), [(0.4, 12), (1.75, 100)], ids=["under the noise", "faint images"])
def test_little_is_needed_to_show_reordering(tmp_path, distance, amplitude):
    """At a quarter of the sample rate, 1.56 m, a tone has no image."""
    frames = scene(targets=[(distance, 1, 20, 0, amplitude)], noise=15)
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames, 2, True))), frames)


def test_filler_may_hold_stray_words_and_follow_lost_packets(tmp_path):
    frames = scene(2)
    frames[0, :8] = 0
    words = np.frombuffer(recorded(frames, filler=-1), "<i2").reshape(-1, 4).copy()
    words[::7, 2:], words[: 8 * 8 * 64] = 1234, 0
    np.testing.assert_array_equal(everything(opened(tmp_path, words.tobytes())), frames)


def test_two_dead_receivers_are_no_filler(tmp_path):
    frames = scene(2) * np.tile([1, 1, 0, 0], 2)[:, None]
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames, 4), lanes=4)), frames)


def test_a_toggled_top_bit_is_told_from_clipping(tmp_path):
    frames = scene()
    toggled = np.frombuffer(recorded(frames), "<u2") ^ 0x8000
    np.testing.assert_array_equal(everything(opened(tmp_path, toggled.tobytes())), frames)
    clipped = np.clip((1e4 * frames).view(float), -32768, 32767).view(complex)
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(clipped))), clipped)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("packets", [-2, -1, 1, 3])
def test_a_start_that_is_whole_packets_off_is_put_right(tmp_path, layout, packets):
    frames = scene(4)
    content = recorded(frames, *layout)
    content = content[-packets * PACKET :] + content * (packets > 0)
    np.testing.assert_array_equal(everything(opened(tmp_path, content)), frames[packets < 0 :])


def test_a_jump_close_to_a_chirps_end_is_seen(tmp_path):
    frames = scene(3, noise=20)  # three packets are 17 receivers' chirps and four samples
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames)[3 * PACKET :])), frames[1:])


@pytest.mark.parametrize("lost", [PACKET, 7 * PACKET, FRAME // 2 + 128])
def test_any_other_start_is_refused(tmp_path, lost):
    with pytest.raises(CaptureError, match="do not start where"):
        opened(tmp_path, recorded(scene(4))[lost:][: 3 * FRAME])


def test_a_packet_lost_on_the_way_is_refused(tmp_path):
    content = recorded(scene(6))
    with pytest.raises(CaptureError, match="packets were lost"):
        opened(tmp_path, content[: 50 * PACKET] + content[51 * PACKET :])


def clutter(rng, count, widest):
    """Reflectors that stand still at any range, up to this phase step between receivers."""
    tones = np.exp(2j * np.pi * np.outer(rng.uniform(0.02, 0.95, count), np.arange(64)))
    waves = np.exp(1j * np.outer(np.arange(8), rng.uniform(-widest, widest, count)))
    return waves * 10 ** rng.uniform(0.5, 2.5, count) * np.exp(2j * np.pi * rng.random(count)) @ tones


@given(
    st.integers(0, 10_000),
    st.sampled_from(LAYOUTS),
    st.sampled_from([0, 1, 3, 300]),
    st.sampled_from([0, 0.3, 3]),
    st.booleans(),
    st.booleans(),
)
def test_a_right_layout_is_left_alone(tmp_path, seed, layout, count, widest, has_burst, is_real):
    rng = np.random.default_rng(seed)
    frames = rng.normal(scale=10, size=(1, *CHIRP.shape, 2)) @ [1, 1j] + clutter(rng, count, widest)
    frames[0, 8, :4, 28:36] += has_burst * 3000 * np.exp(0.5j * np.arange(8) ** 2)  # another radar sweeps through
    frames = np.round(frames.real if is_real else frames)
    capture = opened(tmp_path, recorded(frames, *layout), lanes=layout[0], reordered=layout[1], is_real=is_real)
    np.testing.assert_array_equal(everything(capture), frames)
    assert not capture.is_mirrored()


@pytest.mark.skipif(not REAL_FRAME.exists(), reason="needs the real recording")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_real_frame(tmp_path, layout):
    frame = ((np.load(REAL_FRAME).view(float) + 32768) % 65536 - 32768).view(complex)
    chirp, content = make_chirp(samples=128, loops=128), recorded(frame, *layout)
    for stored in (content, content[PACKET:] + content, content[-PACKET:] + content):
        capture = opened(tmp_path, stored, chirp)
        np.testing.assert_array_equal(everything(capture), [frame])
        assert not capture.is_mirrored()
    assert opened(tmp_path, content, chirp, q_first=True).is_mirrored()


@pytest.mark.parametrize(("wrong", "option"), [({"lanes": 4}, "--lanes 4"), ({"reordered": True}, "--reordered")])
def test_an_option_that_the_samples_contradict_is_refused(tmp_path, settings, wrong, option):
    (tmp_path / "a.bin").write_bytes(recorded(scene()))
    with pytest.raises(CaptureError, match=f"lie as 2 lanes, I before Q, so {option}"):
        ds.open_source(tmp_path / "a.bin", replace(settings, **wrong))
    assert ds.open_source(tmp_path / "a.bin", replace(settings, check_layout=False, **wrong)).n_frames == 1


@pytest.mark.parametrize(("sampling", "distance"), [(1, 0.1), (2, 1.5)], ids=["leakage", "image band"])
def test_swapped_i_and_q_are_asked_about_where_the_samples_show_them(tmp_path, settings, sampling, distance):
    (tmp_path / "radar.cfg").write_text(CONFIG.replace("adcCfg 2 1", f"adcCfg 2 {sampling}"))
    frames = scene(targets=[(distance, 0, 0, 0, 500), (2.2, 1, 20, 0, 100)])
    (tmp_path / "a.bin").write_bytes(recorded(1j * frames.conj()))
    with pytest.raises(OpenQuestionError, match="--iq-order qi"):
        ds.open_source(tmp_path / "a.bin", settings)
    (block,) = ds.open_source(tmp_path / "a.bin", replace(settings, iq_order="qi")).blocks()
    np.testing.assert_array_equal(block.data, frames)


def test_real_samples_draw_no_note_about_i_and_q(tmp_path, settings):
    (tmp_path / "radar.cfg").write_text(CONFIG.replace("adcCfg 2 1", "adcCfg 2 0"))
    (tmp_path / "a.bin").write_bytes(recorded(scene().real + 2000))
    (block,) = ds.open_source(tmp_path / "a.bin", settings).blocks()
    results = ds.process(block, settings)
    assert results.columns["azimuth_deg"] == pytest.approx([20], abs=0.5)
    assert not any("swapped" in note for note in results.notes)


def write_numbered(folder, *contents):
    for number, content in enumerate(contents):
        (folder / f"adc_data_{number}.bin").write_bytes(content)
    return [str(folder / f"adc_data_{number}.bin") for number in range(len(contents))]


@pytest.mark.parametrize("targets", [((2.2, 1, 20, 0, 100),), ()], ids=["target", "noise"])
@pytest.mark.parametrize(("cuts", "spare"), [([30 * PACKET], 0), ([40 * PACKET, 80 * PACKET], 99), ([50_000], 0)])
def test_numbered_parts_are_joined(tmp_path, targets, cuts, spare):
    frames = scene(5, targets)
    content = recorded(frames) + bytes(spare)
    names = write_numbered(tmp_path, *(content[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)))
    np.testing.assert_array_equal(everything(RawCapture(names[0], CHIRP, Adc())), frames)
    with pytest.raises(CaptureError, match=r"Open adc_data_0\.bin"):
        RawCapture(names[-1], CHIRP, Adc())


@pytest.mark.parametrize("size", [2 * FRAME, 50 * PACKET, 5 * FRAME // 2])
def test_numbered_captures_stay_apart_even_if_they_were_cut_short(tmp_path, size):
    frames = scene(3)
    for name in write_numbered(tmp_path, *[recorded(frames)[:size]] * 2):
        np.testing.assert_array_equal(everything(RawCapture(name, CHIRP, Adc())), frames[:2])


def test_all_parts_may_be_named_and_each_frame_comes_once(tmp_path, settings):
    content = recorded(scene(4))
    names = write_numbered(tmp_path, content[: 30 * PACKET], content[30 * PACKET :])
    done = CliRunner().invoke(
        main, ["estimate", *names, "--array", settings.array, "--radar-config", settings.radar_config]
    )
    assert done.exit_code == 0, done.output
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["frame"], round(float(row["azimuth_deg"]))) for row in rows] == [(frame, 20) for frame in "0123"]
    assert [each.name for each in find_inputs([str(tmp_path)], settings)[0]] == names[:1]


def disturbed(seed, loops, frames=1):
    """A moving target, offsets, a transient as each chirp starts, and another radar's bursts in the first frame."""
    rng, chirp = np.random.default_rng(seed), replace(CHIRP, loops=loops, transmitters=(0,))
    target = rng.uniform(0.3, 6), rng.uniform(-3, 3), rng.uniform(-40, 40), 0, 10 ** rng.uniform(0, 2.7)
    cubes = np.array([mix(chirp, *line_of_eight(chirp), [target], 10, seed + frame) for frame in range(frames)])
    cubes += rng.integers(2) * (rng.normal(size=(4, 1, 2)) @ [300, 300j] + 500 * np.exp(-np.arange(64) / 4))
    start, burst = rng.integers(56), 10 ** rng.uniform(1, 3) * np.exp(0.5j * np.arange(8) ** 2)
    for loop in rng.choice(loops, min(loops, 3)):
        cubes[0, loop, :, start : start + 8] += burst * np.exp(2j * np.pi * rng.random())
    return chirp, np.round(cubes)


@pytest.mark.parametrize(
    ("seed", "loops", "count"),
    [(86, 16, 1), (194, 16, 1), (121, 16, 2)],
    ids=["bursts are clipped", "hiding them wins nothing", "the next frame has none"],
)
def test_interference_is_not_taken_for_another_layout(tmp_path, seed, loops, count):
    chirp, frames = disturbed(seed, loops, count)
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames, 4), chirp, lanes=4)), frames)


def test_noise_alone_does_not_move_the_start(tmp_path):
    noise = np.random.default_rng(66).normal(scale=20, size=(1, 16, 4, 64))
    chirp = replace(CHIRP, transmitters=(0,))
    assert opened(tmp_path, recorded(noise) + bytes(PACKET), chirp, is_real=True).start == 0


def test_the_sidelobes_of_a_very_strong_target_do_not_move_the_start(tmp_path):
    frames = scene(targets=[(2.44, 0, 0, 0, 10_000)], noise=5).real
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames, 4), lanes=4, is_real=True)), frames)


def one_loop(seed):
    """Offsets, a transient, a target with its I Q image, and no second loop to tell the noise by."""
    rng = np.random.default_rng(seed)
    noise, offsets = (rng.normal(size=(1, 1, 4, length, 2)) @ [1, 1j] for length in (256, 1))
    tone = np.exp(1j * np.add.outer(rng.uniform(-3, 3) * np.arange(4), rng.uniform(0, 6) * np.arange(256)))
    return np.round(
        14 * noise
        + 600 * offsets
        + 1000 * np.exp(-np.arange(256) / 4)
        + 10 ** rng.uniform(0, 3.5) * (tone + 0.05 * tone.conj())
    )


def test_one_loop_needs_more_evidence(tmp_path):
    frames, chirp = one_loop(26), make_chirp(loops=1, transmitters=(0,))
    np.testing.assert_array_equal(everything(opened(tmp_path, recorded(frames, 4), chirp, lanes=4)), frames)
