import numpy as np
import pytest
from bench_scenes import capture, faults, line, normal, plane_wave, uneven_antennas

import doa_sbl as ds

STEPS = np.arange(-90.0, 91, 3)


def chamber(rng, responses, noise=0.0):
    """As an instrument gives them: noisy, and each direction at its own phase."""
    return (responses + noise * normal(rng, *responses.shape)) * np.exp(2j * np.pi * rng.random(responses.shape[1]))


def worst_error(array, respond, azimuths, elevations=0.0, **options):
    data = respond(azimuths, elevations).T
    data += 1e-3 * normal(np.random.default_rng(9), *data.shape)
    found = ds.Estimator(array, **options).estimate_many(data, 1)
    assert np.mean(found.counts == 1) > 0.93
    truth = np.stack(np.broadcast_arrays(azimuths, elevations), axis=1)
    return np.abs((np.array([one.directions[0] for one in found]) - truth + 180) % 360 - 180).max()


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
@pytest.mark.parametrize("count", [8, 16, 64])
def test_three_degree_steps_give_errors_under_a_tenth_of_a_degree(count, method):
    rng = np.random.default_rng(count)
    respond = uneven_antennas(rng, line(count))
    array = ds.MeasuredArray(STEPS, chamber(rng, respond(STEPS)))
    assert worst_error(array, respond, rng.uniform(-70, 70, 200), method=method) < 0.1


def test_rows_may_be_noisy_uneven_missing_repeated_and_shuffled():
    rng = np.random.default_rng(1)
    respond = uneven_antennas(rng, line(16))
    azimuths = rng.permutation(np.r_[STEPS + rng.uniform(-1, 1, len(STEPS)), 0, 0, 0])
    table = chamber(rng, respond(azimuths), 0.02) * rng.uniform(0.8, 1.2, len(azimuths))
    table[rng.integers(16, size=6), rng.choice(len(azimuths), 6)] = np.nan
    # These data are 26 dB cleaner than the table, so a blind count would also report the table's own errors.
    assert worst_error(ds.MeasuredArray(azimuths, table), respond, rng.uniform(-60, 60, 200), n_sources=1) < 0.1


def test_noise_is_smoothed_rather_than_followed():
    rng = np.random.default_rng(2)
    respond, azimuths = uneven_antennas(rng, line(8)), np.arange(-90.0, 91)
    array = ds.MeasuredArray(azimuths, chamber(rng, respond(azimuths), 0.1))
    fitted, true = (table / np.linalg.norm(table, axis=0) for table in (array.steering(azimuths), respond(azimuths)))
    assert np.mean(1 - np.abs(np.sum(fitted.conj() * true, axis=0)) ** 2) < 0.1**2 / 5


def test_a_ring_of_directional_elements_closes_across_the_seam():
    rng, ring = np.random.default_rng(3), ds.uca(8, 0.7).positions

    def respond(azimuth, _=0):
        facing = np.cos(np.radians(azimuth - 45 * np.arange(8)[:, None]))
        return (0.55 + 0.45 * facing) ** 2 * plane_wave(ring, azimuth)

    array = ds.MeasuredArray(np.arange(0, 361, 3), chamber(rng, respond(np.arange(0, 361, 3))))
    assert array.patterns.limits[0] == (-180, 180)
    assert worst_error(array, respond, np.r_[179.9, -179.9, 180, rng.uniform(-180, 180, 100)]) < 0.1


def test_a_sector_across_the_back():
    rng, azimuths = np.random.default_rng(4), np.arange(130, 231, 4)
    respond = uneven_antennas(rng, line(8))
    array = ds.MeasuredArray((azimuths + 180) % 360 - 180, chamber(rng, respond(azimuths)))
    assert worst_error(array, respond, rng.uniform(135, 225, 100)) < 0.1


def test_two_angles_as_a_list_or_a_grid():
    rng = np.random.default_rng(5)
    respond = uneven_antennas(rng, ds.ura(4, 4).positions)
    azimuths, elevations = np.arange(-60, 61, 3), np.arange(-40, 41, 8)
    mesh = [angles.ravel() for angles in np.meshgrid(azimuths, elevations, indexing="ij")]
    table, kept = chamber(rng, respond(*mesh)), rng.random(len(mesh[0])) > 0.1
    for array in (
        ds.MeasuredArray(mesh[0][kept], table[:, kept], mesh[1][kept]),
        ds.MeasuredArray(azimuths, table.reshape(16, 41, 11), elevations),
    ):
        assert worst_error(array, respond, rng.uniform(-55, 55, 100), rng.uniform(-35, 35, 100)) < 0.1


def test_a_cut_in_elevation():
    rng = np.random.default_rng(6)
    respond = uneven_antennas(rng, line(8)[:, [0, 2, 1]])
    array = ds.MeasuredArray(0, chamber(rng, respond(0, STEPS)), STEPS)
    assert worst_error(array, respond, np.zeros(50), rng.uniform(-60, 60, 50)) < 0.1


def test_a_pair_inside_one_beam_and_the_false_alarm_rate():
    rng = np.random.default_rng(7)
    respond = uneven_antennas(rng, line(16))
    estimator = ds.Estimator(ds.MeasuredArray(STEPS, chamber(rng, respond(STEPS))))
    pair = estimator.estimate(respond(np.array([10, 13.6])) @ [100, 100j] + normal(rng, 16))
    assert np.sort(pair.azimuth) == pytest.approx([10, 13.6], abs=0.2)
    assert pair.spectrum.shape == (len(pair.grid),)
    assert np.mean(estimator.estimate_many(normal(rng, 4000, 16), 1).counts > 0) < 0.016


def test_it_can_be_calibrated_for_a_receiver():
    rng = np.random.default_rng(8)
    respond, receiver = uneven_antennas(rng, line(8)), faults(rng, 8)
    array = ds.MeasuredArray(STEPS, chamber(rng, respond(STEPS)))
    calibrated = ds.calibrate(capture(rng, receiver @ respond(11)[:, 0], snr_db=60), array, 11)
    assert worst_error(calibrated, lambda *angles: receiver @ respond(*angles), rng.uniform(-60, 60, 100)) < 0.1


def test_it_is_refused_at_another_frequency():
    array = ds.MeasuredArray(STEPS, plane_wave(line(4), STEPS), frequency=2.4e9)
    assert array.at(2.41e9).carrier == 2.41e9
    with pytest.raises(ds.InputError, match="measured at 2400 MHz"):
        array.at(5.8e9)


@pytest.mark.parametrize(
    ("azimuth", "responses", "words"),
    [
        (STEPS, plane_wave(line(4), STEPS).T, "Transpose"),
        (np.radians(STEPS), plane_wave(line(4), STEPS), "radians"),
        (STEPS[:3], plane_wave(line(4), STEPS[:3]), "at least 5"),
        (STEPS, normal(np.random.default_rng(0), 8, len(STEPS)), "smoothly"),
        (STEPS, np.zeros((4, len(STEPS))), "0 complete"),
        ([0, 3, 6, 9, 80, 83], np.ones((4, 6)), "no gap"),
        (["a"] * 6, np.ones((4, 6)), "real angles"),
    ],
)
def test_bad_tables_are_refused(azimuth, responses, words):
    with pytest.raises(ds.InputError, match=words):
        ds.MeasuredArray(azimuth, responses)


@pytest.mark.parametrize(("count", "spacing", "step"), [(4, 1.2, 30), (4, 2, 30), (8, 2.1, 30), (4, 4, 15)])
def test_a_table_too_coarse_for_its_spacing_is_refused(count, spacing, step):
    angles = np.arange(-60, 61, step)
    noise = 0.03 * np.random.default_rng(0).normal(size=(count, len(angles)))
    with pytest.raises(ds.InputError, match=f"too far apart: .* {spacing:.1f} wavelengths"):
        ds.MeasuredArray(angles, plane_wave(line(count, spacing), angles) + noise)


@pytest.mark.parametrize("seed", range(5))
def test_a_coarse_table_of_close_uneven_antennas_is_not_taken_for_one_of_wide_ones(seed):
    angles = np.arange(-60, 61, 20)
    array = ds.MeasuredArray(angles, uneven_antennas(np.random.default_rng(seed), line(4))(angles))
    assert np.diff(array.positions[:, 1]) == pytest.approx([0.5] * 3, abs=0.3)
