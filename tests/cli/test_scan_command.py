import csv
import io

import numpy as np
import pytest
from band_scenes import CARRIER, RING_OPTIONS, heard
from click.testing import CliRunner

from doa_sbl.cli.main import main

EMITTERS = [(-4e5, 5e4, 20, -60), (1e5, 25e3, 20, 40)]
FRAMES = ["--snapshots", "30000"]


@pytest.fixture
def capture(tmp_path):
    heard(np.random.default_rng(0), *EMITTERS).T.astype(np.complex64).tofile(path := tmp_path / "band.cf32")
    return str(path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def column(text, name):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(text))]


def test_estimate_and_batch_give_the_same_rows_with_frequencies(capture, tmp_path):
    text = run("estimate", capture, *RING_OPTIONS, *FRAMES, "--scan", "--plot", tmp_path / "bearings.png").stdout
    assert column(text, "frequency_hz") == pytest.approx([CARRIER - 4e5, CARRIER + 1e5] * 2, abs=2e3)
    assert column(text, "bandwidth_hz") == pytest.approx([5e4, 25e3] * 2, rel=0.1)
    assert column(text, "azimuth_deg") == pytest.approx([-60, 40] * 2, abs=1)
    assert (
        run("batch", capture, *RING_OPTIONS, *FRAMES, "--scan", "--workers", 1, "--out", tmp_path / "run").exit_code
        == 0
    )
    assert (tmp_path / "run" / "results.csv").read_text() == text


def test_without_a_carrier_frequencies_are_offsets(capture, tmp_path):
    options = "--array", "uca:5:0.361", "--sample-rate", "2.4M", "--plot", tmp_path / "one.png"
    assert column(run("estimate", capture, *options, "--scan").stdout, "frequency_hz") == pytest.approx(
        [-4e5, 1e5], abs=2e3
    )


def test_listed_channels_turn_the_scan_on(capture):
    text = run("estimate", capture, *RING_OPTIONS, "--scan-channels", "433.1 MHz:25k; 433.3M,").stdout
    assert column(text, "frequency_hz") == [433.1e6]


def test_a_bad_frame_fails_alone(capture):
    samples = np.fromfile(capture, np.complex64)
    samples[-7] = np.nan
    samples.tofile(capture)
    result = run("estimate", capture, *RING_OPTIONS, *FRAMES, "--scan")
    assert (result.exit_code, column(result.stdout, "frame")) == (1, [0, 0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--array", "uca:5:0.4", "--scan"], "--sample-rate"),
        ([*RING_OPTIONS, "--scan", "--channel-bandwidth", "25k"], "--scan-channels"),
        ([*RING_OPTIONS, "--scan-channels", "433.1M"], "CENTRE:WIDTH"),
        ([*RING_OPTIONS, "--scan-channels", "868M:25k"], "outside the capture"),
        ([*RING_OPTIONS, "--scan", "--snapshots", "64"], "256 samples"),
        ([*RING_OPTIONS, "--scan", "--sample-type", "rf32"], "I and Q"),
    ],
)
def test_what_cannot_be_scanned_is_named(capture, options, words):
    result = run("estimate", capture, *options)
    assert result.exit_code
    assert words in result.stderr
