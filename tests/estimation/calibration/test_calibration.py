import numpy as np
import pytest
from bench_scenes import capture, faults, line, normal, plane_wave, toward

import doa_sbl as ds
from doa_sbl.estimation.calibration import calibration_report
from doa_sbl.estimation.clipping import clipped_channels

ULA8, SWEEP = ds.ula(8), np.arange(-60, 61, 5)


def wave(azimuth, count=8):
    return plane_wave(line(count), azimuth)


def sweep(rng, mixing, azimuths=SWEEP, **options):
    return [capture(rng, mixing @ wave(azimuth, len(mixing)), **options) for azimuth in azimuths]


def test_one_reference_snapshot_removes_phase_offsets_and_can_be_redone():
    gains = np.exp(1j * np.radians([0, 40, -70, 110, 25, -150, 80, -30]))
    first = ds.calibrate(gains * wave(0), ULA8)
    assert ds.estimate(gains * wave(20), first).azimuth == pytest.approx([20], abs=1e-3)
    second = ds.calibrate(gains[::-1] * wave(0), first)
    assert ds.estimate(gains[::-1] * wave(20), second).azimuth == pytest.approx([20], abs=1e-3)
    assert first.calibration.id != second.calibration.id == ds.calibrate(gains[::-1] * wave(0), ULA8).calibration.id


def test_gains_and_noise_levels_are_found_and_keep_the_false_alarm_rate():
    rng = np.random.default_rng(0)
    gains, levels = np.diag(faults(rng, 8)) * rng.uniform(0.4, 2, 8), rng.uniform(0.3, 3, (8, 1))
    data = 10 * np.outer(gains * wave(-15), normal(rng, 5000)) + levels * normal(rng, 8, 5000)
    array = ds.calibrate(1e-6 * data, ULA8, -15)
    for ratio, tolerance in (
        (array.calibration.gains / gains, 0.03),
        (array.calibration.noise / levels[:, 0] ** 2, 0.1),
    ):
        np.testing.assert_allclose(ratio / ratio.mean(), 1, atol=tolerance)
    assert np.mean(ds.Estimator(array).estimate_many(levels.T * normal(rng, 4000, 8), 1).counts > 0) < 0.016


def test_the_sources_distance_is_allowed_for():
    paths = np.linalg.norm([0, 3.75, 0] + 20 * toward(10) - line(16), axis=1)
    mixing = faults(np.random.default_rng(1), 16)
    reference, far = mixing @ (np.exp(-2j * np.pi * paths) / paths), mixing @ wave(-25, 16)
    assert ds.estimate(far, ds.calibrate(reference, ds.ula(16), 10, distance=20)).azimuth == pytest.approx(
        [-25], abs=1e-3
    )
    assert ds.estimate(far, ds.calibrate(reference, ds.ula(16), 10)).azimuth != pytest.approx([-25], abs=0.1)


@pytest.mark.parametrize("method", ["sbl", "sure-z"])
def test_a_sweep_brings_a_half_beam_pair_back_to_its_rate_on_a_perfect_array(method):
    rng, frames = np.random.default_rng(2), 2000
    truth = np.degrees(np.arcsin(rng.uniform(-0.3, 0.3, (frames, 1)) + np.array([-1, 1]) / 32))
    clean = np.sum(wave(truth, 16) * 10 * np.exp(2j * np.pi * rng.random((frames, 2))), axis=2).T
    noise, mixing = normal(rng, frames, 16), faults(rng, 16, -15)

    def rate(array, mixing):
        found = ds.Estimator(array, method=method).estimate_many(clean @ mixing.T + noise, 1)
        pairs = zip(found, truth, strict=True)
        return np.mean([len(one) == 2 and np.abs(np.sort(one.azimuth) - true).max() <= 1.5 for one, true in pairs])

    captures = sweep(rng, mixing, snapshots=100, snr_db=20)
    perfect = rate(ds.ula(16), np.eye(16))
    assert perfect > 0.97
    assert rate(ds.calibrate(captures, ds.ula(16), SWEEP), mixing) > perfect - 0.02
    assert rate(ds.calibrate(captures[12], ds.ula(16)), mixing) < perfect - 0.02  # gains alone are not enough


def test_the_report_of_a_sweep(tmp_path):
    rng = np.random.default_rng(3)
    mixing = faults(rng, 8, -15)
    report = calibration_report(sweep(rng, mixing), ULA8, turntable=-SWEEP)
    fitted = report.calibration.matrix
    np.testing.assert_allclose(fitted * np.vdot(fitted, mixing) / np.vdot(fitted, fitted), mixing, atol=0.02)
    assert report.misfit_after_db < -35 < -10 < report.misfit_before_db
    before, after = np.abs(report.bearing_errors).max(axis=(1, 2))
    assert after < 0.15 < 5 < before
    assert "not fitted" in repr(report)
    assert len(report.plot(tmp_path / "sweep.png").axes) == 6


def test_errors_come_from_fits_that_did_not_see_the_angle():
    rng = np.random.default_rng(4)
    azimuths = SWEEP + 2.0 * (SWEEP == 15)  # one angle was logged wrongly
    errors = calibration_report(sweep(rng, faults(rng, 8, -15)), ULA8, azimuths).bearing_errors[1, :, 0]
    assert errors[SWEEP == 15] == pytest.approx([-2], abs=0.05)


def test_a_sweep_of_a_ring_and_of_a_panel():
    rng = np.random.default_rng(5)
    for array, azimuths, elevations in (
        (ds.uca(6, 0.45), np.arange(0, 360, 15), np.zeros(24)),
        (ds.ura(3, 3), rng.uniform(-50, 50, 30), rng.uniform(-40, 40, 30)),
    ):
        mixing = faults(rng, len(array), -15)
        captures = [capture(rng, mixing @ row) for row in plane_wave(array.positions, azimuths, elevations).T]
        assert np.abs(calibration_report(captures, array, azimuths, elevations).bearing_errors[1]).max() < 0.5


def test_no_coupling_is_invented():
    rng = np.random.default_rng(6)
    assert not ds.calibrate(sweep(rng, faults(rng, 8)), ULA8, SWEEP).calibration.has_coupling


def test_a_mirrored_sweep_is_refused():
    rng = np.random.default_rng(7)
    with pytest.raises(ds.InputError, match="mirrored angles"):
        ds.calibrate(sweep(rng, faults(rng, 8, -15)), ULA8, -SWEEP)


def test_new_phases_keep_the_coupling_of_a_sweep():
    rng = np.random.default_rng(8)
    mixing = faults(rng, 8, -15)
    swept, restarted = ds.calibrate(sweep(rng, mixing, snr_db=50), ULA8, SWEEP), faults(rng, 8) @ mixing
    again = ds.calibrate(capture(rng, restarted @ wave(0), snr_db=50), swept)
    result = ds.estimate(restarted @ wave(37) + 0.01 * normal(rng, 8), again)
    assert result.azimuth == pytest.approx([37], abs=0.2)


def test_dead_and_clipping_channels_are_named_and_a_repaired_one_comes_back():
    rng = np.random.default_rng(9)
    data = capture(rng, wave(0) * (np.arange(8) != 2), 1000)
    data[5] = data[5].real.clip(-22, 22) + 1j * data[5].imag.clip(-22, 22)
    data[7] = np.nan
    report = calibration_report(data, ULA8.without([7]))
    assert [note[:9] for note in report.notes] == ["Channel 2", "Channel 5"]
    assert "no signal" in report.notes[0]
    assert "clips" in report.notes[1]
    assert np.flatnonzero(~report.array.in_use).tolist() == [2, 7]
    assert np.flatnonzero(~ds.calibrate(capture(rng, wave(0)), report.array).in_use).tolist() == [7]


def test_a_channel_left_out_by_hand_is_ignored_and_not_called_dead():
    data = wave(20)
    data[3] = np.nan
    result = ds.estimate(data, ULA8.without([3]))
    assert (result.azimuth, result.notes) == (pytest.approx([20], abs=1e-3), [])


@pytest.mark.parametrize("count", [4, 8, 32])
@pytest.mark.parametrize("snapshots", [16, 1000])
def test_only_a_single_clear_source_is_accepted(count, snapshots):
    rng, array = np.random.default_rng(count), ds.ula(count)
    for _ in range(5):
        mixing = faults(rng, count)
        one, other = (capture(rng, mixing @ wave(angle, count), snapshots, snr) for angle, snr in ((0, 20), (33, 14)))
        assert ds.calibrate(one, array).in_use.all()
        for bad in (normal(rng, count, snapshots), one + other):
            with pytest.raises(ds.InputError, match="single"):
                ds.calibrate(bad, array)


def delayed(delay):
    data = capture(np.random.default_rng(10), wave(0), 2000)
    data[3] = np.fft.ifft(np.fft.fft(data[3]) * np.exp(-2j * np.pi * delay * np.fft.fftfreq(2000)))
    return data


@pytest.mark.parametrize("delay", [5, -1])
def test_whole_lags_are_found(delay):
    lags = ds.calibrate(delayed(delay), ULA8).calibration.lags
    assert (lags - lags[0]).tolist() == [0, 0, 0, delay, 0, 0, 0, 0]


@pytest.mark.parametrize(("delay", "words"), [(5.5, "5.5 samples behind"), (-0.5, "0.5 samples ahead")])
def test_channels_that_no_whole_lag_aligns_are_refused(delay, words):
    with pytest.raises(ds.InputError, match=f"not aligned in time: channel 3 .*{words}"):
        ds.calibrate(delayed(delay), ULA8)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.zeros((8, 50)), ULA8), "Fewer than two"),
        ((np.full(8, np.nan), ULA8), "NaN"),
        ((np.ones((50, 8)), ULA8), "Transpose"),
        ((np.ones((3, 8, 50)), ULA8), "list its angles"),
        (([wave(0)] * 3, ULA8, [0, 10]), "2 angles but 3 captures"),
        (([wave(0), np.zeros(8)], ULA8, [0, 10]), "Capture 1"),
        ((wave(0), ULA8, np.nan), "finite"),
        ((ULA8, wave(0)), "SensorArray"),
    ],
)
def test_bad_input(arguments, words):
    with pytest.raises(ds.InputError, match=words):
        ds.calibrate(*arguments)


def test_clipping_is_told_from_signals_that_merely_repeat_values():
    rng, turn = np.random.default_rng(11), np.arange(1000)
    rows = [
        rng.normal(size=1000),
        np.round(rng.normal(size=1000) * 30).clip(-50, 50),
        np.round(rng.normal(size=1000) * 2),
        np.round(100 * np.sin(0.37 * turn)),
        np.sin(0.37 * turn).clip(-0.8, 0.8),
        rng.choice([-1.0, 1.0], 1000),
        np.zeros(1000),
    ]
    assert clipped_channels(np.array([rows])) == [1, 4]
    assert clipped_channels(np.array(rows).T[..., None]) == [1, 4]
