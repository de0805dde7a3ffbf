"""Arrays, sources and noise that are not ideal, with default settings. Each scene needs the part that it names."""

import imperfections as real
import numpy as np
import plain
import pytest
import scipy.io
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from imperfections import coverage, run, share_right

import doa_sbl as ds
from doa_sbl.estimation.remarks import CANDIDATE, POOR_FIT

LINE, SHORT_LINE, LONG_LINE, RING = ds.ula(16), ds.ula(8), ds.ula(32), ds.uca(6, 0.25)
PAIR = [-25, 20]

ERRORS = {
    "coupling": (LINE, PAIR, 40, 1, real.coupling(0.15)),
    "coupling of neighbours": (LONG_LINE, PAIR, (30, 0), 100, real.coupling(0.1, 3)),
    "coupling far above the noise": (ds.ula(64), [-40, 5, 40], 45, 300, real.coupling(0.1)),
    "coupling that looks like a spread": (LONG_LINE, [-40, 5, 40], 45, 300, real.coupling(0.1)),
    "coupling on a panel": (ds.ura(4, 4), [(10, 5), (-30, -20)], 30, 100, real.coupling(0.1)),
    "drift": (ds.ula(48), PAIR, 25, 1, real.drift(0.05)),
    "drift and a weak source": (LINE, PAIR, (30, 0), 100, real.drift(0.05)),
    "a bent board": (LONG_LINE, PAIR, 30, 100, real.warped(0.03)),
    "misplaced elements": (LINE, PAIR, (30, 0), 200, real.misplaced(0.02)),
    "gains and a weak source": (LINE, PAIR, (30, 0), 200, real.gains(1, 10)),
    "chains": (ds.ula(24), [10], 35, 1, real.chains(8, 0.1, 0.1)),
    "chains that the array names": (ds.mimo(np.arange(5) * 1.5, [0, 0.5, 1]), [10], 30, 50, real.chains(3, 0.1, 0.1)),
    "images": (SHORT_LINE, [20, -45], 30, 1000, real.image(0.05)),
    "clipping": (SHORT_LINE, [12], 30, 1000, real.clipping(1.5)),
    "compression": (LINE, [-10, 12], 30, 256, real.compression(0.03)),
    "flicker": (SHORT_LINE, [10], 30, 200, real.flicker(0.2)),
    "flicker and a weaker source": (LINE, [10, -30], (40, 30), 200, real.flicker(0.05)),
}


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
@pytest.mark.parametrize("name", ERRORS)
def test_an_error_of_the_array_is_no_source(name, method):
    outcomes = run(*ERRORS[name], method=method)
    assert share_right(outcomes, 2.5) >= 0.85
    assert min(found.snr_db.min() for found, _ in outcomes) > -35


@pytest.mark.parametrize(
    "scene",
    [
        (ds.ula(48), [10], 25, 1, real.drift(0.05)),
        (LINE, PAIR, 30, 200, real.gains(0, 10)),
        (ds.ula(4), [10], 30, 500, real.gains(0, 20)),
    ],
)
def test_error_bars_hold_the_arrays_errors(scene):
    assert coverage(run(*scene, frames=200)) >= 0.7


def test_a_measured_tables_errors_are_no_sources():
    azimuths = np.arange(-80.0, 81, 2)
    table = plain.steering(LINE.positions, azimuths)
    measured = ds.MeasuredArray(azimuths, table + 0.05 * plain.noise(np.random.default_rng(0), *table.shape))
    frames = plain.frames(LINE, PAIR, snr_db=45, snapshots=100, count=30)
    assert np.mean(ds.Estimator(measured).estimate_many(frames).counts == 2) >= 0.9


@pytest.mark.parametrize("snapshots", [1, 200])
def test_a_weak_source_at_the_mirror_angle_is_no_image(snapshots):
    assert share_right(run(LINE, [20, -20], (40, 10), snapshots, jitter=0), 1.5) >= 0.9


@pytest.mark.parametrize(
    ("array", "directions", "snr_db", "snapshots", "distance"),
    [
        pytest.param(SHORT_LINE, [10], 30, 1, 6, id="no second atom"),
        pytest.param(LINE, PAIR, 30, 1, 30, id="two sources"),
        pytest.param(LINE, [10], 20, 100, 400, id="barely near"),
        pytest.param(LINE, [10], 30, 1, 10, id="very near"),
        pytest.param(LONG_LINE, [10], 25, 1, 25, id="atoms that cancel"),
        pytest.param(ds.ula(64), [30], 25, 1, 60, id="many minima"),
        pytest.param(ds.uca(12, 1.0), [10], 30, 100, 4, id="a ring"),
        pytest.param(ds.ura(8, 8), [(10, 15)], 25, 1, 12, id="a panel"),
    ],
)
def test_a_near_source_is_one_with_its_distance(array, directions, snr_db, snapshots, distance):
    outcomes = run(array, directions, snr_db, snapshots, real.near(distance), frames=60)
    assert share_right(outcomes, 1) >= 0.85
    assert np.median([found.distance[0] for found, _ in outcomes if len(found)]) == pytest.approx(distance, rel=0.05)


def test_a_weak_source_shows_beside_a_near_one():
    assert share_right(run(LINE, PAIR, (30, 0), 200, real.near(30)), 2.5) >= 0.9


def test_a_weak_source_is_taken_back_from_a_term_that_fits_it():
    assert share_right(run(LINE, [0, 30], (30, 0), 200, real.coupling(0.15), jitter=1), 2.5) >= 0.8


def test_far_points_have_no_distance_spread_or_elevation():
    for found in (ds.Estimator(a).estimate_many(plain.frames(a, PAIR, count=300)) for a in (LINE, ds.uca(12, 1.0))):
        assert np.mean(np.isinf(found.distance) & (found.elevation == 0)) > 0.98
        assert not found.spread.any()


def test_distance_is_in_the_arrays_unit_and_in_the_rows():
    array = ds.ula(16, 2, unit="mm", frequency=75e9)
    wavelength_mm = 299_792_458 / 75e6
    data = real.near(30)(None, array.positions, np.array([[10.0, 0]]), np.array([[2j]]))
    found = ds.estimate(data[:, 0], array)
    assert found.distance == pytest.approx([30 * wavelength_mm], rel=1e-4)
    assert found.columns["distance_m"] == pytest.approx([0.03 * wavelength_mm], rel=1e-4)
    assert found.columns["distance_wavelengths"] == pytest.approx([30], rel=1e-4)
    assert abs(found.amplitudes[0]) == pytest.approx(2, rel=1e-4)
    assert "distance (mm)" in str(found)


@pytest.mark.parametrize("n_sources", [None, 2])
def test_a_spread_source_is_one_with_its_spread(n_sources):
    outcomes = run(LINE, PAIR, 20, 200, real.spread(3), n_sources=n_sources)
    assert share_right(outcomes, 1) >= 0.9
    assert np.median([found.spread[0] for found, _ in outcomes]) == pytest.approx(3, rel=0.05)
    assert "spread (deg)" in str(outcomes[0][0])


@pytest.mark.parametrize(("azimuths", "snr_db"), [([0, 4, 8], 30), ([0, 7, 14], 0)])
def test_points_that_share_a_beam_are_not_a_spread_source(azimuths, snr_db):
    assert share_right(run(LINE, azimuths, snr_db, 200), 1.5) >= 0.9


@pytest.mark.parametrize("snapshots", [1, 100])
def test_a_level_array_reports_each_elevation_that_the_data_call_for(snapshots):
    outcomes = run(ds.uca(12, 1.0), [(10, 40), (130, 0)], (30, 25), snapshots)
    assert share_right(outcomes, 1) >= 0.9
    elevations = np.array([found.elevation[:2] for found, _ in outcomes])
    assert np.median(elevations, axis=0) == pytest.approx([40, 0], abs=0.5)


@pytest.mark.parametrize("noise", [real.white, real.diffuse, real.unequal, real.filtered])
def test_noise_alone_raises_few_false_alarms(noise):
    assert share_right(run(RING, [], 0, 1000, noise=noise, frames=100), 0) >= 0.95


@pytest.mark.parametrize(("array", "snapshots"), [(ds.ula(8, 0.25), 200), (RING, 8)])
def test_a_diffuse_field_is_not_a_row_of_sources(array, snapshots):
    assert share_right(run(array, [], 0, snapshots, noise=real.diffuse), 0) >= 0.8


@pytest.mark.parametrize("snapshots", [32, 500])
def test_impulses_seldom_pass_for_sources(snapshots):
    assert share_right(run(SHORT_LINE, [], 0, snapshots, noise=real.bursts, frames=100), 0) >= 0.8


@pytest.mark.parametrize("noise", [real.diffuse, real.unequal, real.filtered])
def test_a_source_in_such_noise_is_found_with_an_honest_error(noise):
    outcomes = run(RING, [10], 5, 1000, noise=noise)
    assert share_right(outcomes, 5) >= 0.9
    assert coverage(outcomes) >= 0.85


def test_faint_sources_stand_out_of_a_blotchy_sky():
    field = ds.SensorArray(np.random.default_rng(1).uniform(-3, 3, (30, 2)))
    outcomes = run(field, [(20, 60), (140, 35)], -12, 20_000, noise=real.sky, frames=5, elevation=(0, 90))
    assert share_right(outcomes, 2) >= 0.8


def test_a_clear_signal_gets_a_bearing_and_a_note_however_badly_it_fits():
    outcomes = run(ds.ula(6), [10], 30, 200, real.gains(2, 60))
    assert all(len(found) for found, _ in outcomes)
    poor = [found for found, _ in outcomes if found.explained < 0.7]
    assert len(poor) > 10
    assert all(found.notes[0].kind == POOR_FIT and found.azimuth_std[0] > 1 for found in poor)
    assert not ds.estimate(plain.frames(LINE, PAIR, snapshots=200)[0], LINE).notes


def test_the_share_explained_is_that_of_least_squares():
    rng = np.random.default_rng(3)
    response = plain.steering(LINE.positions, 10)[:, 0] * np.exp(0.5j * rng.normal(size=16))
    found = ds.estimate(np.outer(response, 100 * plain.noise(rng, 200)) + plain.noise(rng, 16, 200), LINE, n_sources=1)
    matched = abs(np.vdot(plain.steering(LINE.positions, found.azimuth), response)) ** 2 / 16**2
    assert found.explained == pytest.approx(matched, abs=0.01)


def test_one_snapshot_without_a_source_names_its_best_candidate():
    frames = plain.noise(np.random.default_rng(0), 400, 12)
    estimator, azimuths = ds.Estimator(ds.ula(12)), np.linspace(-90, 90, 1801)
    chances, atoms = [], plain.steering(estimator.array.positions, azimuths)
    for frame in frames:
        for note in estimator.estimate(frame).notes:
            if note.kind == CANDIDATE:
                chances.append(note.values["chance"])
                beam = np.abs(frame.conj() @ atoms)
                assert np.interp(float(note.values["direction"]), azimuths, beam) > 0.9 * beam.max()
    assert len(chances) > 380
    assert 0.1 < np.mean(np.less(chances, 0.2)) < 0.3


@given(seed=st.integers(0, 10_000), scale=st.sampled_from([1e-100, 1e-3, 1e80]), snapshots=st.sampled_from([1, 5, 64]))
def test_scale_changes_nothing_that_was_learned(seed, scale, snapshots):
    rng = np.random.default_rng(seed)
    signals = 30 * plain.noise(rng, 2, snapshots)
    data = real.coupling(0.15)(rng, LINE.positions, np.array([[-25.0, 0], [20, 0]]), signals)
    data += plain.noise(rng, *data.shape)
    estimator = ds.Estimator(LINE)
    first, second = estimator.estimate(data), estimator.estimate(data * 2.0 ** round(np.log2(scale)))
    np.testing.assert_allclose(second.azimuth, first.azimuth, atol=1e-6)
    np.testing.assert_allclose(second.azimuth_std, first.azimuth_std, rtol=1e-4)


def test_a_frame_does_not_depend_on_the_one_before():
    rng, estimator = np.random.default_rng(0), ds.Estimator(RING)
    hears = (real.ideal, real.coupling(0.2), real.near(2), real.flicker(0.2), real.gains(1, 10))
    frames = [
        hear(rng, RING.positions, np.array([[40.0, 20]]), 20 * plain.noise(rng, 1, 64)) + noise(rng, RING.positions, 64)
        for hear in hears
        for noise in (real.white, real.diffuse, real.unequal)
    ]
    for frame in frames:
        np.testing.assert_array_equal(
            estimator.estimate(frame).directions, ds.Estimator(RING).estimate(frame).directions
        )


@pytest.mark.parametrize("method", ["music", "bartlett", "sbl-l2"])
def test_every_method_has_the_same_front_end(method):
    data = plain.frames(LINE, PAIR, snr_db=20, snapshots=20)[0]
    estimator = ds.Estimator(LINE, method=method, n_sources=2)
    padded = estimator.estimate(np.pad(data, [(0, 0), (0, 180)]))
    assert padded.power == pytest.approx(estimator.estimate(data).power, rel=1e-3)
    with pytest.raises(ds.InputError, match="1e150"):
        estimator.estimate(1e160 * data)
    data[5] = 3 * plain.noise(np.random.default_rng(0), 20)
    assert estimator.estimate(data).dead_channels.tolist() == [5]


def test_a_real_radar_snapshot_shows_its_two_reflectors_alone(shared):
    snapshot = scipy.io.loadmat(shared / "data/cascade86/realData_demo.mat")["bv_final"].ravel()
    np.testing.assert_allclose(np.sort(ds.estimate(snapshot, ds.ula(86)).azimuth), [0, 7], atol=0.15)


def test_indoors_the_strongest_source_beats_the_beamformers_peak(shared):
    stored = np.load(shared / "data/field/bluetooth-panel.npz")
    grid = np.mgrid[-90:90:1.0, -90:90:1.0].reshape(2, -1).T
    errors = []
    for positions, data, truth in zip(stored["positions"], stored["data"], stored["truth"], strict=True):
        atoms = plain.steering(positions, *grid.T)
        peak = grid[np.sum(atoms.conj() * (data @ data.conj().T @ atoms), axis=0).real.argmax()]
        found = np.array([ds.estimate(data, ds.SensorArray(positions)).directions[0], peak])
        errors.append(np.degrees(np.arccos(real.toward(found) @ real.toward(truth)[0])))
    ours, beamformer = np.median(errors, axis=0)
    assert ours < beamformer


def test_a_signal_far_above_slowly_changing_clutter_gets_a_bearing():
    rng, energies = np.random.default_rng(0), np.r_[6, 0.9 ** np.arange(15)]
    for _ in range(30):
        waveforms = scipy.signal.lfilter([1], [1, -0.8], plain.noise(rng, 16, 150))[:, 50:]
        patterns = np.linalg.qr(plain.noise(rng, 16, 16))[0]
        assert len(ds.estimate(patterns * energies**0.5 @ waveforms, LINE))
