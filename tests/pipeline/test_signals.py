import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from band_scenes import CARRIER, LENGTH, RATE, RING, RING_OPTIONS, arriving, band_noise, heard, normal
from batch_scenes import read_rows
from click.testing import CliRunner

import doa_sbl as ds
from arrays import Calibration
from doa_sbl.cli.main import main
from doa_sbl.files.captures import save_capture
from doa_sbl.model.frames import Block
from doa_sbl.pipeline.signals.saver import SignalSaver

LINE = ds.ula(8)
HALF_A_BEAM = np.degrees(0.886 / 4 / 2)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wave(azimuth):
    return np.exp(1j * np.pi * np.arange(8) * np.sin(np.radians(azimuth)))


def saved(folder="out"):
    """Each SigMF file's metadata and samples."""
    paths = sorted(Path(folder).glob("*.sigmf-meta"))
    return [(json.loads(path.read_text()), np.fromfile(path.with_suffix(".sigmf-data"), "<c8")) for path in paths]


def shares(output, signals):
    """The size of each of the signals (K, T) in the output, by least squares."""
    return np.abs(np.linalg.lstsq(signals.T, output)[0])


def rejection_db(output, signals):
    return float(np.ptp(20 * np.log10(shares(output, signals))))


def save_pair(name, seed):
    """Two sources half a beam apart at 30 dB. Returns their signals, the waves and the samples."""
    rng = np.random.default_rng(seed)
    signals, waves = 10**1.5 * normal(rng, 2, 8192), np.array([wave(0), wave(HALF_A_BEAM)])
    np.save(name, samples := waves.T @ signals + normal(rng, 8, 8192))
    return signals, waves, samples


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_neighbour_half_a_beam_away_is_15_db_weaker_than_in_the_plain_beam(seed, in_a_batch):
    (signals, waves, samples), folder = save_pair("pair.npy", seed), Path("out")
    if in_a_batch:
        folder /= ds.batch("pair.npy", "out", array="ula:8", signals=True, false_alarm=1e-4).inputs[0].signals
    else:
        ds.estimate_capture("pair.npy", LINE, signals="out", false_alarm=1e-4)
    outputs = [output for _, output in saved(folder)]
    assert sorted(shares(output, signals).argmax() for output in outputs) == [0, 1]
    for output in outputs:
        assert shares(output, signals).max() == pytest.approx(1, abs=0.02)
        assert rejection_db(output, signals) > rejection_db(waves[0].conj() @ samples, signals) + 15


def test_a_pause_starts_a_new_capture_of_the_same_file():
    rng = np.random.default_rng(0)
    signal = 30 * normal(rng, 4096) * np.repeat([0, 1, 0, 1], 1024)
    np.save("bursts.npy", np.outer(wave(20), signal) + normal(rng, 8, 4096))
    rows = ds.estimate_capture("bursts.npy", LINE, signals="out", sample_rate=1e3, dc="keep", false_alarm=1e-4)
    ((metadata, output),) = saved()
    assert [(one["core:sample_start"], one["core:global_index"]) for one in metadata["captures"]] == [
        (0, 1024),
        (1024, 3072),
    ]
    assert np.abs(output) == pytest.approx(np.abs(signal[signal != 0]), abs=2)
    assert any("source-1.sigmf-meta: the signal from azimuth 20.0, 1.024 to 4.096 s" in note for note in rows.notes)


def test_each_emitter_of_a_scan_is_tuned_and_whole_across_frames():
    rng = np.random.default_rng(0)
    bands = [(1e5, 25e3, 30), (1e5, 25e3, 30), (1.25e5, 25e3, 50), (-6e5, 2e5, 30)]
    signals, azimuths = np.array([band_noise(rng, *band) for band in bands]), [40, 100, -120, 40]
    np.save("band.npy", heard(rng) + sum(map(arriving, signals, azimuths)))
    ds.estimate_capture("band.npy", RING, signals="out", scan=True, sample_rate=RATE, snapshots=20_000)
    found = []
    for metadata, output in saved():
        (capture,), step = metadata["captures"], round(RATE / metadata["global"]["core:sample_rate"])
        mixer = np.exp(-2j * np.pi * (capture["core:frequency"] - CARRIER) / RATE * np.arange(LENGTH))
        errors = [
            np.mean(np.abs(output - one[: len(output)])[10:-10] ** 2) / np.var(one)
            for one in (signals * mixer)[:, ::step]
        ]
        assert len(output) == LENGTH // step
        assert min(errors) < 0.01
        found.append(np.argmin(errors))
    assert sorted(found) == [0, 1, 2, 3]


@pytest.mark.parametrize("calibration", [None, Calibration(np.ones(8), frequency=2500)])
def test_talkers_are_saved_as_sound_that_keeps_time(calibration):
    rng, rate, positions = np.random.default_rng(0), 16_000, 0.04 * np.arange(8)
    frequencies = np.fft.rfftfreq(2 * rate, 1 / rate)
    spectra = normal(rng, 2, len(frequencies)) * (np.abs(frequencies - 2500) < 1000)
    # Half a beam apart at 2500 Hz.
    delays = np.outer([0, np.sin(0.886 * 343 / 2500 / 0.32 / 2)], positions) / 343
    waves = np.exp(2j * np.pi * delays[..., None] * frequencies)
    signals, clean = np.fft.irfft(spectra), np.fft.irfft(np.einsum("kmf,kf->mf", waves, spectra))
    samples = clean + 10**-1.5 * signals.std() * rng.standard_normal(clean.shape)
    soundfile.write("talk.wav", samples.T, rate, "FLOAT")
    array = ds.SensorArray(positions + 5, unit="m", speed=343).calibrated(calibration)
    ds.estimate_capture("talk.wav", array, signals="out", band=(1500, 3500), n_sources=2, frame_seconds=0.5)
    outputs = [soundfile.read(path) for path in sorted(Path("out").iterdir())]
    assert sorted(shares(output, signals).argmax() for output, _ in outputs) == [0, 1]
    for output, its_rate in outputs:
        assert (its_rate, len(output)) == (rate, 2 * rate)
        assert rejection_db(output, signals) > rejection_db(samples.mean(axis=0), signals) + 15
        assert np.var(output - signals[shares(output, signals).argmax()]) < 0.02 * signals.var()


def test_a_streams_signal_keeps_its_place_and_its_utc_over_lost_frames():
    samples = heard(np.random.default_rng(0), (1e5, 25e3, 30, 40), length=4096)[None]
    saver = SignalSaver("out")
    for frame, time_s in enumerate([2.0, 3.0]):
        block = Block(samples, RING, frame, time_s=np.array([time_s]), sample_rate=RATE, epoch_s=86_400)
        saver.add("stream", ds.process(block, ds.Settings(scan=True)))
    saver.end_capture()
    ((metadata, _),) = saved()
    assert metadata["captures"][0]["core:datetime"].startswith("1970-01-02T00:00:02")
    assert metadata["captures"][1]["core:global_index"] == pytest.approx(metadata["global"]["core:sample_rate"], abs=1)


def test_a_channels_signal_is_saved_with_the_channels_frequency():
    samples = heard(np.random.default_rng(0), (1e5, 25e3, 30, 40))
    save_capture("band.sigmf-meta", samples[None], RING, RATE)
    ds.estimate_capture("band.sigmf-meta", "uca:5:0.361", signals="out", channel_offset=1e5, channel_bandwidth=5e4)
    assert saved()[0][0]["captures"][0]["core:frequency"] == CARRIER + 1e5


def estimate(*arguments):
    return CliRunner().invoke(main, ["estimate", *arguments], catch_exceptions=False)


def test_the_command_keeps_earlier_signals_and_spares_its_inputs():
    for seed in (0, 0, 1):
        np.save("band.npy", heard(np.random.default_rng(seed), (1e5, 25e3, 30, 40), length=8192))
        result = estimate("band.npy", *RING_OPTIONS, "--scan", "--signals", "out")
    assert "Saved out/source-1.sigmf-meta" in result.stderr.replace("\\", "/")
    assert sorted(path.stem for path in Path("out").iterdir()) == ["source-1"] * 2 + ["source-1.old1"] * 2
    assert (
        "would overwrite an input" in estimate("out/source-1.sigmf-meta", "--array", "ula:2", "--signals", "out").stderr
    )
    assert "Name a folder" in estimate("band.npy", *RING_OPTIONS, "--signals", "band.npy").stderr


def test_covariances_have_no_signal_to_save():
    np.save("covariance.npy", np.eye(8) + np.outer(wave(20), wave(20).conj()))
    result = estimate("covariance.npy", "--array", "ula:8", "--axes", "mm", "--snapshots", "100", "--signals", "out")
    assert "no waveform" in result.stderr
    assert not Path("out").exists()


def test_a_batch_adds_signals_once_and_keeps_those_of_a_capture_that_changed():
    def run(*options):
        arguments = [
            "batch",
            "**/*.npy",
            "**/*.sigmf-meta",
            "--array",
            "ula:8",
            "--false-alarm",
            "1e-4",
            "--out",
            "out",
        ]
        result = CliRunner().invoke(main, [*arguments, *options], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stderr, {path: path.stat().st_mtime_ns for path in Path("out").glob("separated-signals/*/*")}

    save_capture("quiet.sigmf-meta", normal(np.random.default_rng(0), 1, 8, 64), LINE, 1e3)
    save_pair("pair.npy", 0)
    assert not run()[1]
    (Path("out/separated-signals") / ".killed.partial").mkdir(parents=True)
    summary, files = run("--signals")
    assert "The signals of 1 inputs are in" in summary
    (folder,) = Path("out/separated-signals").iterdir()
    assert (folder / "sources.txt").read_text().startswith("source-1.sigmf-meta: the signal from azimuth")
    summary, again = run("--signals")
    assert again == files
    assert "inputs done 2," in summary  # the signals are not read as captures
    earlier = saved(folder)[0][1]
    save_pair("pair.npy", 1)
    run("--signals")
    assert np.array_equal(saved(f"{folder}.old1")[0][1], earlier)
    assert not np.array_equal(saved(folder)[0][1], earlier)


def test_a_batch_reports_a_capture_without_a_waveform_and_keeps_its_rows():
    np.save("covariance.npy", np.eye(8) + np.outer(wave(20), wave(20).conj()))
    report = ds.batch("covariance.npy", "out", array="ula:8", axes="mm", snapshots=100, signals=True)
    assert "no waveform" in report.inputs[0].cause
    assert "covariance.npy" in report.results.read_text()
    assert not list(Path("out/separated-signals").iterdir())
    (row,) = read_rows(Path("out/inputs.csv"))
    assert (row["status"], row["cause"]) == ("partial", report.inputs[0].cause)


def test_the_table_of_inputs_names_each_folder_of_signals():
    save_pair("pair.npy", 0)
    ds.batch("pair.npy", "out", array="ula:8", signals=True)
    assert Path("out", read_rows(Path("out/inputs.csv"))[0]["signals"], "sources.txt").is_file()
