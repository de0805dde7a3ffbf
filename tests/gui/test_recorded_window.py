"""Files and streams in the window."""

import csv
import io
import socket
import threading

import numpy as np
import pytest
import soundfile
import zmq
from click.testing import CliRunner
from PySide6.QtGui import QImage
from window_rig import RIGHT, click, dialog, drag, drop, enter, line_frames, set_up, settle, shows, until

from doa_sbl.cli.main import main
from doa_sbl.model.settings import Settings
from doa_sbl.sources.radar import simulate_capture

SWEEP = np.linspace(-45, 45, 10)


@pytest.fixture
def sweep(tmp_path):
    np.save(tmp_path / "sweep.npy", line_frames(SWEEP, snapshots=4))
    return tmp_path / "sweep.npy"


def estimated(*arguments):
    result = CliRunner().invoke(main, ["estimate", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_dropped_file_asks_for_what_it_leaves_open(open_window, tmp_path):
    np.savez(tmp_path / "two.npz", left=line_frames([25], snapshots=3)[0], right=line_frames([-40], snapshots=3)[0])
    window = open_window()
    drop(window, tmp_path / "two.npz")
    for _ in range(2):
        asked = dialog(window)
        name, editor = next(iter(asked.form.editors.items()))
        if name == "variable":
            assert [editor.itemText(index) for index in range(editor.count())] == ["left", "right"]
        assert window.session.job.capture is None
        editor.setCurrentText({"array": "ula:8", "variable": "right"}[name])
        asked.ok.click()
        settle(window)
    shows(window, [-40])
    assert not window.controls.scene.isVisible()


def test_a_bad_file_is_explained_and_the_last_good_state_runs_on(open_window, tmp_path):
    (tmp_path / "bad.npy").write_bytes(b"\x93NUMPY and then nothing")
    window = open_window(array="ula:16")
    drop(window, tmp_path / "bad.npy")
    assert window.banner.isVisible()
    assert "bad.npy" in window.banner.label.text()
    before = window.picture.frame
    until(lambda: window.picture.frame > before + 3)
    shows(window, [-20, 30])


def test_a_file_of_another_array_can_be_opened_from_its_message(open_window, sweep):
    window = open_window(array="ula:16")
    drop(window, sweep)
    if window.banner.isVisible():
        window.banner.retry.click()
    asked = dialog(window)
    asked.form.editors["array"].setCurrentText("ula:8")
    asked.ok.click()
    shows(window, [45])


def test_play_step_seek_and_loop(open_window, sweep):
    window = open_window(sweep, array="ula:8", n_sources=1)
    shows(window, [45])
    assert window.session.counts[:4] == (10, 10, 0, 0)
    window.transport.slider.setValue(3)
    shows(window, [SWEEP[3]])
    window.menu["Step"].trigger()
    shows(window, [SWEEP[4]])
    set_up(window, conjugate="")  # opens the file anew, at the same frame
    shows(window, [-SWEEP[4]])
    window.menu["Back"].trigger()
    shows(window, [-SWEEP[3]])
    window.transport.loop.trigger()
    enter(window.transport.speed, "100x")
    window.menu["Pause"].trigger()
    until(lambda: window.session.counts.solved > 100)
    assert window.session.counts.skipped == 0


def test_exports_and_saved_settings_agree_with_the_command_line(open_window, sweep, choose, tmp_path):
    window = open_window(sweep, array="ula:8", method="sure-z", azimuth=(-30.0, 60.0))
    shows(window, [45])
    window.transport.slider.setValue(5)  # a frame that is seen twice is written once
    shows(window, [SWEEP[5]])
    for action, name in (("Detections", "rows.csv"), ("Save settings", "saved.json"), ("Picture", "plots.png")):
        choose(tmp_path / name)
        window.menu[action].trigger()
        settle(window)
    assert (tmp_path / "rows.csv").read_text() == estimated(sweep, "--settings", tmp_path / "saved.json")
    assert QImage(str(tmp_path / "plots.png")).size() == window.plots.size()
    saved = window.session.settings
    set_up(window, method="sbl", azimuth="")
    choose(tmp_path / "saved.json")
    window.menu["Load settings"].trigger()
    settle(window)
    assert window.session.settings == saved
    set_up(window, azimuth="0:10")
    drop(window, tmp_path / "saved.json")
    assert window.controls.editors["azimuth"].text() == "-30:60"


def test_an_export_never_replaces_the_capture(open_window, sweep, choose):
    window, before = open_window(sweep, array="ula:8"), sweep.read_bytes()
    choose(sweep)
    window.menu["Detections"].trigger()
    settle(window)
    assert "being read" in window.banner.label.text()
    assert sweep.read_bytes() == before


def record_and_replay(window, choose, path):
    """Checks that the rows of the replay are, digit for digit, a run of those that the window found."""
    recorder = window.session.recorder
    choose(path)
    window.menu["Record"].trigger()
    until(lambda: recorder.frames >= 8)
    window.menu["Record"].trigger()
    settle(window)
    received = window.session.counts.received
    until(lambda: window.session.counts.solved + window.session.counts.skipped > received)
    exported = choose(path.with_name("rows.csv"))
    window.menu["Detections"].trigger()
    settle(window)
    seen, replayed = (
        "".join(f"{row['azimuth_deg']} {row['power_db']};" for row in csv.DictReader(io.StringIO(text)))
        for text in (exported.read_text(), estimated(path, "--settings", path.with_suffix(".settings.json")))
    )
    assert replayed.count(";") >= 8
    assert replayed in seen


@pytest.mark.parametrize("name", ["take.sigmf-meta", "take.npy"])
def test_a_recording_replays_to_the_same_results(open_window, choose, tmp_path, name):
    record_and_replay(open_window(method="sure-z", snapshots=16, leave_out=(2,)), choose, tmp_path / name)


@pytest.mark.parametrize("board", ["awr1642boost", "iwr6843isk-ods"])
def test_radar_frames_are_recorded_and_replay_when_dropped_with_their_settings(open_window, choose, tmp_path, board):
    window = open_window(array=board)
    record_and_replay(window, choose, tmp_path / "take.npy")
    drop(window, tmp_path / "take.settings.json", tmp_path / "take.npy")
    until(lambda: window.session.job.capture == str(tmp_path / "take.npy") and window.session.picture)
    shown = window.session.picture.rows
    assert np.isclose(shown["range_m"], 12, atol=0.1).any()
    table = csv.DictReader(io.StringIO(estimated(tmp_path / "take.npy", "--settings", tmp_path / "take.settings.json")))
    rows = [row for row in table if int(row["frame"]) == shown["frame"][0]]
    for name in ("range_m", "azimuth_deg"):
        np.testing.assert_allclose(np.sort(shown[name]), sorted(float(row[name]) for row in rows), atol=1e-5)


def test_dead_clipping_and_failed_frames_are_shown(open_window, tmp_path):
    frames = line_frames([10] * 3, snapshots=512, noise=0.3)
    frames[:, 2] = 0
    frames[:, 5] = np.clip(frames[:, 5].real, -0.5, 0.5) + 1j * np.clip(frames[:, 5].imag, -0.5, 0.5)
    frames[1, 0, 0] = np.nan
    np.save(tmp_path / "faults.npy", frames)
    window = open_window(tmp_path / "faults.npy", array="ula:8")
    until(lambda: window.picture.frame == 2)
    window.refresh()
    assert window.picture.channels.states.tolist() == ["", "", "dead", "", "", "clipping", "", ""]
    assert "received 3, solved 2, skipped 0, failed 1" in window.status.counts.text()
    assert "NaN" in window.banner.label.text() + window.readouts.notes.toPlainText()
    assert "Channel 2" in window.readouts.notes.toPlainText()


def test_a_radar_capture_is_dropped_with_its_configuration(open_window, tmp_path):
    simulate_capture(tmp_path / "adc.bin", Settings(array="awr1642boost"), [-20, 15], 0, [4, 9], [1, 0], 35, seed=0)
    window = open_window()
    drop(window, tmp_path / "adc.cfg", tmp_path / "adc.bin")
    asked = dialog(window)
    asked.form.editors["array"].setCurrentText("awr1642boost")
    asked.ok.click()
    shows(window, [4, 9], "range_m", within=0.05)
    shows(window, [-20, 15])


def test_a_sound_recording_is_wideband(open_window, tmp_path):
    rate, rng = 16_000, np.random.default_rng(0)
    lead = 0.04 * np.arange(6) * np.sin(np.radians(25)) / 343
    shifts = np.exp(2j * np.pi * np.outer(np.fft.rfftfreq(rate, 1 / rate), lead))
    sound = np.fft.irfft(np.fft.rfft(rng.normal(size=rate))[:, None] * shifts, axis=0)
    soundfile.write(tmp_path / "talk.wav", 0.1 * sound + 0.01 * rng.normal(size=sound.shape), rate)
    window = open_window(tmp_path / "talk.wav", array="ula:6:4", unit="cm", speed=343.0)
    shows(window, [25], within=1)
    assert window.picture.history.image.any()  # of the first frame too
    spectrum = window.picture.spectrum
    assert spectrum.azimuths[spectrum.beam_db.argmax()] == pytest.approx(25, abs=2)


@pytest.fixture
def two_tones():
    """A GNU Radio sink on loopback at 100 kS/s, with +20 kHz from 30 degrees and -25 kHz from -10."""
    done, ticks, rng = threading.Event(), np.arange(2000), np.random.default_rng(0)
    tones = sum(
        np.exp(2j * np.pi * offset * ticks[:, None] + 1j * np.pi * np.arange(4) * np.sin(np.radians(azimuth)))
        for offset, azimuth in ((0.2, 30), (-0.25, -10))
    )
    with zmq.Context() as context, context.socket(zmq.PUB) as sink:
        sink.linger, port = 0, sink.bind_to_random_port("tcp://127.0.0.1")

        def send():
            while not done.wait(0.02):
                sink.send((tones + 0.1 * rng.normal(size=(2000, 8)).view(complex)).astype("<c8").tobytes())

        thread = threading.Thread(target=send)
        thread.start()
        yield f"zmq://127.0.0.1:{port}"
        done.set()
        thread.join()


def test_dragging_the_channel_picks_one_signal_of_a_stream(open_window, two_tones, choose, tmp_path):
    window = open_window(array="ula:4")
    set_up(window, sample_rate="1e5")
    window.menu["Connect"].trigger()
    enter(dialog(window).url, two_tones)
    until(lambda: window.session.job.capture == two_tones)
    shows(window, [-10, 30])
    band = window.plots.band
    assert band.isVisible()
    drag(band, (15, -10), (25, -10))
    shows(window, [30])
    assert window.session.settings.channel_offset == pytest.approx(20e3, abs=300)
    assert window.session.settings.channel_bandwidth == pytest.approx(10e3, abs=300)
    set_up(window, snapshots="256")
    record_and_replay(window, choose, tmp_path / "channel.sigmf-meta")
    drag(band, (20, -10), (-25, -10))
    shows(window, [-10])
    click(band, 0, -10, RIGHT)
    shows(window, [-10, 30])


def test_a_receiver_that_does_not_answer_is_named_and_does_not_hold_the_window(open_window):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # bound but not listening, so that connections are refused
        window = open_window(f"kraken://127.0.0.1:{silent.getsockname()[1]}", array="uca:5:0.4")
        until(lambda: "Not connected (" in window.status.activity.text())
        window.status.point("azimuth 3")
        window.refresh()
        assert "Not connected (" in window.status.activity.text()
        assert window.status.theme.alarm in window.status.activity.styleSheet()
        window.close()
    assert not [thread for thread in threading.enumerate() if thread.name == "doa-sbl stream"]


def test_channels_and_a_frequency_are_typed_as_on_the_command_line(open_window, tmp_path):
    np.save(tmp_path / "a.npy", np.r_[np.zeros((2, 100)), line_frames([25], elements=4, snapshots=100)[0]])
    window = open_window()
    drop(window, tmp_path / "a.npy")
    asked = dialog(window)
    for name, text in {"array": "ula:4:15", "unit": "CM"}.items():
        asked.form.editors[name].setCurrentText(text)
    for name, text in {"channels": "5-2", "frequency": "1 GHz"}.items():
        asked.form.editors[name].setText(text)
    asked.ok.click()
    shows(window, [-25])
