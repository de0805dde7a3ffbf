"""Calibration from unknown sources, against arrays whose faults the test made."""

import numpy as np
import pytest
from bench_scenes import faults, line, normal, plane_wave
from hypothesis import given, settings
from hypothesis import strategies as st

import doa_sbl as ds


def gains_without_slope(rng, count):
    phases = 0.35 * rng.normal(size=count)
    phases -= np.polyval(np.polyfit(np.arange(count), phases, 1), np.arange(count))
    return np.diag(10 ** (1.5 * rng.normal(size=count) / 20) * np.exp(1j * phases))


def frames_of(rng, positions, mixing, scenes, snapshots=1):
    """A frame at 20 dB for each list of azimuths."""
    heard = [mixing @ plane_wave(positions, np.array(one, float)) @ normal(rng, len(one), snapshots) for one in scenes]
    return 10 * np.array(heard) + normal(rng, len(scenes), len(positions), snapshots)


def traffic(rng, frames=500, widest=50, counts=(0, 1, 1, 1, 2, 3)):
    return [rng.uniform(-widest, widest, count) for count in rng.choice(counts, frames)]


def worst_misfit_db(array, positions, mixing, widest=45):
    """Between the true responses and the array's at the same angles, so a wrong bearing counts too."""
    angles = np.linspace(-widest, widest, 19)
    true, known = (mixing @ plane_wave(positions, angles))[array.in_use], array.steering(angles)[array.in_use]
    alike = np.abs(np.sum(true.conj() * known, axis=0)) / np.linalg.norm(true, axis=0) / np.linalg.norm(known, axis=0)
    return 10 * np.log10(1 - alike.min() ** 2)


@given(st.integers(0, 1000), st.integers(4, 8))
@settings(max_examples=3, deadline=None, derandomize=True)
def test_a_lines_gains_are_found_with_no_coupling_invented(seed, count):
    rng = np.random.default_rng(seed)
    mixing = gains_without_slope(rng, count)
    report = ds.calibration_report(1e-9 * frames_of(rng, line(count), mixing, traffic(rng)), ds.ula(count), blind=True)
    assert worst_misfit_db(report.array, line(count), mixing) < -32
    assert not report.calibration.has_coupling
    assert report.misfit_after_db < min(report.misfit_before_db, -17)
    assert "cannot show a line's rotation" in str(report)
    assert "frames that were not fitted" in str(report)


def test_a_ring_with_any_phases_gets_true_bearings():
    rng, ring = np.random.default_rng(1), ds.kraken(5, 0.4)
    mixing = faults(rng, 5)
    report = ds.calibration_report(frames_of(rng, ring.positions, mixing, traffic(rng, 200, 180), 32), ring, blind=True)
    assert worst_misfit_db(report.array, ring.positions, mixing, 180) < -40
    assert "rotation" not in str(report)


def test_a_line_with_any_phases_is_said_to_give_relative_bearings():
    rng = np.random.default_rng(2)
    report = ds.calibration_report(frames_of(rng, line(16), faults(rng, 16), traffic(rng, 300)), ds.ula(16), blind=True)
    assert report.misfit_after_db < -18
    assert "ONLY RELATIVE" in str(report)


def test_coupling_is_found_without_stretching_the_bearings_and_is_kept(tmp_path):
    rng = np.random.default_rng(3)
    coupling = np.eye(8) + 0.18 * np.exp(2.5j) * (np.eye(8, k=1) + np.eye(8, k=-1))
    mixing = gains_without_slope(rng, 8) @ coupling
    report = ds.calibration_report(frames_of(rng, line(8), mixing, traffic(rng, 1000)), ds.ula(8), blind=True)
    assert worst_misfit_db(report.array, line(8), mixing) < -30
    assert {"misfit (dB)", "into channel"} <= {panel.get_ylabel() for panel in report.plot(tmp_path / "a.png").axes}
    drifted = gains_without_slope(rng, 8) @ mixing
    again = ds.calibrate(frames_of(rng, line(8), drifted, traffic(rng)), report.array, blind=True)
    assert worst_misfit_db(again, line(8), drifted) < -28


@pytest.mark.parametrize("scene", ["three always on", "one dominates", "mostly noise", "dead channel"])
def test_hard_scenes(scene):
    rng = np.random.default_rng(4)
    mixing, sway = gains_without_slope(rng, 12), np.sin(np.outer(np.arange(400) / 8, [1 / 17, 1 / 11, 1 / 8]))
    mixing[5] *= scene != "dead channel"
    scenes = {
        "three always on": [-35, 12, 27] + sway * [14, 4, 9],
        "one dominates": [[10 if frame % 20 else rng.uniform(-50, 50)] for frame in range(2000)],
        "mostly noise": traffic(rng, 1200, counts=[0] * 7 + [1]),
    }.get(scene, traffic(rng))
    array = ds.calibrate(frames_of(rng, line(12), mixing, scenes), ds.ula(12), blind=True)
    assert array.in_use[5] == (scene != "dead channel")
    assert worst_misfit_db(array, line(12), mixing) < (-32 if array.in_use.all() else -20)


@pytest.mark.parametrize("count", [4, 8])
@pytest.mark.parametrize(
    ("scenes", "words"),
    [
        ([[10], []] * 200, "too few directions: 1"),
        ([[10], [-30]] * 200, "too few directions: 2"),
        ([[]] * 400, "stand clear of the noise"),
        ([[10]] * 39, "at least 40 frames"),
    ],
)
def test_data_that_cannot_calibrate_are_refused(count, scenes, words):
    rng = np.random.default_rng(5)
    with pytest.raises(ds.InputError, match=words):
        ds.calibrate(frames_of(rng, line(count), gains_without_slope(rng, count), scenes), ds.ula(count), blind=True)


@pytest.mark.parametrize(
    ("data", "count", "options", "words"),
    [
        (np.ones((8, 100), complex), 8, {}, "takes frames"),
        (np.ones((100, 8)), 8, {}, "are real"),
        (np.full((100, 8), np.nan + 0j), 8, {}, "there are 0"),
        (np.full((100, 2), 1j), 2, {}, "3 to 512"),
        (np.full((100, 8), 1j), 8, {}, "too few directions|stand clear"),
        (np.full((100, 8), 1j), 8, {"azimuth": 5}, "Choose one"),
        (np.full((100, 8), 1j), 8, {"splitter": True}, "Choose one"),
    ],
)
def test_bad_input(data, count, options, words):
    with pytest.raises(ds.InputError, match=words):
        ds.calibrate(data, ds.ula(count), blind=True, **options)
